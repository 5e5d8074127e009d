"""Cuts an event log down. The result is a valid log again, whose receipts are `text_chunk` events."""

from collections import defaultdict
from dataclasses import dataclass

from wikitrace.compaction.cuts import LONG, RECENT
from wikitrace.compaction.events import EventLog, EventRules
from wikitrace.compaction.receipts import Archive, is_receipt, lines_in, receipt, values_in, worth_keeping
from wikitrace.compaction.view import Item, Receipt, View, size_of
from wikitrace.format.steps import leaves
from wikitrace.format.text import count, fitting, one_line

_NOTE = 400  # characters of values, or of decisions given up, that a receipt holds
_PER_RECEIPT = 200  # events to a listed receipt
_LONGEST_REF = 80  # In place of a longer one stands the range that its steps lie in.
_CONTENT = ("result", "arguments", "path", "command", "content")


class _KeptAncestors:
    """Finds the nearest ancestor that was kept, to stand in for a parent that was cut."""

    def __init__(self, rules: EventRules) -> None:
        self._rules, self._cut = rules, set(rules.reasons)
        self._found: dict[int, str | None] = {-1: None}

    def of(self, number: int) -> str | None:
        found, path = self._found, []
        while number in self._cut and number not in found:
            path.append(number)
            number = self._rules.parents[number]
        ancestor = found[number] if number in found else self._rules.events[number]["id"]
        for member in path:
            found[member] = ancestor
        return ancestor

    def reparented(self, event: Item) -> Item:
        parent = self._rules.numbers.get(event.get("parent_id") or "")
        return (
            {**event, "parent_id": self.of(parent)} if parent in self._cut and parent is not None else event
        )


@dataclass(frozen=True, kw_only=True)
class _EventView(View):
    kept: list[Item]
    ancestors: _KeptAncestors

    def render(self, items: list[Item]) -> list[Item]:
        return [*self.kept, *map(self.ancestors.reparented, items[self.covers :])]


def cut_events(log: EventLog, archive: Archive, target: int | None) -> View:
    """Return a view without what is overtaken, then old results, then spare events, down to `target`."""
    rules = EventRules(log.items, log.numbers)
    smaller: dict[int, str] = {}
    view = _view(log, rules, archive, smaller)
    results = [number for number in rules.by_type["tool_result"] if number not in rules.reasons]
    newest = set(results[-RECENT:])
    excess = log.size - view.saved - (target or 0)
    for number in results[:-RECENT]:
        if excess > 0 and (small := _small_result(rules, number, archive)):
            smaller[number] = small
            excess -= size_of(log.items[number]["result"]) - size_of(small)
    if target is not None and excess > 0:
        _drop_oldest(rules, smaller, newest, excess + 2 * _NOTE)
    elif not smaller:
        return view
    return max(view, _view(log, rules, archive, smaller), key=lambda made: made.saved)


def _small_result(rules: EventRules, number: int, archive: Archive) -> str:
    result = rules.events[number]["result"]
    text = result if isinstance(result, str) else "\n".join(leaves(result))
    if len(text) <= LONG or is_receipt(text) or not rules.is_spare(number):
        return ""
    small = receipt(lines_in(text), archive.ref(number), worth_keeping(text, set()))
    return small if len(small) < len(text) else ""


def _drop_oldest(rules: EventRules, smaller: dict[int, str], newest: set[int], excess: int) -> None:
    results = defaultdict(list)
    for result, call in rules.call_of.items():
        results[call].append(result)
    for number, event in enumerate(rules.events):
        if excess <= 0:
            return
        waits = event["type"] == "tool_call" and number not in results
        if number in rules.reasons or number in rules.call_of or waits:
            continue
        group = [number, *results.get(number, ())]
        if all(rules.is_spare(member) and member not in newest for member in group):
            for member in group:
                rules.reasons[member] = "old"
                small = {"result": smaller.pop(member)} if member in smaller else {}
                excess -= size_of(rules.events[member] | small)


def _view(log: EventLog, rules: EventRules, archive: Archive, smaller: dict[int, str]) -> View:
    reasons, ancestors = rules.reasons, _KeptAncestors(rules)
    cut: defaultdict[str, list[int]] = defaultdict(list)
    for number in sorted(reasons):
        cut[reasons[number]].append(number)
    receipts = {number: [Receipt(archive.ref(number), "old")] for number in smaller}
    events = log.items.copy()
    for number, small in smaller.items():
        events[number] = {**events[number], "result": small}
    notes = {}
    for reason, numbers in cut.items():
        for start in range(0, len(numbers), _PER_RECEIPT):
            refs = archive.refs(numbers[start : start + _PER_RECEIPT])
            receipts[numbers[start]] = [Receipt(ref, reason) for ref in refs]
        notes[numbers[0]] = _receipt_event(log.items, reason, numbers, archive)
    for number in rules.opened:
        events[number] = {**events[number], "parent_id": None}
    shown = []
    for number, parent in enumerate(rules.parents):
        if number not in reasons:
            event = events[number]
            shown.append({**event, "parent_id": ancestors.of(parent)} if parent in reasons else event)
        elif number in notes:
            shown.append(notes[number])
    saved = log.size - size_of(shown) if reasons or smaller or rules.opened else 0
    return _EventView(len(events), receipts=receipts, saved=saved, kept=shown, ancestors=ancestors)


def _receipt_event(events: list[Item], reason: str, numbers: list[int], archive: Archive) -> Item:
    """Return one receipt for all that was cut for a reason, as one for each would save nothing."""
    what, refs = count(len(numbers), f"{reason} event"), archive.refs(numbers[:_PER_RECEIPT])
    if len(numbers) > _PER_RECEIPT or len("".join(refs)) > _LONGEST_REF:
        first_ref, last_ref = archive.ref(numbers[0]), archive.ref(numbers[-1])
        run, _, line = last_ref.partition(":")
        refs = [f"{first_ref}-{line}" if first_ref.startswith(run) else f"{first_ref} to {last_ref}"]
        what += ", among these"
    latest_first = (events[number] for number in reversed(numbers))
    values: list[str] = []
    excerpt = ""
    if reason == "abandoned":
        said = (
            e.get("content") or e.get("reason") for e in latest_first if e["type"] in ("decision", "abandon")
        )
        lines = fitting((f"Given up: {one_line(str(text), 160)}" for text in said if text), 4 * _NOTE)
        excerpt = "\n".join(reversed(lines))
    elif reason in ("old", "cycle"):
        texts = ("\n".join(leaves([event.get(name) for name in _CONTENT])) for event in latest_first)
        values = list(dict.fromkeys(fitting((value for text in texts for value in values_in(text)), _NOTE)))
    content = receipt(what, ", ".join(refs), values, excerpt)
    first = events[numbers[0]]
    id = f"receipt-{archive.ref(numbers[0])}"
    return {"id": id, "type": "text_chunk", "timestamp": first["timestamp"], "content": content}
