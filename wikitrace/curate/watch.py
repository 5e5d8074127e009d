"""`wt watch`: follow transcripts and hand edits. Nothing depends on it; it only saves typing commands.

File events are a hint and no more. After one, and a pause for the rest of the burst, the files
themselves say what changed. With nothing to wait for, the loop sleeps without a timer.
"""

import os
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from watchdog.events import FileSystemEvent, FileSystemEventHandler
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver
from watchdog.observers.polling import PollingObserver

from wikitrace.curate.check import check
from wikitrace.errors import WikiError
from wikitrace.importing import commit_runs, find_sessions, import_runs, project_of, session_folders
from wikitrace.learn import compiling
from wikitrace.store import Store
from wikitrace.store.events import log_event

_OURS = {".git", ".local", "trajectories"}
_LONGEST_BURST = 5  # seconds: a file that never stops growing is still captured


@dataclass(frozen=True)
class Happening:
    event: str  # watching, imported, compiled, edited, problem or error
    text: str


class Watcher(FileSystemEventHandler):
    """`folders` hold transcripts; with none, this project's sessions in the hosts' folders are followed."""

    def __init__(
        self,
        root: Path,
        folders: Sequence[Path] = (),
        *,
        poll: bool = False,
        pause: float = 0.5,
        quiet: float = 30,
    ) -> None:
        self.root, self.folders = root, [folder.resolve() for folder in folders]
        self.poll, self.pause, self.quiet = poll, pause, quiet
        self._wake, self._guard = threading.Event(), threading.Lock()
        self._touched: set[Path] = set()
        self._lost: set[Path] = set()
        self._finished_at: float | None = None  # when the runs that grew will count as finished

    def on_any_event(self, event: FileSystemEvent) -> None:
        reads = event.event_type in ("opened", "closed_no_write")
        if reads or (event.is_directory and event.event_type == "modified"):
            return
        for path in (Path(os.fsdecode(name)) for name in (event.src_path, event.dest_path) if name):
            if not (path.is_relative_to(self.root) and _OURS & set(path.relative_to(self.root).parts[:1])):
                with self._guard:
                    self._touched.add(path)
                self._wake.set()

    def happenings(self) -> Generator[Happening, None, None]:
        """Catch up, then yield what happens until the caller stops asking."""
        project = project_of(Store(self.root))
        folders = self.folders or session_folders(project)
        with ExitStack() as stack:
            observer = self._observe(stack, [self.root, *folders])
            how = " by polling" * isinstance(observer, PollingObserver)
            yield Happening("watching", ", ".join(map(str, [self.root, *folders])) + how)
            touched = {self.root, *(self.folders or find_sessions(project))}
            while True:
                for job in (self._hand_edits, self._transcripts, self._finished_runs):
                    yield from self._guarded(job, touched)
                touched = self._next_burst()
                # A watch ends with its folder, so one that is made again needs a new watch.
                self._lost |= touched.intersection(folders)
                if back := set(filter(Path.is_dir, self._lost)):
                    stack.close()
                    self._observe(stack, [self.root, *filter(Path.is_dir, folders)])
                    self._lost -= back
                    touched |= back if self.folders else set(find_sessions(project))

    def _observe(self, stack: ExitStack, folders: list[Path]) -> BaseObserver:
        for observer in [PollingObserver()] if self.poll else [Observer(), PollingObserver()]:
            try:
                for folder in folders:
                    observer.schedule(self, str(folder), recursive=True)
                observer.start()
                stack.callback(observer.join)
                stack.callback(observer.stop)
                return observer
            except OSError as error:  # such as the system's limit on watches
                observer.unschedule_all()
                reason = error
        raise WikiError(
            f"Cannot watch {', '.join(map(str, folders))}: {reason}. Check that each is a folder."
        )

    def _next_burst(self) -> set[Path]:
        due = None if self._finished_at is None else max(self._finished_at - time.monotonic(), 0)
        self._wake.wait(1 if self._lost else due)
        latest = time.monotonic() + _LONGEST_BURST
        while self._wake.is_set() and time.monotonic() < latest:
            self._wake.clear()
            time.sleep(self.pause)
        with self._guard:
            touched, self._touched = self._touched, set()
        return touched

    def _guarded(
        self, job: Callable[[Store, set[Path]], Iterator[Happening]], touched: set[Path]
    ) -> Iterator[Happening]:
        try:
            yield from job(Store.open(self.root), touched)
        except (WikiError, OSError) as error:
            log_event(self.root, "error", where="watch", message=str(error))
            yield Happening("error", str(error))

    def _hand_edits(self, store: Store, touched: set[Path]) -> Iterator[Happening]:
        if any(path.is_relative_to(self.root) for path in touched):
            paths = store.settle()
            yield from (Happening("edited", path) for path in paths)
            if paths or store.git.changes():
                for problem in check(store).problems:
                    yield Happening("problem", f"{problem.path}:{problem.line}: {problem.message}")

    def _transcripts(self, store: Store, touched: set[Path]) -> Iterator[Happening]:
        paths = {path for path in touched if not path.is_relative_to(self.root) and path.exists()}
        paths = {path for path in paths if not path.is_dir() or any(path.iterdir())}
        if paths and not self.folders:
            paths &= set(find_sessions(project_of(store)))
        if paths:
            self._finished_at = time.monotonic() + self.quiet
            imported = import_runs(store, sorted(map(str, paths)), live=True)
            for run in (run for run in imported.runs if run.state != "unchanged"):
                yield Happening("imported", f"{run.id[:8]}, {run.format}, {run.state}: {run.steps} steps")
            yield from (Happening("problem", f"{item.path}: {item.reason}") for item in imported.skipped)

    def _finished_runs(self, store: Store, touched: set[Path]) -> Iterator[Happening]:
        if self._finished_at is not None and time.monotonic() >= self._finished_at:
            self._finished_at = None
            commit_runs(store)
            upkeep: list[str] = []
            if (compiled := compiling.by_rules(store, tell=upkeep.append)).summaries:
                pages = ", ".join([*compiled.added, *compiled.updated]) or "no new lesson"
                yield Happening(
                    "compiled", f"{', '.join(run[:8] for run in compiled.summaries[:8])}: {pages}"
                )
            yield from (Happening("compiled", line) for line in upkeep)
