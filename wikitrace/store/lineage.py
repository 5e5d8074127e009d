"""Tells which runs are independent. A session with its forks, subagents and later parts counts once."""

from collections.abc import Callable
from functools import cached_property

from wikitrace.format.refs import RunKey
from wikitrace.format.steps import Step
from wikitrace.model.run import Run
from wikitrace.store.core import Store


def parent_of(header: Step) -> str:
    """Return the id of the run that this one continues, was forked from or was started by, or nothing."""
    return str(header.get("continues") or header.get("parent") or "")


def task_of(header: Step) -> str:
    """Return a name that all trials of one benchmark task share, or nothing."""
    suite = header.get("suite") or header.get("source", "")
    return f"{suite}#{header['task_id']}" if header.get("task_id") else ""


def eldest(id: str, parent: Callable[[str], str]) -> str:
    """Return the id that stands for a run's whole family. `parent` gives nothing for a run that it lacks."""
    line = [id]
    while elder := parent(line[-1]):
        if elder in line:  # a ring has no eldest, so all of it goes by one id
            return min(line[line.index(elder) :])
        line.append(elder)
    return line[-1]


class Lineage:
    """The relations between the runs of a wiki, as far as they are on this machine."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @cached_property
    def _keys(self) -> dict[str, RunKey]:
        return {key.id: key for key in self._store.trajectory_files()}

    def _run(self, id: str) -> Run | None:
        return self._store.run(self._keys[id]) if id in self._keys else None

    def _header(self, id: str) -> Step:
        return run.header if (run := self._run(id)) else {}

    def occasion(self, key: RunKey) -> str:
        """Return a name that is equal for runs that are one witness: one family, or trials of one task."""
        family = eldest(key.id, lambda id: parent_of(self._header(id)))
        if header := self._header(family) or self._header(key.id):
            return task_of(header) or str(self._header(family).get("origin") or family)
        summary = self._store.summary(key)
        return (summary and summary.task_id) or family

    def parts(self, key: RunKey) -> list[Run]:
        """Return a run, after those that it continues."""
        runs: list[Run] = []
        run = self._store.run(key)
        while run is not None and all(run.key != later.key for later in runs):
            runs.insert(0, run)
            before = run.header.get("continues")
            run = self._run(str(before)) if before else None
        return runs
