"""Git's own lock files, which outlive a git that is killed. One is removed only if no git can be using it."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from wikitrace.errors import Busy

_PATIENCE = 3  # seconds
_FORGOTTEN = 600  # the age at which a lock is stale, where we cannot tell which folder a git works in


def outwait_locks(folder: Path) -> None:
    """Wait for a running git to let go, and remove the locks that a killed one left behind."""
    deadline, git = time.monotonic() + _PATIENCE, folder / ".git"
    while locks := [*git.glob("*.lock"), *git.glob("refs/**/*.lock")]:
        if not is_at_work(folder, locks):
            for lock in locks:
                lock.unlink(missing_ok=True)
        elif time.monotonic() > deadline:
            raise Busy(f"Another git holds {locks[0]}. Let it finish; if none is running, delete the file.")
        else:
            time.sleep(0.05)


def outwait_git(folder: Path, marker: Path) -> bool:
    """Wait for the git that wrote `marker`.

    Return False if it runs on, as one does that has an editor open.
    """
    deadline = time.monotonic() + _PATIENCE
    while marker.exists() and is_at_work(folder, [marker]):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def is_at_work(folder: Path, signs: list[Path]) -> bool:
    try:
        age = time.time() - max(sign.stat().st_mtime for sign in signs)
    except OSError:
        return True
    if abs(age) < 1:
        return True  # an editor's built-in git has no process of its own, but is quick
    return _runs_in(folder) if os.path.exists("/proc/self/cwd") else age < _FORGOTTEN and _runs_anywhere()


def _runs_in(folder: Path) -> bool:
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").readlink() == folder and b"git" in (process / "comm").read_bytes():
                return True
    return False


def _runs_anywhere() -> bool:
    command = ["tasklist", "/NH"] if sys.platform == "win32" else ["ps", "-A", "-c", "-o", "comm="]
    try:
        names = subprocess.run(command, capture_output=True, check=True).stdout.split()
    except (OSError, subprocess.CalledProcessError):
        return True
    return b"git" in names or b"git.exe" in names
