"""Which runs no author has explained yet, and which of those would teach the most."""

from collections import Counter, defaultdict
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from wikitrace.format.refs import RunKey
from wikitrace.learn.authors.survey.coverage import DISTILLED, SURVEYED, Coverage
from wikitrace.store import Run, Store
from wikitrace.store.events import read_events
from wikitrace.store.lineage import task_of
from wikitrace.store.records import Row
from wikitrace.trust.outcomes import later_outcomes, outcome_of

if TYPE_CHECKING:
    from wikitrace.learn.authors.survey.recurring import Recurring

FAILED = "compile-failed"  # the event of a model's answer that came to nothing
_FAILED_OUTCOMES = ("failure", "partial")
_SESSION_WORTH = 2.5  # less than a failure that is new, and more than most successes


class Listed(NamedTuple):
    key: RunKey
    task: str  # what its trials share
    outcome: str
    start: str = ""


def _answered_steps(rows: list[Row]) -> dict[str, int]:
    """Return for each run the step up to which the rows leave no gap."""
    done: dict[str, int] = {}
    spans = [row for row in rows if isinstance(row.get("first"), int) and isinstance(row.get("last"), int)]
    for row in sorted(spans, key=lambda row: row["first"]):
        run = str(row.get("run"))
        if row["first"] <= done.get(run, 0) + 1:
            done[run] = max(done.get(run, 0), row["last"])
    return done


def awaiting(store: Store) -> int:
    """Count the runs that have steps for which no author has answered. Few steps are parsed to find out."""
    queue = Queue(store)
    return sum(1 for run in map(store.run, store.trajectory_files()) if run and queue.first_open(run))


class Queue:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.outcomes = later_outcomes(store)
        self._done = _answered_steps(store.records(DISTILLED))
        surveyed = store.records(SURVEYED)
        self.themes_shown: dict[str, int] = {
            str(row.get("theme")): row["sessions"] for row in surveyed if isinstance(row.get("sessions"), int)
        }

    def first_open(self, run: Run) -> int:
        """Return the first step that awaits an author, or 0."""
        first = self._done.get(run.key.id, 0) + 1
        rest = (run[number] for number in range(first, len(run) + 1))
        acts = any(
            step["kind"] in ("user", "call", "assistant") and not step.get("inherited") for step in rest
        )
        return first if acts else 0

    def elsewhere(self) -> int:
        """Count the runs that await an author, but whose trajectories are not on this machine."""
        absent = self.store.summary_files().keys() - self.store.trajectory_files().keys()
        return sum(key.id not in self._done for key in absent)

    @cached_property
    def recurring(self) -> "Recurring":
        from wikitrace.learn.authors.survey.recurring import Recurring

        return Recurring(self.store)

    def pass_over(self, coverage: Coverage) -> None:
        """Go on as if a survey had been answered."""
        self._done |= {run: last for run, (_, last) in coverage.steps.items()}
        self.themes_shown |= coverage.themes

    @cached_property
    def judged(self) -> set[RunKey]:
        """The runs that get a brief of their own: trials of a task, and failures. The rest are surveyed."""
        return {item.key for item in self._listed if item.task or item.outcome in _FAILED_OUTCOMES}

    @cached_property
    def _listed(self) -> list[Listed]:
        runs = filter(None, map(self.store.run, sorted(self.store.trajectory_files())))
        return [
            Listed(run.key, task_of(run.header), self._outcome(run), str(run.header.get("start", "")))
            for run in runs
        ]

    def _outcome(self, run: Run) -> str:
        summary = None if run.key.id in self.outcomes else self.store.summary(run.key)
        return summary.outcome if summary else outcome_of(run, self.outcomes).evidence

    @cached_property
    def _trials(self) -> dict[str, list[Listed]]:
        trials: dict[str, list[Listed]] = defaultdict(list)
        for item in self._listed:
            if item.task:
                trials[item.task].append(item)
        return trials

    def other_way(self, run: Run) -> list[Listed]:
        """Return runs of the same task that ended otherwise."""
        task = task_of(run.header)
        return self._unlike(Listed(run.key, task, self._outcome(run))) if task else []

    def _unlike(self, item: Listed) -> list[Listed]:
        trials = self._trials.get(item.task, []) if item.outcome != "unknown" else []
        return [other for other in trials if other.outcome not in (item.outcome, "unknown")]

    def ranked(self) -> list[RunKey]:
        """Return the waiting runs, best first. Further trials of a task, and runs that a model failed on, go
        last.
        """
        events = read_events(self.store.root)
        failures = Counter(str(row.get("run")) for row in events if row.get("event") == FAILED)
        told = Counter(item.task for item in self._listed if item.key.id in self._done)
        runs = ((item, self.store.run(item.key)) for item in self._listed)
        worth = {item: self._worth(item, run) for item, run in runs if run and self.first_open(run)}
        for item in sorted(worth, key=lambda item: -worth[item]):
            worth[item] /= 1 + 2 * told[item.task] if item.task else 1
            told[item.task] += 1
        newest = sorted(worth, key=lambda item: (item.key.day, item.start), reverse=True)
        return [item.key for item in sorted(newest, key=lambda item: (failures[item.key.id], -worth[item]))]

    def _worth(self, item: Listed, run: Run) -> float:
        """Estimate what a run would teach, from its bytes, since parsing every run would take too long."""
        if item.key not in self.judged:
            return _SESSION_WORTH
        data = run.path.read_bytes().split(b"\n", self._done.get(item.key.id, 0))[-1]
        trouble = min(data.count(b'"error":true'), 4) / 2 + min(data.count(b'"refused":true'), 2)
        failed = item.outcome in _FAILED_OUTCOMES
        return 0.1 + trouble + 3 * failed + bool(self._unlike(item)) * (2 if failed else 1)
