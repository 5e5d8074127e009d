"""Lists the files of runs."""

import os
from pathlib import Path

from wikitrace.format.refs import RunKey


def run_files(folder: Path, suffix: str, prefix: str = "") -> dict[RunKey, str]:
    """Return the `<day>/<id>` files of a folder of runs whose ids start so. Links are skipped."""
    days = [] if os.path.islink(folder) else _entries(folder)
    return {
        RunKey(name[: -len(suffix)], day.name): file.path
        for day in days
        if day.name[0] != "." and day.is_dir(follow_symlinks=False)
        for file in _entries(day.path)
        if (name := file.name).startswith(prefix) and name.endswith(suffix) and name[0] != "."
        if file.is_file(follow_symlinks=False)
    }


def _entries(folder: str | Path) -> "list[os.DirEntry[str]]":
    try:
        return list(os.scandir(folder))
    except OSError:
        return []
