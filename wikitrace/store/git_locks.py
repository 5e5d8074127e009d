"""Git's own lock files, which outlive a git that is killed. One is removed only if no git can be using it."""

import time
from pathlib import Path

from wikitrace.errors import Busy

_PATIENCE = 3  # seconds


def outwait_locks(folder: Path) -> None:
    """Wait for a running git to let go, and remove the locks that a killed one left behind."""
    deadline, git = time.monotonic() + _PATIENCE, folder / ".git"
    while locks := [*git.glob("*.lock"), *git.glob("refs/**/*.lock")]:
        if not _is_at_work(folder, locks):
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
    while marker.exists() and _is_at_work(folder, [marker]):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def _is_at_work(folder: Path, signs: list[Path]) -> bool:
    """Tell whether a git may be using the files that are `signs` of it."""
    try:
        age = time.time() - max(sign.stat().st_mtime for sign in signs)
    except OSError:
        return True
    if abs(age) < 1:
        return True  # an editor's built-in git has no process of its own, but is quick
    import psutil

    running = (process.info for process in psutil.process_iter(["name", "cwd"]))
    return any("git" in (one["name"] or "") and one["cwd"] and Path(one["cwd"]) == folder for one in running)
