"""The short-lived process that a stop leaves behind: it captures what is in the inbox, compiles, and ends.

There is one at a time for a wiki. An entry leaves the inbox only after its run is stored and compiled.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from wikitrace.errors import WikiError
from wikitrace.format.refs import RunKey
from wikitrace.hosts import inbox
from wikitrace.hosts.answer import run_note
from wikitrace.hosts.program import on_path
from wikitrace.ingest import Imported, import_data, import_runs
from wikitrace.store import Store, files
from wikitrace.store.events import log_event
from wikitrace.store.lock import file_lock

_LIFE = 900  # seconds
_KEPT = 30 * 86400  # how long a window's state outlives its last event


def work(root: Path) -> None:
    """A worker that finds the lock taken leaves its entry to the holder, who looks again after letting go."""
    tried: set[tuple[Path, int]] = set()

    def untried() -> set[tuple[Path, int]]:
        return {(path, files.stamp(path)) for path in inbox.waiting(Store(root))} - tried

    while True:
        try:
            with file_lock(root / ".local/worker.lock", 0):
                tried |= (batch := untried())
                _round(Store(root), dict(batch))
        except WikiError:
            return
        if not untried():
            return


def _round(store: Store, batch: dict[Path, int]) -> None:
    from wikitrace.compiler import compile_runs
    from wikitrace.search.catalog import entries

    done: dict[Path, tuple[dict[str, Any], list[RunKey]]] = {}
    for path in batch:
        try:
            entry = inbox.read(path)
            done[path] = (entry, _capture(store, entry) if entry else [])
        except Exception as error:
            inbox.log_error(store, "capture", error)
    try:
        if any(runs for _, runs in done.values()):
            compile_runs(store)
        entries(store)  # brings the index up to date, so that no hook has to
        for path, (entry, runs) in done.items():
            if runs:
                _report(store, entry, runs[-1])
            if files.stamp(path) == batch[path]:
                path.unlink(missing_ok=True)
        _sweep(store)
    except Exception as error:
        inbox.log_error(store, "compile", error)


def _capture(store: Store, entry: dict[str, Any]) -> list[RunKey]:
    host, session, transcript = entry["host"], entry["session"], entry["transcript"]
    if host == "opencode":
        imported = _from_opencode(store, session)
    elif os.path.isfile(transcript):
        imported = import_runs(store, [transcript], live=not entry["ended"])
    else:
        return []  # a session in which nothing was said has no file
    for skipped in imported.skipped:
        if not any(usual in skipped.reason for usual in ("holds nothing", "was forgotten", "own compiler")):
            inbox.log_error(store, "capture", WikiError(f"{skipped.path}: {skipped.reason}."))
    runs = [RunKey(run.id, Path(run.path).parent.name) for run in imported.runs]
    if runs:
        note = run_note(store, host, session, transcript)
        known = inbox.read(note)
        files.replace(note, json.dumps(known | runs[-1]._asdict()).encode(), durable=False)
    return runs


def _from_opencode(store: Store, session: str) -> Imported:
    """Its sessions are in a database of its own. It cuts a long export short in a pipe, but not in a file."""
    program = on_path("opencode")
    if program is None or session.startswith("-"):
        raise WikiError(f"Could not run `opencode export {session}`. Put `opencode` on the PATH.")
    with tempfile.TemporaryFile() as export:
        quiet: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run([program, "export", session], stdout=export, timeout=120, check=True, **quiet)
        export.seek(0)
        return import_data(store, export.read(), format="opencode")


def _report(store: Store, entry: dict[str, Any], run: RunKey) -> None:
    """An outcome goes on the audit trail when it is first known, and whenever it changes."""
    summary = store.summary(run)
    path = run_note(store, entry["host"], entry["session"], entry["transcript"])
    note = inbox.read(path)
    if summary and note.get("outcome") != summary.outcome:
        who = {"host": entry["host"], "session": entry["session"]}
        log_event(store.root, "outcome", **who, run=run.id, outcome=summary.outcome)
        files.replace(path, json.dumps(note | {"outcome": summary.outcome}).encode(), durable=False)


def _sweep(store: Store) -> None:
    with suppress(OSError):
        for path in (store.local / "sessions").iterdir():
            if min(inbox.age(path), inbox.age(path.with_suffix(".json"))) > _KEPT:
                path.unlink()


def _give_up(root: Path) -> None:
    inbox.log_error(Store(root), "compile", TimeoutError(f"gave up after {_LIFE} s; the runs stay pending"))
    os._exit(1)


if __name__ == "__main__":
    _timer = threading.Timer(_LIFE, _give_up, [Path(sys.argv[1])])
    _timer.daemon = True
    _timer.start()
    work(Path(sys.argv[1]))
