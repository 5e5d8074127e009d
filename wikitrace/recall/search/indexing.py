"""Indexes what a compile has stored, so that the next search does not have to."""

from wikitrace.errors import WikiError
from wikitrace.recall.search.step_index import with_steps
from wikitrace.recall.search.summaries import with_summaries
from wikitrace.store import Store


def update_search(store: Store) -> list[str]:
    """Index the new runs and summaries, and with `recall.embed` embed them. Returns any warning."""
    with_steps(store, lambda db: None)
    with_summaries(store, lambda db: None)
    if store.settings["recall.embed"]:
        try:
            from wikitrace.recall.search.meaning import embed_all

            embed_all(store)
        except WikiError as error:  # the compile itself is done and committed
            return [f"Nothing was embedded. {error}"]
    return []
