"""Message lists of OpenAI (chat and Responses) and Anthropic: bare, or inside a request or a log row."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from wikitrace.importing.readers import chat
from wikitrace.importing.readers.drafts import Draft, dig, each, kept, rewarded, stamped, usage_of
from wikitrace.importing.readers.source import Source


def _list_in(record: Any) -> list[Any] | None:
    """Return the messages of a record that is a whole conversation."""
    if isinstance(record, dict) and "role" not in record:
        record = record.get("messages", record.get("input") if "type" not in record else None)
    return record if isinstance(record, list) else None


def first_messages(source: Source) -> Iterator[Draft]:
    for record in source.head:
        yield from (message for message in _list_in(record) or [record] if isinstance(message, dict))


def timed(message: Draft) -> list[Draft]:
    usage = usage_of(message.get("usage"), message.get("cost"))
    return stamped(chat.message(message), message.get("timestamp"), usage)


def conversations(source: Source, read: Callable[[Draft], Iterable[Draft]]) -> Iterator[Draft]:
    """Yield the drafts of a run for each record that holds a list, and each stretch of bare messages."""
    loose = False
    for record in source.records():
        messages = _list_in(record)
        if messages is None:
            if not loose:
                yield {"kind": "run"}
            loose = True
            yield from kept(read, record)
            continue
        loose = False
        about = record if isinstance(record, dict) else {}
        named = {name: about.get(name) for name in ("model", "task_id", "suite")}
        yield {"kind": "run", "session": about.get("session_id"), **named}
        yield from chat.blocks("system", about.get("system") or about.get("instructions"))
        yield from each(read, messages)
        if reply := dig(about, "response", "choices", 0, "message") or dig(about, "choices", 0, "message"):
            yield from kept(read, reply)
        yield from stamped([], usage=usage_of(about.get("usage")))
        yield from rewarded(about.get("reward"))


def _is_anthropic(message: Draft) -> bool:
    content = message.get("content")
    kinds = ("tool_use", "tool_result", "thinking", "image")
    return isinstance(content, list) and any(dig(block, "type") in kinds for block in content)


def _is_message(message: Draft) -> bool:
    spoken = "role" in message and ("content" in message or "tool_calls" in message)
    return spoken or "call_id" in message


@dataclass(frozen=True)
class _Dialect:
    """The two are read alike, since real lists mix them. They differ in name."""

    mark: Callable[[Draft], bool]

    def detect(self, source: Source) -> bool:
        return any(_is_message(message) and self.mark(message) for message in first_messages(source))

    def read(self, source: Source) -> Iterator[Draft]:
        return conversations(source, timed)


anthropic = _Dialect(_is_anthropic)
openai = _Dialect(_is_message)
