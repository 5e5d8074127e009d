"""Append-only facts in `records/<kind>/<writer>.jsonl`. A file per writer means no merge conflicts."""

import json
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from wikitrace.store import files

Row = dict[str, Any]


def now() -> str:
    seconds, rest = divmod(time.time_ns() // 1000, 1_000_000)
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{rest:06}Z"


def writer(root: Path) -> str:
    """Return this copy's name, which is random and tells nothing of the machine. Call it under the lock."""
    path = root / ".local/writer"
    if not re.fullmatch(b"[0-9a-f]{10}", path.read_bytes() if path.exists() else b""):
        files.replace(path, os.urandom(5).hex().encode())
    return path.read_text(encoding="ascii")


def parse_rows(lines: Iterable[str | bytes]) -> Iterator[Row]:
    """Yield the object on each line. A torn or foreign line is passed over."""
    for line in lines:
        with suppress(ValueError):
            if isinstance(row := json.loads(line), dict):
                yield row


def read_rows(path: "str | Path") -> Iterator[Row]:
    """Yield the rows of a JSONL file, if there is one."""
    with suppress(FileNotFoundError, NotADirectoryError), open(path, "rb") as file:
        yield from parse_rows(file)


def read_records(root: Path, kind: str) -> list[Row]:
    """Return every writer's rows, oldest first."""
    paths = sorted(path for _, path in files.walk(root / "records" / kind, ".jsonl"))
    return sorted((row for path in paths for row in read_rows(path)), key=lambda row: str(row.get("time")))
