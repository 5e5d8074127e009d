"""Logs of typed events, as tracegc keeps them: a list, JSONL, or an object with `events`."""

from collections.abc import Iterable, Iterator
from typing import Any

from wikitrace.importing.readers.drafts import Draft, as_text, dig, each, stamped
from wikitrace.importing.readers.source import Source

_TYPES = (
    *("set_var", "tool_call", "tool_result", "abandon", "decision", "requirement", "constraint"),
    *("text_chunk", "verification", "file_read", "file_edit", "command_run", "build_run", "test_run"),
    *("git_diff", "git_commit", "artifact_created", "error"),
)


def _events(records: Iterable[Any]) -> Iterator[Any]:
    for record in records:
        yield from record["events"] if isinstance(dig(record, "events"), list) else [record]


def detect(source: Source) -> bool:
    events = _events(source.head)
    return any(
        dig(e, "type") in _TYPES and "id" in e and "timestamp" in e and "role" not in e for e in events
    )


def _event(event: Draft) -> list[Draft]:
    # Ids such as `e1` recur from log to log, so the content is part of the key, and with it of the run's id.
    return stamped([{"kind": "event", "type": event["type"], "data": event}], key=as_text(event))


def read(source: Source) -> Iterator[Draft]:
    return each(_event, _events(source.records()))
