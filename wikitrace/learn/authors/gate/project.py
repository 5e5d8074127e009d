"""Whether the project that a wiki belongs to knows a name."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from wikitrace.store import Store
from wikitrace.store.locate import NAME

_NOT_SOURCE = (NAME, ".git", "node_modules", "__pycache__", "target", "site-packages")
_MOST_FILES = 20_000
_LARGEST = 500_000


def project_has(store: Store, name: str) -> bool:
    """As a path or in a file's text. A wiki that was given a folder of its own has no project."""
    if store.root.name != NAME:
        return False
    for path in islice(_files(store.project), _MOST_FILES):
        if f"/{name}/" in f"/{path.relative_to(store.project).as_posix()}/":
            return True
        with suppress(OSError):
            if path.is_file() and path.stat().st_size < _LARGEST and name.encode() in path.read_bytes():
                return True
    return False


def _files(project: Path) -> Iterator[Path]:
    """Transcripts that lie in the project are not its word for anything."""
    for folder, below, files in os.walk(project):
        below[:] = sorted(name for name in below if name not in _NOT_SOURCE)
        yield from (Path(folder, name) for name in files if not name.endswith(".jsonl"))
