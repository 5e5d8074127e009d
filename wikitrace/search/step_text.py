"""The words of a step that the index has pointed to. They are read from its trajectory, a line at a time."""

from contextlib import suppress
from typing import NamedTuple

from wikitrace.format.refs import RunKey
from wikitrace.format.steps import Step, label_of, load_step, text_of
from wikitrace.format.text import clip, inert, one_line
from wikitrace.model.words import term_set
from wikitrace.search.found import Shown
from wikitrace.search.query import Query
from wikitrace.store import Store

_SHOWN = 500  # characters
_PLACES = 50  # of each word, among which the excerpt is chosen


class Place(NamedTuple):
    run: RunKey
    number: int
    start: int  # the bytes of its line
    end: int
    last: int  # the run's last step


def _read(store: Store, place: Place) -> Step:
    with suppress(OSError), open(f"{store.root}/{place.run.trajectory}", "rb") as file:
        file.seek(place.start)
        return load_step(file.read(place.end - place.start))
    return {"kind": "other"}


def text_at(store: Store, place: Place) -> str:
    return text_of(_read(store, place))


def _literal(query: Query) -> str:
    return one_line(query.text).strip("\"'`").lower()


def says(store: Store, place: Place, query: Query) -> bool:
    """Whether it holds the whole query, but for case and spacing."""
    return _literal(query) in one_line(text_at(store, place)).lower()


def show_step(store: Store, query: Query, place: Place, held: list[str]) -> Shown | None:
    step = _read(store, place)
    if not (text := one_line(text_of(step))):
        return None
    text = inert(clip(text, _SHOWN, _centre(text.lower(), query, held)))
    return Shown(one_line(inert(label_of(step)), 80), text, (), term_set(text))


def _centre(text: str, query: Query, held: list[str]) -> tuple[int, int]:
    """The query itself, or else the stretch with most of its words."""
    if (at := text.find(_literal(query))) >= 0:
        return at, at + len(_literal(query))
    places = []
    for term in held:
        at, word = -1, term if term in text else query.words[term].lower()
        for _ in range(_PLACES):
            if (at := text.find(word, at + 1)) < 0:
                break
            places.append((at, term))
    places.sort()
    stretches = (
        [p for p in places[n : n + 30] if p[0] < at + _SHOWN // 2] for n, (at, _) in enumerate(places)
    )
    best = max(stretches, key=lambda stretch: len({term for _, term in stretch}), default=[(0, "")])
    return best[0][0], best[-1][0]
