"""From the paths that a person gave to the sources that readers read."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from wikitrace.errors import WikiError
from wikitrace.format.steps import Step
from wikitrace.importing import readers
from wikitrace.importing.readers.source import Source

StrPath = str | os.PathLike[str]
STDIN = "-"

# Files that describe the run beside them, and hold none.
_SIDECARS = (".labels.json", ".meta.json")
_NOT_RUNS = ("node_modules", "__pycache__", "tool-results")


def _below(folder: str) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _NOT_RUNS)
        for name in sorted(names):
            hidden = name[0] == "." and name != ".aider.chat.history.md"
            sidecar = name == "report.json" or name.endswith(_SIDECARS)
            if not hidden and not sidecar and os.path.isfile(path := os.path.join(parent, name)):
                yield path


def expand(paths: StrPath | Iterable[StrPath]) -> list[str]:
    """Return each file once. A folder with no files stands for itself, to be reported."""
    found: list[str] = []
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = os.path.expanduser(given)
        found += (list(_below(path)) if path != STDIN and os.path.isdir(path) else []) or [path]
    return list(dict.fromkeys(found))


def size_of(path: str) -> int:
    try:
        return max(1, os.path.getsize(path))
    except (OSError, ValueError):
        return 1


@contextmanager
def opened(path: StrPath) -> Iterator[IO[bytes]]:
    if path == STDIN:
        yield sys.stdin.buffer
        return
    if os.path.isdir(path):
        raise WikiError("the folder holds no files")
    try:
        file = open(path, "rb")  # noqa: SIM115
    except (OSError, ValueError) as error:
        raise WikiError(f"it cannot be read ({getattr(error, 'strerror', error)}); check the path") from None
    with file:
        yield file


def read_steps(path: StrPath, format: str | None = None) -> list[list[Step]]:
    """Return a file's runs as they would be stored, line 1 first, but unredacted and with images inline."""
    try:
        with opened(path) as file:
            source = Source(file, None if path == STDIN else Path(path))
            runs = readers.read(source, format or readers.detect(source))
            return [_numbered(run) for run in runs if not run.empty]
    except WikiError as error:
        raise WikiError(f"{os.fspath(path)}: {error}.") from error


def _numbered(run: readers.Run) -> list[Step]:
    steps: list[Any] = [run.header]
    lines: dict[str, int] = {}
    for step in run.steps:
        step.pop("unless", None)
        if step["key"] not in lines:
            steps.append(step)
            lines[step["key"]] = len(steps)
            if line := lines.get(step.pop("answers", "")):
                step["call"] = line
    return steps
