"""From a query to hits: route it to layers, keep what passes the gate, and thin out repeats."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from wikitrace.errors import WikiError
from wikitrace.format.text import wt
from wikitrace.search.found import Found
from wikitrace.search.pages import find_pages
from wikitrace.search.query import LAYERS, Query, parse_query, route
from wikitrace.search.words import likeness
from wikitrace.store import Store

if TYPE_CHECKING:
    from wikitrace.search.hit import Hit

_ALIKE = 0.85
_TAIL = 0.6  # through the gate, a hit must rank this well beside the best of its layer


def recall(
    store: Store,
    query: str,
    *,
    limit: int | None = None,
    layer: str | None = None,
    gate: bool = True,
    unasked: bool = False,
    host: str | None = None,
    files: Collection[str] = (),
    tools: Collection[str] = (),
    exclude: Collection[str] = (),
) -> "list[Hit]":
    """The best hits, or none.

    `unasked` takes the stricter gate, and only pages that are active, not `outside`, and meant for
    this `host` and these `files`. `exclude` holds refs that the agent already has.
    """
    if layer is not None and layer not in LAYERS:
        raise WikiError(f"There is no layer {layer!r}. Use one of {', '.join(LAYERS)}.")
    if limit is not None and limit < 0:
        raise WikiError(f"The limit is {limit}. Ask for 0 hits or more.")
    asked = parse_query(query)._replace(host=host, files=files, tools=tools, exclude=exclude, unasked=unasked)
    if not asked.words:
        return []
    rounds = [{layer or "insights": 1.0}] if layer or unasked else route(asked.text)
    if not gate:
        rounds = [{name: weight for layers in rounds for name, weight in layers.items()}]
        rounds[0] |= {} if layer or unasked else {name: 0.5 for name in LAYERS if name not in rounds[0]}
    for layers in rounds:
        found = [(weight, _find(store, asked, name, limit)) for name, weight in layers.items()]
        if hits := choose(store, asked, found, limit=limit, gate=gate):
            return hits
    return []


def _find(store: Store, query: Query, layer: str, limit: int | None) -> list[Found]:
    if layer == "insights":
        return find_pages(store, query)
    if layer == "summaries":
        from wikitrace.search.summaries import find_summaries

        return find_summaries(store, query)
    from wikitrace.search.steps import find_steps

    return find_steps(store, query)


def choose(
    store: Store,
    query: Query,
    layers: Iterable[tuple[float, list[Found]]],
    *,
    limit: int | None = None,
    gate: bool = True,
) -> "list[Hit]":
    """Each layer comes with how much it counts. Its best hit scores its best fit, and the rest by rank."""
    kind = "recall.unasked_" if query.unasked else "recall."
    least = store.settings[f"{kind}gate"] if gate else 0
    scored = []
    for weight, found in layers:
        fit = weight * max((item.fit for item in found), default=0)
        if found and fit >= least:
            passed = [item for item in found if item.layer == "steps" or weight * item.fit >= least]
            best = max(item.rank for item in passed) or 1
            scored += [(fit * i.rank / best, i) for i in passed if not gate or i.rank >= _TAIL * best]
    scored.sort(key=lambda pair: (-pair[0], pair[1].ref))
    return _hits(query, scored, store.settings[f"{kind}limit"] if limit is None else limit)


def _hits(query: Query, scored: list[tuple[float, Found]], limit: int) -> "list[Hit]":
    """What the agent already has takes no place, but still keeps its near-duplicates out."""
    hits = []
    seen: list[set[str]] = []
    for score, item in scored if limit else ():
        shown = item.show()
        if shown is None or any(likeness(shown.terms, terms) >= _ALIKE for terms in seen):
            continue
        seen.append(shown.terms)
        if item.ref not in query.exclude:
            from wikitrace.search.hit import Hit  # a silent hook never pays for dataclasses

            signals = {name: round(value, 3) for name, value in item.signals.items()}
            matched = tuple(dict.fromkeys(word for term, word in query.words.items() if term in item.held))
            facts = (shown.text, shown.title, item.topic, shown.flags, wt(item.down)[1:-1], signals, matched)
            hits.append(Hit(item.ref, item.layer, round(score, 4), *facts))
            if len(hits) == limit:
                break
    return hits
