"""Upkeep: what is brought up to date after every compile. `compiling` is its one caller."""

from wikitrace.search.catalog import entries
from wikitrace.store import Store, files


def after_compile(store: Store) -> list[str]:
    """Credit the new runs, move pages by their records, and tidy if due. Returns a line for each change."""
    from wikitrace.curate.crediting import credit_runs
    from wikitrace.curate.learning import keep_weights
    from wikitrace.curate.lifecycle import review_pages
    from wikitrace.search.indexing import update_search
    from wikitrace.search.session_index import index_sessions

    credit_runs(store)
    moved = review_pages(store)
    keep_weights(store)
    index_sessions(store)
    lines = [*map(str, moved), *_tidy_if_due(store)]
    entries(store)  # indexes the changed pages, which no hook has the time for
    return [*lines, *update_search(store)]


def _tidy_if_due(store: Store) -> list[str]:
    if not (every := store.settings["tidy.every"]):
        return []
    from wikitrace.curate.tidy import tidy

    with store.lock():
        counted = store.read(".local/compiles") or ""
        compiles = int(counted) + 1 if counted.isdecimal() else 1
        lines = tidy(store).lines() if compiles >= every else []
        files.replace(store.local / "compiles", b"%d" % (compiles if compiles < every else 0), durable=False)
    return lines
