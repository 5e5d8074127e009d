"""What a survey covers. It waits in the cache under the survey's ref until an answer makes it a record."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from wikitrace.store import Store, files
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
    with suppress(OSError):
        _path(store, ref).parent.mkdir(parents=True, exist_ok=True)
        files.replace(_path(store, ref), json.dumps(coverage).encode(), durable=False)


def recall(store: Store, ref: str) -> Coverage | None:
    """Return what the survey with this ref covered, if the ref is a survey's."""
    try:
        steps, themes = json.loads(_path(store, ref).read_bytes())
        return Coverage({run: (first, last) for run, (first, last) in steps.items()}, dict(themes))
    except (OSError, ValueError, TypeError, AttributeError):
        return None
