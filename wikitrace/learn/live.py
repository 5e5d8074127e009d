"""A run that is written while it happens. One thread does the writing, so no agent waits for the wiki's lock.

Steps leave memory only once they are on disk, and the thread finishes its work before the process exits.
"""

import atexit
import json
import os
import threading
from collections.abc import Iterable
from concurrent import futures
from contextlib import suppress
from pathlib import Path
from time import time
from typing import Any
from uuid import uuid4

from wikitrace.errors import WikiError
from wikitrace.importing import append_steps, commit_runs, session_run
from wikitrace.importing.readers.drafts import Draft, utc
from wikitrace.learn import compiling
from wikitrace.store import Store
from wikitrace.store.events import log_event


def _as_json_values(value: object) -> Any:
    """Return a copy that holds only what JSON can. Anything else, NaN included, becomes text."""
    try:
        return json.loads(json.dumps(value, default=str), parse_constant=str)
    except (TypeError, ValueError, RecursionError) as error:
        raise WikiError(f"The step cannot be written as JSON ({error}). Pass plain values.") from None


class LiveRun:
    """Safe to share between threads."""

    def __init__(self, root: Path, **about: Any) -> None:
        self.root, self.session = root, uuid4().hex
        self.id = session_run(self.session)
        self.header = {"kind": "run", "start": utc(time()), **_as_json_values(about)}
        self._length = 0
        self.had_error = False
        self._unsaved: list[Draft] = []
        self._open: list[tuple[Any, str]] = []  # the id and key of each call that awaits its result
        self._adding, self._saving = threading.Lock(), threading.Lock()

    def add(self, steps: Iterable[Draft]) -> None:
        """Queue a copy of the steps, as the caller's objects may change before they are written."""
        copies = _as_json_values(list(steps))
        with self._adding:
            for step in copies:
                self._length += 1
                step.update(key=f"{self.session}:{self._length}", time=utc(time()))
                self._pair(step)
                self._unsaved.append(step)
                if step["kind"] == "user" and not step.get("inherited") and not self.header.get("task"):
                    self.header["task"] = step.get("text")
        _writer.ask(self)

    def _pair(self, step: Draft) -> None:
        if step["kind"] == "call":
            self._open.append((step.pop("id", None), step["key"]))
        elif step["kind"] == "result":
            self.had_error |= bool(step.get("error"))
            id = step.pop("call", None)
            if call := next((call for call in self._open if call[0] == id), None):
                self._open.remove(call)
                step["answers"] = call[1]

    def save(self) -> None:
        with self._saving:
            if steps := self._unsaved.copy():
                done = append_steps(Store.open(self.root), self.session, self.header, steps)
                del self._unsaved[: len(steps)]
                if done.skipped:
                    raise WikiError(f"Run {self.id} was not stored: {done.skipped[0].reason}.")

    def pause(self) -> None:
        """Ask for the run to be learned from: the agent has stopped, for now or for good."""
        _writer.ask(self, learn=True)

    def end(self) -> None:
        self.save()
        commit_runs(store := Store.open(self.root))
        compiling.by_rules(store)


class _Writer:
    """Requests that come while it works are merged, so it never falls further behind than one round."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pool = futures.ThreadPoolExecutor(1, "wikitrace")
        self._due: dict[LiveRun, bool] = {}
        self.roots: set[Path] = set()
        self.last: futures.Future[None] | None = None
        self.teaching: futures.Future[None] | None = None

    def ask(self, run: LiveRun, learn: bool = False) -> None:
        with self._lock, suppress(RuntimeError):  # Once the process is exiting, `_at_exit` takes over.
            idle = not self._due
            self._due[run] = learn or self._due.get(run, False)
            self.roots.add(run.root)
            if idle:
                self.last = self._pool.submit(self.round)
            if learn and run.had_error:
                self.teaching = self.last

    def round(self) -> None:
        with self._lock:
            due, self._due = self._due, {}
        for run in due:
            try:
                run.save()
            except Exception as error:
                message = str(error) if isinstance(error, WikiError) else type(error).__name__
                log_event(run.root, "error", where="capture", message=message)
        for root in {run.root for run, learn in due.items() if learn}:
            with suppress(Exception):  # A compile logs its own failure, and its runs stay pending.
                compiling.by_rules(Store.open(root))


def flush(timeout: float | None = None) -> bool:
    """Wait until what was recorded is stored, and learned from. False if `timeout` seconds ran out first."""
    return not futures.wait(filter(None, [_writer.last]), timeout).not_done


def await_lessons(timeout: float) -> None:
    """Wait until the runs that met an error are learned from. Others seldom teach anything."""
    futures.wait(filter(None, [_writer.teaching]), timeout)


def _at_exit() -> None:
    _writer.round()
    for root in _writer.roots:
        with suppress(WikiError):
            commit_runs(Store.open(root))


def _renew() -> None:
    """Start a new writer in a fork, which inherits no threads."""
    global _writer
    _writer = _Writer()


_writer = _Writer()
atexit.register(_at_exit)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew)
