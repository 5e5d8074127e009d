"""What the wiki does by itself to stay private: from other users of the machine, and from `npm pack`."""

import os
from contextlib import suppress
from pathlib import Path

from wikitrace.store import files

NPM_IGNORE = ".npmignore"
_PRIVATE = ("trajectories", ".local")


def close_folders(root: Path) -> None:
    """Leave the folders that hold transcripts to their owner. Where that is not allowed, nothing changes."""
    for name in _PRIVATE:
        with suppress(OSError):
            if (mode := os.lstat(root / name).st_mode) & 0o077 and not os.path.islink(root / name):
                os.chmod(root / name, mode & 0o7700)


def keep_private(root: Path) -> None:
    """Make the private folders before anything is put in them, and tell npm to pack nothing from here."""
    with suppress(OSError):
        for name in _PRIVATE:
            (root / name).mkdir(mode=0o700, exist_ok=True)
    close_folders(root)
    if not os.path.lexists(root / NPM_IGNORE) and (root / ".git").is_dir():
        with suppress(OSError):
            files.add_line(root / ".git/info/exclude", f"/{NPM_IGNORE}")
            files.replace(root / NPM_IGNORE, b"*\n")
