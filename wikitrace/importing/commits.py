"""When trajectories are committed. Committing each append to a live run would store it hundreds of times."""

import json
import os
import time
from collections.abc import Sequence
from pathlib import Path

from wikitrace.format.text import count
from wikitrace.importing.results import ImportedRun
from wikitrace.store import Store, files, state
from wikitrace.store.repair import make_ready

QUIET = 600  # seconds
_WORTH_A_COMMIT = 1 << 16  # bytes
_LISTED = 50


def _due(store: Store, runs: Sequence[ImportedRun]) -> list[str]:
    """Return the live runs that have doubled or gone quiet since they were first seen uncommitted."""
    file = store.local / "live.json"
    before = state.load_as(file, lambda sizes: {path: int(size) for path, size in sizes.items()}) or {}
    due, waiting = [], {}
    for path in {*before, *(run.path for run in runs if run.state != "unchanged")}:
        if (store.root / path).is_file():
            now = (store.root / path).stat()
            size = before.get(path, now.st_size)
            if now.st_size >= max(2 * size, _WORTH_A_COMMIT) or time.time() - now.st_mtime > QUIET:
                due.append(path.removeprefix("trajectories/"))
            else:
                waiting[path] = size
    if waiting != before:
        state.save(file, waiting)
    return due


def _message(paths: list[str], runs: Sequence[ImportedRun]) -> str:
    known = {run.path.removeprefix("trajectories/"): run for run in runs}
    lines = [
        f"{run.id}: {run.format}, {count(run.steps, 'step')}" if (run := known.get(path)) else path
        for path in paths
        if path.endswith(".jsonl")
    ]
    more = [f"and {len(lines) - _LISTED:,} more"] if len(lines) > _LISTED else []
    return "\n".join([f"Import {count(len(lines), 'run')}", "", *lines[:_LISTED], *more])


def _mend(path: Path) -> bool:
    """Clear away what a killed writer left unfinished. False if that was the whole file."""
    if files.is_temporary(path.name):
        path.unlink(missing_ok=True)
        return False
    if path.suffix == ".jsonl" and path.is_file() and not path.is_symlink() and path.stat().st_size:
        with path.open("rb") as file:
            file.seek(-1, os.SEEK_END)
            if file.read() == b"\n":
                return True
        whole, end, rest = path.read_bytes().rpartition(b"\n")
        try:
            json.loads(rest)  # a step that lacks only its line end, which an editor may have taken
            files.replace(path, whole + end + rest + b"\n")
        except ValueError:
            os.truncate(path, len(whole + end))
    return True


def commit_runs(store: Store, runs: Sequence[ImportedRun] = (), *, live: bool = False) -> None:
    """Commit whatever is uncommitted, or with `live` only what has doubled or gone quiet."""
    with store.lock():
        due = _due(store, runs) if live else []
        if live and not due:
            return
        git = store.trajectories_git
        make_ready(git)
        changed = [path for path in sorted(git.changes()) if _mend(git.folder / path)]
        if paths := [path for path in changed if not live or path in due or "/images/" in path]:
            git.commit(paths, _message(paths, runs))
        if not live:
            (store.local / "live.json").unlink(missing_ok=True)
