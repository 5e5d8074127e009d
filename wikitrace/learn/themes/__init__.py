"""Themes: what came up in several independent sessions, found with no model.

Each kind is a module. `observe` reads one run, and what it yields is cached; `themes` weighs all that the
runs showed under one subject, and says which themes deserve a page.
"""

from collections.abc import Iterator
from typing import Protocol

from wikitrace.learn.rules.cache import Cache
from wikitrace.learn.rules.lesson import Observation, RunObservation
from wikitrace.learn.themes import causes, failures, procedures, requests, subjects
from wikitrace.learn.themes.theme import HasKey, Occurrence, Theme
from wikitrace.model.trace import Trace

__all__ = ["KINDS", "Occurrence", "Theme", "changed_themes"]


class Kind(Protocol):
    def observe(self, trace: Trace) -> Iterator[Observation]: ...

    def themes(self, subject: str, seen: list[RunObservation], has_key: HasKey) -> Iterator[Theme]: ...


KINDS: dict[str, Kind] = {
    "failure": failures,
    "request": requests,
    "procedure": procedures,
    "subject": subjects,
    "cause": causes,
}


def changed_themes(cache: Cache, has_key: HasKey) -> Iterator[Theme]:
    """Yield the themes of each subject that has gained or lost a run, and keep them in the cache."""
    for name, kind in KINDS.items():
        for subject in cache.changed_subjects(name):
            seen = cache.seen(name, subject)
            themes = list(kind.themes(subject, seen, has_key)) if seen else []
            cache.keep_themes(name, subject, [theme.stored() for theme in themes if theme.sessions > 1])
            if kind is failures and (precedent := failures.last_precedent(subject, seen)):
                cache.keep_precedent(precedent)
            yield from themes
