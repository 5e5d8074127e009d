"""The lesson for a failure that has just happened, or is about to. Hooks ask on every tool call."""

import json
from collections.abc import Collection
from typing import TYPE_CHECKING

from wikitrace.format.steps import leaves
from wikitrace.format.text import inert
from wikitrace.model.calls import Call
from wikitrace.search.cache import Db
from wikitrace.search.catalog import with_catalog
from wikitrace.search.cues import Trap, actions_of, error_lines, takes_in
from wikitrace.store import Store

if TYPE_CHECKING:
    from wikitrace.search.hit import Hit

_NAMED = 0.4


def for_error(
    store: Store,
    text: str,
    *,
    tool: str = "",
    host: str | None = None,
    files: Collection[str] = (),
    exclude: Collection[str] = (),
) -> "list[Hit]":
    """By the error's fingerprint and words, through the gate for what nobody asked for."""
    from wikitrace.search.pages import find_pages
    from wikitrace.search.query import parse_query
    from wikitrace.search.ranking import choose

    query = parse_query("\n".join(error_lines(text)))
    query = query._replace(host=host, files=files, tools=[tool], exclude=exclude, unasked=True)
    found = find_pages(store, query, 0, hurried=True) if query.words else []
    # The errors of one tool share many words, so words alone must name the page and not just occur in it.
    cited = [item for item in found if item.signals["error"]]
    return choose(store, query, [(1, cited or [item for item in found if item.signals["cue"] >= _NAMED])])


def for_call(
    store: Store,
    call: Call,
    *,
    host: str | None = None,
    files: Collection[str] = (),
    exclude: Collection[str] = (),
) -> "list[Hit]":
    """The pages that cite a call like this one failing, unless it already has what mended that call.

    Also those whose `paths:` take in one of the `files` that the call names.
    """
    actions = actions_of(call)

    def caught(db: Db) -> set[int]:
        globs = db.execute("SELECT id, trap FROM cues WHERE cue = '@'") if files else ()
        return {number for number, glob in globs if takes_in([glob], files)} | {
            number
            for action in actions
            for number, trap in db.execute(
                "SELECT id, trap FROM cues WHERE cue = ?", (inert(f"${action.head}"),)
            )
            if Trap(*json.loads(trap)).catches(action)
        }

    if not with_catalog(store, caught, hurried=True):
        return []
    from wikitrace.search.pages import applies, as_found, candidates, is_current
    from wikitrace.search.query import Query
    from wikitrace.search.ranking import choose

    for hurried in (True, False):
        pages = with_catalog(store, lambda db: list(candidates(db, caught(db)).values()), hurried=hurried)
        if all(is_current(store, page) for page in pages):
            break
    query = Query(" ".join(leaves(call.input))[:2000], {}, [], host, files, exclude=exclude, unasked=True)
    found = [
        as_found(store, page, 5 + page.entry.standing, {"call": 1}) for page in pages if applies(page, query)
    ]
    return choose(store, query, [(1, found)])
