"""Typed events, in the 18 types of tracegc: the checks on each, and the rules that find the overtaken ones.

Each rule is one pass, and the latest of anything always stays.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from itertools import chain
from typing import Any

from wikitrace.compaction.view import Item, size_of
from wikitrace.errors import WikiError
from wikitrace.importing.readers.drafts import Draft
from wikitrace.model.failures import prints_failure

_Check = tuple[Callable[[Any], object], str]  # a test of a field, and what it wants


_NOT_IN_FORCE = ("PROPOSED", "ABANDONED", "FAILED", "SUPERSEDED")
_RUNS = frozenset(("command_run", "build_run", "test_run", "verification"))
_STATES = _RUNS | {"set_var", "file_read", "file_edit", "git_diff"}
_SPARE = ("tool_call", "tool_result", "file_read", "git_diff", "command_run")
_ASKED = ("requirement", "constraint")


def _one_of(*words: str | None) -> _Check:
    return words.__contains__, f"one of {', '.join(word or 'null' for word in words)}"


_ANY: _Check = (lambda value: True), "anything"
_TEXT: _Check = (lambda value: isinstance(value, str) and value), "text that is not empty"
_MAYBE: _Check = (lambda value: value is None or isinstance(value, str)), "text or null"
_WHOLE: _Check = (lambda value: type(value) is int), "a whole number"
_TEXTS: _Check = (
    (lambda value: isinstance(value, list) and all(isinstance(v, str) for v in value)),
    "a list of text",
)

TYPES: dict[str, dict[str, _Check]] = {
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
_OPTIONAL: dict[str, _Check] = {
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


def is_event(item: object) -> bool:
    """Tell whether an item is meant as a typed event. A misspelt one is, so that it gets the right error."""
    if not isinstance(item, dict) or "type" not in item:
        return False
    return str(item["type"]) in TYPES or ("timestamp" in item and "role" not in item)


def fault(event: Any) -> str:
    """Return what is wrong with an event taken by itself, or nothing."""
    if not isinstance(event, dict):
        return "it must be an object"
    kind, id, time = event.get("type"), event.get("id"), event.get("timestamp")
    if not isinstance(kind, str) or (required := TYPES.get(kind)) is None:
        return f"its `type` is {kind!r}, and must be one of {', '.join(TYPES)}"
    if not (isinstance(id, str) and id):
        return "it needs an `id`: text that is not empty"
    if type(time) is not int or time < 0:
        return "it needs a `timestamp`: a whole number, 0 or more"
    if (parent := event.get("parent_id")) is not None and not isinstance(parent, str):
        return "its `parent_id` must be text or null"
    for name, (test, wanted) in required.items():
        if name not in event or not test(event[name]):
            return f"a {kind} needs `{name}`" + ("" if wanted == "anything" else f": {wanted}")
    if len(event) > 3 + ("parent_id" in event) + len(required):  # most events have no other field
        for name, (test, wanted) in _OPTIONAL.items():
            if name in event and not test(event[name]):
                return f"its `{name}` must be {wanted}"
    return ""


class EventLog:
    """The events so far, all valid."""

    def __init__(self) -> None:
        self.items: list[Item] = []
        self.size = 1  # of the whole list as JSON
        self.numbers: dict[str, int] = {}  # by id

    def steps(self, start: int) -> list[Draft]:
        return [{"kind": "event", "type": event["type"], "data": event} for event in self.items[start:]]

    def follows(self, events: list[Any]) -> bool:
        return events[: len(self.items)] == self.items

    def extend(self, events: list[Any]) -> None:
        """Add all or none. An event's parent may come later, but only among those added with it."""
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


def has_failed(event: Item) -> bool:
    match event["type"]:
        case "tool_result":
            result = event["result"]
            if isinstance(result, str):
                return prints_failure(result)
            return isinstance(result, dict) and bool(result.get("error"))
        case "verification":
            return not event["passed"]
        case "test_run":
            return bool(event["exit_code"] or event["failed_count"])
        case "command_run" | "build_run":
            return bool(event["exit_code"])
    return bool(event["type"] == "error")


