"""The one way to write pages, summaries and records.

A change is all or nothing. Its files are staged, then a journal that names them is written, then
they are renamed into place and committed. A writer that dies before the journal has changed
nothing; after it, the next writer finishes the job. A file that someone edited since it was
read is never replaced. Files under trajectories/ land with the rest, and are committed to their
own repository.
"""

import json
import os
import shutil
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wikitrace.errors import Busy, WikiError
from wikitrace.format.page import conflict_line
from wikitrace.format.steps import dump_line
from wikitrace.format.text import count
from wikitrace.store import files, records
from wikitrace.store.git import Git

if TYPE_CHECKING:
    from wikitrace.store.core import Store

_STAGED = ".local/staged"
_JOURNAL = f"{_STAGED}/journal.json"


def _digest(text: str | None) -> str:
    return "" if text is None else sha256(files.encode(text)).hexdigest()


class Change:
    """What one commit will hold. Paths are relative to the wiki; reads see the change so far."""

    def __init__(self, store: "Store", message: str) -> None:
        self.store = store
        self.message = message
        self.head = ""  # a ready-made commit of these files, such as a merge, to move to instead
        self._before: dict[str, str | None] = {}
        self._after: dict[str, str | None] = {}

    def read(self, path: str) -> str | None:
        if path not in self._before:
            self._before[path] = self.store.read(path)
        return self._after.get(path, self._before[path])

    def put(self, path: str, text: str | None) -> None:
        """Write a file, or with None delete it."""
        if not self.store.holds(path):
            raise WikiError(f"{path} leads outside the wiki. Use a plain name, and no symbolic link.")
        self.read(path)
        self._after[path] = text

    def record(self, kind: str, row: dict[str, Any]) -> None:
        """Append to this writer's file of records."""
        path = f"records/{kind}/{records.writer(self.store.root)}.jsonl"
        old = self.read(path) or ""
        old += "\n" if old and not old.endswith("\n") else ""
        self.put(path, old + dump_line({"time": records.now(), **row}).decode())

    @property
    def paths(self) -> list[str]:
        return [path for path, text in self._after.items() if text != self._before[path]]

    def apply(self) -> None:
        if not (paths := self.paths) and not self.head:
            return
        root = self.store.root
        try:
            for index, path in enumerate(paths):
                if (text := self._after[path]) is not None:
                    files.write_new(root / _STAGED / str(index), files.encode(text), durable=len(paths) < 100)
            for path in paths:
                if self.store.read(path) != self._before[path]:
                    raise Busy(f"{path} was edited meanwhile, so nothing was written. Run the command again.")
            rows = [(path, _digest(self._before[path]), self._after[path] is None) for path in paths]
            journal = {"message": self.message, "files": rows, "head": self.head}
            files.replace(root / _JOURNAL, json.dumps(journal).encode())
        except BaseException:
            shutil.rmtree(root / _STAGED, ignore_errors=True)
            raise
        finish(self.store)


def finish(store: "Store") -> None:
    """Carry out the journal, if there is one. Safe to repeat from any point."""
    try:
        journal = json.loads((store.root / _JOURNAL).read_bytes())
    except (FileNotFoundError, ValueError):
        journal = None
    if journal:
        ours: list[str] = []
        runs: list[str] = []
        for index, (path, before, deleted) in enumerate(journal["files"]):
            staged, target = store.root / _STAGED / str(index), store.root / path
            if deleted or staged.exists():
                if (now := store.read(path)) is not None and _digest(now) != before:
                    continue
                if deleted:
                    _delete(target)
                else:
                    target.parent.mkdir(parents=True, exist_ok=True)
                    os.replace(staged, target)
            (runs if path.startswith("trajectories/") else ours).append(path)
        if runs:
            store.trajectories_git.ensure()
            store.trajectories_git.commit([path.partition("/")[2] for path in runs], journal["message"])
        if journal.get("head"):
            store.git.run("reset", "--quiet", journal["head"], "--")
        else:
            store.git.commit(_without_conflicts(store, ours), journal["message"])
        (store.root / _JOURNAL).unlink()
    shutil.rmtree(store.root / _STAGED, ignore_errors=True)


def _delete(path: Path) -> None:
    path.unlink(missing_ok=True)
    with suppress(OSError):
        os.removedirs(path.parent)


def _without_conflicts(store: "Store", paths: list[str]) -> list[str]:
    return [path for path in paths if not conflict_line(store.read(path) or "")]


def require_branch(git: Git) -> None:
    """A commit made in the middle of someone's merge, or on no branch, would be lost or would mislead."""
    states = {"MERGE_HEAD": "merge", "rebase-merge": "rebase", "rebase-apply": "rebase"}
    for name, verb in states.items():
        if (git.dir / name).exists():
            raise Busy(
                f"{git.folder} is in the middle of a {verb}. Finish it, or run `git {verb} --abort` there."
            )
    if git.dir.is_dir() and not (git.dir / "HEAD").read_bytes().startswith(b"ref:"):
        raise Busy(f"{git.folder} is on no branch. Run `git switch main` there, and try again.")


def commit_hand_edits(store: "Store") -> list[str]:
    """Commit what a person changed, as theirs, so that it never hides inside a commit of ours."""
    paths = _without_conflicts(store, sorted(store.git.changes()))
    if paths:
        what = paths[0] if len(paths) == 1 else count(len(paths), "file")
        store.git.commit(paths, f"Edit {what} by hand", author=store.git.person())
    return paths
