"""What a survey covers. It waits in the cache under the survey's ref until an answer makes it a record."""

from pathlib import Path
from typing import Any, NamedTuple

from wikitrace.store import Store, state
from wikitrace.store.change import Change

DISTILLED = "distilled"  # records of the steps that an author has answered for
SURVEYED = "surveyed"  # records of the themes that an answered survey showed


class Coverage(NamedTuple):
    steps: dict[str, tuple[int, int]]  # the first and the last, by run id
    themes: dict[str, int]  # how many sessions each had, by its digest

    def record(self, change: Change, by: str) -> None:
        for run, (first, last) in self.steps.items():
            change.record(DISTILLED, {"run": run, "first": first, "last": last, "by": by})
        for theme, sessions in self.themes.items():
            change.record(SURVEYED, {"theme": theme, "sessions": sessions, "by": by})


def _path(store: Store, ref: str) -> Path:
    return store.local / "surveys" / f"{ref.encode(errors='replace').hex()[:100]}.json"


def remember(store: Store, ref: str, coverage: Coverage) -> None:
    """Keep it for the answer. Where nothing can be written, an answer covers only the steps in its ref."""
    state.try_save(_path(store, ref), coverage)


def recall(store: Store, ref: str) -> Coverage | None:
    """Return what the survey with this ref covered, if the ref is a survey's."""

    def parse(saved: list[Any]) -> Coverage:
        steps, themes = saved
        return Coverage({run: (first, last) for run, (first, last) in steps.items()}, dict(themes))

    return state.load_as(_path(store, ref), parse)