class EventRules:
    """Finds the events that can go, with the reason for each."""

    def __init__(self, events: list[Item], numbers: dict[str, int]) -> None:
        self.events, self.numbers = events, numbers
        self.reasons: dict[int, str] = {}  # why each event can go, by its number
        self.opened: list[int] = []  # events that lose their parent, to open a ring
        self.by_type: defaultdict[str, list[int]] = defaultdict(list)
        for number, event in enumerate(events):
            self.by_type[event["type"]].append(number)
        self.parents = [numbers.get(event.get("parent_id") or "", -1) for event in events]
        self.call_of = {
            result: call
            for result in self.by_type["tool_result"]
            if (call := numbers.get(events[result]["call_id"])) is not None
            and events[call]["type"] == "tool_call"
        }
        self.held = {  # never cut
            number
            for number, event in enumerate(events)
            if event.get("importance") == "critical" or event.get("retain_until")
        }
        self._cut_dead_branches()
        self._hold_what_is_named()
        self._cut_old_states()
        self._cut_repeated_calls()
        self._cut_resolved_errors()
        self._open_rings()
        self._keep_pairs_whole()

    def _cut(self, number: int, reason: str) -> None:
        if number not in self.held:
            self.reasons.setdefault(number, reason)

    def _newest_first(self, *kinds: str) -> list[int]:
        live = sorted(number for kind in kinds for number in self.by_type[kind] if number not in self.reasons)
        events = self.events
        live.sort(key=lambda number: events[number]["timestamp"])
        return live[::-1]

    def _cut_dead_branches(self) -> None:
        """Cut what was abandoned, except the new course, which follows on from the `abandon` itself."""
        if not (abandons := self.by_type["abandon"]):
            return
        followers: defaultdict[int, list[int]] = defaultdict(list)  # an event's children and results
        for follower, number in chain(enumerate(self.parents), self.call_of.items()):
            followers[number].append(follower)
        named = {self.numbers[id] for n in abandons for id in self.events[n]["ref_to"] if id in self.numbers}
        seen, waiting = set(abandons), list(named)
        while waiting:
            if (number := waiting.pop()) not in seen:
                seen.add(number)
                waiting += followers.get(number, ())
        asked = {number for kind in _ASKED for number in self.by_type[kind]} - named
        self.reasons |= dict.fromkeys(seen - asked - self.held, "abandoned")

    def _hold_what_is_named(self) -> None:
        for number, event in enumerate(self.events):
            if "ref_to" in event and number not in self.reasons and event["type"] != "verification":
                self.held.update(self.numbers[id] for id in event["ref_to"] if id in self.numbers)

    def _cut_old_states(self) -> None:
        passed: dict[Hashable, bool] = {}  # for each thing seen later, whether it ever went well
        for number in self._newest_first(*_STATES):
            event = self.events[number]
            kind, subjects = event["type"], _subjects(event)
            failed = kind in _RUNS and has_failed(event)
            if all(subject in passed for subject in subjects):
                self._cut(number, "resolved" if failed and all(map(passed.get, subjects)) else "superseded")
            if event.get("status") not in _NOT_IN_FORCE or kind in _RUNS:
                for subject in subjects:
                    passed[subject] = passed.get(subject) or not failed
                if kind == "file_edit":
                    passed["file_read", event["path"]] = True

    def _cut_repeated_calls(self) -> None:
        """Cut duplicate and resolved calls. With another result, a call may have done something else."""
        answers: set[tuple[str, str]] = set()
        succeeded: set[str] = set()
        for number in self._newest_first("tool_result"):
            if (call := self.call_of.get(number)) is None:
                continue
            event = self.events[number]
            asked = f"{self.events[call]['tool_name']} {self.events[call]['arguments']!r}"
            if (answer := (asked, repr(event["result"]))) in answers:
                reason = "duplicate"
            elif not has_failed(event):
                reason = ""
                succeeded.add(asked)
            else:
                reason = "resolved" if asked in succeeded else ""
            answers.add(answer)
            if reason:
                self._cut(number, reason)
                self._cut(call, reason)

    def _cut_resolved_errors(self) -> None:
        """Cut each error that a later check names, or whose cause was mended."""
        verified = {
            id: number
            for number in self.by_type["verification"]
            if (event := self.events[number])["passed"] and self.reasons.get(number) != "abandoned"
            for id in (*event.get("ref_to", ()), event.get("related_to"))
            if id
        }
        for number in self.by_type["error"]:
            event = self.events[number]
            cause = event.get("related_to") or ""
            mended = self.reasons.get(self.numbers.get(cause, -1)) == "resolved"
            if mended or max(verified.get(event["id"], -1), verified.get(cause, -1)) > number:
                self._cut(number, "resolved")

    def _open_rings(self) -> None:
        """Open each ring of parents, and cut its spare events."""
        inside: set[int] = set()
        for ring in _rings(self.parents):
            self.opened.append(min(ring))
            self.parents[self.opened[-1]] = -1
            inside.update(ring)
        for kind in ("text_chunk", *_SPARE) if inside else ():
            for number in filter(self.is_spare, inside.intersection(self.by_type[kind])):
                self._cut(number, "cycle")

    def is_spare(self, number: int) -> bool:
        """Tell whether the run can go on without an event: it is no request, decision, state or failure."""
        event = self.events[number]
        if event["type"] == "text_chunk":
            return event.get("importance") in ("temporary", "debug") and number not in self.held
        return event["type"] in _SPARE and number not in self.held and not has_failed(event)

    def _keep_pairs_whole(self) -> None:
        reasons = self.reasons
        answered = set(self.call_of.values())
        needed = {call for result, call in self.call_of.items() if result not in reasons}
        for call in self.by_type["tool_call"]:
            if call in needed or (call not in answered and reasons.get(call) == "cycle"):
                reasons.pop(call, None)
        for result, call in self.call_of.items():
            if call not in reasons:
                reasons.pop(result, None)


def _subjects(event: Item) -> list[Hashable]:
    """Return the things whose state an event gives."""
    match kind := event["type"]:
        case "set_var":
            return [(kind, repr(event["key"]))]
        case "file_read" | "file_edit":
            return [(kind, event["path"])]
        case "command_run":
            return [(kind, event["command"].strip())]
        case "test_run":
            return [(kind, name) for name in event["test_names"]] or [kind]
        case "git_diff":
            return [(kind, name) for name in event["files_changed"]] or [kind]
        case "verification":
            return [(kind, event["content"])]
    return [(kind, repr(event.get("command") or event.get("target")))]


def _rings(parents: list[int]) -> Iterator[list[int]]:
    """Yield each ring of parents. Every ring has a link that points forwards, so only those are followed."""
    walked: dict[int, int] = {}
    for start in [number for number, parent in enumerate(parents) if parent >= number]:
        path, number = [], start
        while number >= 0 and number not in walked:
            walked[number] = start
            path.append(number)
            number = parents[number]
        if path and walked.get(number) == start:
            yield path[path.index(number) :]
