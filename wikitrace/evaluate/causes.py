"""Errors, ranked by cause."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from wikitrace.format.refs import RunKey
from wikitrace.format.text import one_line
from wikitrace.learn.upkeep.usage import cause_of
from wikitrace.model import failures
from wikitrace.model.calls import Attempt


@dataclass(frozen=True)
class Cause:
    message: str  # with ids, paths and numbers masked
    errors: int
    runs: int
    ref: str  # the latest step that shows it


class Causes:
    """Errors, counted by what they say."""

    def __init__(self) -> None:
        self._errors: Counter[str] = Counter()
        self._runs: dict[str, set[RunKey]] = {}
        self._latest: dict[str, tuple[str, str]] = {}

    def add(self, key: RunKey, attempts: Iterable[Attempt]) -> None:
        for attempt in attempts:
            if cause := cause_of(attempt):
                self._errors[cause] += 1
                self._runs.setdefault(cause, set()).add(key)
                self._latest[cause] = one_line(failures.masked(attempt.error), 90), key.ref([attempt.result])

    def ranked(self, limit: int) -> list[Cause]:
        """By the runs that met it, so that one run's loop does not lead."""
        order = sorted(self._errors, key=lambda cause: (-len(self._runs[cause]), -self._errors[cause], cause))
        return [
            Cause(self._latest[cause][0], self._errors[cause], len(self._runs[cause]), self._latest[cause][1])
            for cause in order[:limit]
        ]
