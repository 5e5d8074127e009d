"""Themes: what runs show with no model, from one session's fix to a request that dozens of sessions made.

Each kind of theme is a module of this package that fits `Kind`, and a line in `KINDS`.
"""

from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any, Protocol

from wikitrace.learn.themes.theme import HasPage, Observation, Theme
from wikitrace.model.trace import Trace

KINDS = (
    "call_fixes",
    "checks",
    "command_fixes",
    "corrections",
    "failures",
    "requests",
    "procedures",
    "subjects",
    "causes",
)


class Kind(Protocol):
    @property
    def Facts(self) -> Callable[..., Any]:
        """A NamedTuple of what an observation holds beyond its quote. It is cached as JSON."""

    def observe(self, trace: Trace) -> Iterator[Observation[Any]]:
        """Yield what one run shows."""

    def weigh(self, subject: str, seen: list[Observation[Any]], has_page: HasPage) -> Iterator[Theme]:
        """Yield the themes in all that the runs showed under one subject."""


def kind_named(name: str) -> Kind:
    return import_module(f"{__name__}.{name}")
