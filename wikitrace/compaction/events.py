"""Typed events, in the 18 types of tracegc, checked as they are added."""

from collections.abc import Callable
from typing import Any

from wikitrace.compaction.sizes import Item, size_of
from wikitrace.errors import WikiError
from wikitrace.importing.readers.drafts import Draft

Rule = tuple[Callable[[Any], object], str]  # a test of a field, and what it wants


def _one_of(*words: str | None) -> Rule:
    return words.__contains__, f"one of {', '.join(word or 'null' for word in words)}"


_ANY: Rule = (lambda value: True), "anything"
_TEXT: Rule = (lambda value: isinstance(value, str) and value), "text that is not empty"
_MAYBE: Rule = (lambda value: value is None or isinstance(value, str)), "text or null"
_WHOLE: Rule = (lambda value: type(value) is int), "a whole number"
_TEXTS: Rule = (
    (lambda value: isinstance(value, list) and all(isinstance(v, str) for v in value)),
    "a list of text",
)

TYPES: dict[str, dict[str, Rule]] = {
    "set_var": {"key": _ANY, "value": _ANY},
    "tool_call": {"tool_name": _ANY, "arguments": _ANY},
    "tool_result": {"call_id": _MAYBE, "result": _ANY},
    "abandon": {"ref_to": _TEXTS},
    "decision": {"content": _MAYBE},
    "requirement": {"content": _TEXT},
    "constraint": {"content": _TEXT},
    "text_chunk": {"content": _TEXT},
    "verification": {"content": _TEXT, "passed": (lambda value: type(value) is bool, "true or false")},
    "file_read": {"path": _TEXT},
    "file_edit": {"path": _TEXT, "diff_hash": _TEXT},
    "command_run": {"command": _TEXT, "exit_code": _WHOLE},
    "build_run": {"exit_code": _WHOLE},
    "test_run": {"test_names": _TEXTS, "exit_code": _WHOLE, "passed_count": _WHOLE, "failed_count": _WHOLE},
    "git_diff": {"diff_hash": _TEXT, "files_changed": _TEXTS},
    "git_commit": {"commit_hash": _TEXT, "message": _TEXT},
    "artifact_created": {"artifact_type": _TEXT, "path": _TEXT},
    "error": {"message": _TEXT},
}
_OPTIONAL: dict[str, Rule] = {
    "content": _MAYBE,
    "related_to": _MAYBE,
    "source_text": _MAYBE,
    "ref_to": _TEXTS,
    "tags": _TEXTS,
    "importance": _one_of("critical", "task", "session", "temporary", "debug"),
    "retain_until": _one_of("task_end", "session_end", None),
    "status": _one_of("PROPOSED", "ACTIVE", "CONFIRMED", "ABANDONED", "FAILED", "SUPERSEDED"),
    "confidence": (lambda value: isinstance(value, int | float) and 0 <= value <= 1, "a number from 0 to 1"),
    "provenance": (lambda value: isinstance(value, dict), "an object"),
}
_REQUIRED = {kind: [(name, *rule) for name, rule in fields.items()] for kind, fields in TYPES.items()}


def is_event(item: object) -> bool:
    """A misspelt event counts, so that it gets the right error."""
    if not isinstance(item, dict) or "type" not in item:
        return False
    return str(item["type"]) in TYPES or ("timestamp" in item and "role" not in item)


def fault(event: Any) -> str:
    """What is wrong with an event, whatever the others."""
    if not isinstance(event, dict):
        return "it must be an object"
    kind, id, time = event.get("type"), event.get("id"), event.get("timestamp")
    if not isinstance(kind, str) or (required := _REQUIRED.get(kind)) is None:
        return f"its `type` is {kind!r}, and must be one of {', '.join(TYPES)}"
    if not (isinstance(id, str) and id):
        return "it needs an `id`: text that is not empty"
    if type(time) is not int or time < 0:
        return "it needs a `timestamp`: a whole number, 0 or more"
    if (parent := event.get("parent_id")) is not None and not isinstance(parent, str):
        return "its `parent_id` must be text or null"
    for name, test, wanted in required:
        if name not in event or not test(event[name]):
            return f"a {kind} needs `{name}`" + ("" if wanted == "anything" else f": {wanted}")
    if len(event) > 3 + ("parent_id" in event) + len(required):
        for name, (test, wanted) in _OPTIONAL.items():
            if name in event and not test(event[name]):
                return f"its `{name}` must be {wanted}"
    return ""


class EventLog:
    def __init__(self) -> None:
        self.items: list[Item] = []
        self.size = 1  # of the whole list as JSON
        self.numbers: dict[str, int] = {}  # by id

    def steps(self, start: int) -> list[Draft]:
        return [{"kind": "event", "type": event["type"], "data": event} for event in self.items[start:]]

    def follows(self, events: list[Any]) -> bool:
        return events[: len(self.items)] == self.items

    def extend(self, events: list[Any]) -> None:
        """All or none. An event's parent may come later, but only among those added with it."""
        known = self.numbers
        new: dict[str, int] = {}
        early = []
        for number, event in enumerate(events, len(self.items)):
            if problem := fault(event):
                raise _refusal(number, event, problem)
            if new.setdefault(event["id"], number) != number or event["id"] in known:
                raise _refusal(number, event, "an earlier event has the same `id`")
            if (parent := event.get("parent_id")) and parent not in new and parent not in known:
                early.append((number, event))
        for number, event in early:
            if (parent := event["parent_id"]) not in new:
                raise _refusal(number, event, f"its parent {parent!r} is not in the log, and must come first")
        self.size += size_of(events) - 1 if events else 0
        self.items += map(dict.copy, events)
        known.update(new)


def _refusal(number: int, event: Any, problem: str) -> WikiError:
    id = f" ({event['id']})" if isinstance(event, dict) and event.get("id") else ""
    return WikiError(f"Event {number + 1}{id} was refused: {problem}.")
