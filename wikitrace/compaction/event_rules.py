"""Which events later ones have overtaken. Each rule is one pass, and the latest of anything always stays."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from operator import itemgetter

from wikitrace.compaction.sizes import Item
from wikitrace.model.failures import prints_failure

Reasons = dict[int, str]  # by event number

_NOT_IN_FORCE = ("PROPOSED", "ABANDONED", "FAILED", "SUPERSEDED")
_RUNS = frozenset(("command_run", "build_run", "test_run", "verification"))
_STATES = _RUNS | {"set_var", "file_read", "file_edit", "git_diff"}
_SPARE = ("tool_call", "tool_result", "file_read", "git_diff", "command_run")
_ASKED = ("requirement", "constraint")


def has_failed(event: Item) -> bool:
    match event["type"]:
        case "tool_result":
            result = event["result"]
            return prints_failure(result) if isinstance(result, str) else _has_error(result)
        case "verification":
            return not event["passed"]
        case "test_run":
            return bool(event["exit_code"] or event["failed_count"])
        case "command_run" | "build_run":
            return bool(event["exit_code"])
    return bool(event["type"] == "error")


def _has_error(result: object) -> bool:
    return isinstance(result, dict) and bool(result.get("error"))


class Judge:
    def __init__(self, events: list[Item], numbers: dict[str, int]) -> None:
        self.events, self.numbers = events, numbers
        self.reasons: Reasons = {}
        self.opened: list[int] = []  # events that lose their parent, to open a ring
        self.by_type: defaultdict[str, list[int]] = defaultdict(list)
        for number, kind in enumerate(map(itemgetter("type"), events)):
            self.by_type[kind].append(number)
        self.parents = [numbers.get(event.get("parent_id") or "", -1) for event in events]
        self.call_of = {
            result: call
            for result in self.by_type["tool_result"]
            if (call := numbers.get(events[result]["call_id"])) is not None
            and events[call]["type"] == "tool_call"
        }
        self.held = {
            number
            for number, event in enumerate(events)
            if "importance" in event or "retain_until" in event
            if event.get("importance") == "critical" or event.get("retain_until")
        }
        self._dead_branches()
        self._hold_what_is_named()
        self._states()
        self._calls()
        self._errors()
        self._cycles()
        self._keep_pairs_whole()

    def _cut(self, number: int, reason: str) -> None:
        if number not in self.held:
            self.reasons.setdefault(number, reason)

    def _newest_first(self, *kinds: str) -> list[int]:
        live = sorted(number for kind in kinds for number in self.by_type[kind] if number not in self.reasons)
        events = self.events
        live.sort(key=lambda number: events[number]["timestamp"])
        return live[::-1]

    def _dead_branches(self) -> None:
        """What follows on from the `abandon` itself is the new course, though it descends from the old."""
        if not (abandons := self.by_type["abandon"]):
            return
        # Each event's children as a linked list, which spares a long log a list for every event.
        latest, elder = [-1] * (len(self.parents) + 1), []
        for child, parent in enumerate(self.parents):
            elder.append(latest[parent])
            latest[parent] = child
        results: defaultdict[int, list[int]] = defaultdict(list)
        for result, call in self.call_of.items():
            results[call].append(result)
        named = {self.numbers[id] for n in abandons for id in self.events[n]["ref_to"] if id in self.numbers}
        seen, waiting = set(abandons), list(named)
        while waiting:
            if (number := waiting.pop()) not in seen:
                seen.add(number)
                waiting += results.get(number, ())
                child = latest[number]
                while child >= 0:
                    waiting.append(child)
                    child = elder[child]
        asked = {number for kind in _ASKED for number in self.by_type[kind]} - named
        self.reasons |= dict.fromkeys(seen - asked - self.held, "abandoned")

    def _hold_what_is_named(self) -> None:
        for number, event in enumerate(self.events):
            if "ref_to" in event and number not in self.reasons and event["type"] != "verification":
                self.held.update(self.numbers[id] for id in event["ref_to"] if id in self.numbers)

    def _states(self) -> None:
        passed: dict[Hashable, bool] = {}  # for each thing seen later, whether it ever went well
        for number in self._newest_first(*_STATES):
            event = self.events[number]
            kind, subjects = event["type"], _subjects(event)
            failed = kind in _RUNS and has_failed(event)
            if all(map(passed.__contains__, subjects)):
                self._cut(number, "resolved" if failed and all(map(passed.get, subjects)) else "superseded")
            if event.get("status") not in _NOT_IN_FORCE or kind in _RUNS:
                for subject in subjects:
                    passed[subject] = passed.get(subject) or not failed
                if kind == "file_edit":
                    passed["file_read", event["path"]] = True

    def _calls(self) -> None:
        """The same call with another result may have done something else, so both stay."""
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

    def _errors(self) -> None:
        """An error is resolved only by something that names it, or that mends what it names."""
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

    def _cycles(self) -> None:
        """A ring of parents is opened. What only passed the time in it goes."""
        inside: set[int] = set()
        for ring in _rings(self.parents):
            self.opened.append(min(ring))
            self.parents[self.opened[-1]] = -1
            inside.update(ring)
        for kind in ("text_chunk", *_SPARE) if inside else ():
            for number in filter(self.is_spare, inside.intersection(self.by_type[kind])):
                self._cut(number, "cycle")

    def is_spare(self, number: int) -> bool:
        """Whether the run can go on without it: it is no request, decision, state or failure."""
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
    """What an event gives the state of."""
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
    """Every ring has a link that does not point backwards, so only those are followed."""
    walked: dict[int, int] = {}
    for start in [number for number, parent in enumerate(parents) if parent >= number]:
        path, number = [], start
        while number >= 0 and number not in walked:
            walked[number] = start
            path.append(number)
            number = parents[number]
        if path and walked.get(number) == start:
            yield path[path.index(number) :]
