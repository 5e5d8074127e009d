"""This machine's event log. It is untracked and needs no lock, and failing to write it is no error."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from wikitrace.format.steps import dump_line
from wikitrace.store.records import Row, now, read_rows

LOG = ".local/events.jsonl"
_OLDER = ".local/events.old.jsonl"
_LARGEST = 20_000_000


def log_event(root: Path, event: str, **fields: Any) -> None:
    with suppress(OSError):
        (root / ".local").mkdir(mode=0o700, exist_ok=True)
        with open(root / LOG, "ab", buffering=0) as file:
            file.write(dump_line({"time": now(), "event": event, **fields}))
            full = file.tell() > _LARGEST
        if full:
            (root / LOG).replace(root / _OLDER)


def read_events(root: Path) -> list[Row]:
    return [*read_rows(root / _OLDER), *read_rows(root / LOG)]
