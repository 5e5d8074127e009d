"""From a query to hits: route it to layers, keep what passes the gate, and thin out repeats."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any

from wikitrace.errors import WikiError
from wikitrace.format.text import wt
from wikitrace.model.words import likeness
from wikitrace.search.found import Found
from wikitrace.search.gate import fit_of
from wikitrace.search.pages import find_pages
from wikitrace.search.query import ASIDE, LAYERS, Query, parse_query, route
from wikitrace.store import Store

if TYPE_CHECKING:
    from wikitrace.search.hit import Hit

_ALIKE = 0.85
_BESIDE = 0.75  # the share of the gate that a hit needs once another has passed it, if they were asked for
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
    return search(store, asked, limit=limit, layer=layer or ("insights" if unasked else None), gate=gate)


def search(
    store: Store, query: Query, *, limit: int | None, layer: str | None, gate: bool = True
) -> "list[Hit]":
    """Models are slow to load, so they serve only what was asked for."""
    query = query._replace(embed=store.settings["recall.embed"] and not query.unasked)
    limit = _setting(store, query, "limit") if limit is None else limit
    rounds = [{layer: 1.0}] if layer else route(query.text)
    if not gate and not layer:
        rounds = [dict.fromkeys(LAYERS, ASIDE) | {name: w for layers in rounds for name, w in layers.items()}]
    for layers in rounds if query.words else ():
        found = [(weight, _find(store, query, name, limit)) for name, weight in layers.items()]
        if hits := choose(store, query, found, limit=limit, gate=gate):
            return hits
    return []


def _setting(store: Store, query: Query, name: str) -> Any:
    return store.settings[f"recall.unasked_{name}" if query.unasked else f"recall.{name}"]


def _find(store: Store, query: Query, layer: str, limit: int) -> list[Found]:
    if layer == "insights":
        found = find_pages(store, query, limit)
    elif layer == "summaries":
        from wikitrace.search.summaries import find_summaries

        found = find_summaries(store, query, limit)
    else:
        from wikitrace.search.steps import find_steps

        found = find_steps(store, query, limit)
    if store.settings["recall.rerank"] and not query.unasked:
        from wikitrace.search.meaning import rerank

        return rerank(query.text, found)
    return found


def choose(
    store: Store,
    query: Query,
    layers: Iterable[tuple[float, list[Found]]],
    *,
    limit: int | None = None,
    gate: bool = True,
) -> "list[Hit]":
    """Each layer comes with how much it counts. Its first hit scores its best fit, and the rest by rank."""
    least = _setting(store, query, "gate") if gate else 0
    beside = least if query.unasked else _BESIDE * least
    scored = []
    for weight, found in layers:
        fits = [fit_of(item, weight) for item in found]
        if (fit := max(fits, default=-1)) >= least:
            # A step that answers may share few words with the question that its neighbour holds.
            passed = [
                item for item, own in zip(found, fits, strict=True) if own >= beside or item.layer == "steps"
            ]
            best = max(item.rank for item in passed) or 1
            scored += [(fit * i.rank / best, i) for i in passed if not gate or i.rank >= _TAIL * best]
    scored.sort(key=lambda pair: (-pair[0], pair[1].ref))
    return _hits(query, scored, _setting(store, query, "limit") if limit is None else limit)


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
