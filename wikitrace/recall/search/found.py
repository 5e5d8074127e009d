"""What a layer hands to the ranking."""

from collections.abc import Callable
from typing import NamedTuple


class Shown(NamedTuple):
    title: str
    text: str
    flags: tuple[str, ...]
    terms: set[str]  # to tell near-duplicates by


class Found(NamedTuple):
    ref: str
    layer: str
    topic: str
    down: str
    rank: float  # orders one layer's candidates for one query
    signals: dict[str, float]
    held: list[str]  # the query's terms that it has
    show: Callable[[], Shown | None]  # reads files, so it waits until the candidate is wanted; None if unfit
    among: int = 0  # how many pages were searched
