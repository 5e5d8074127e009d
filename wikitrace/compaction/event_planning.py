"""Cutting an event log down. The result is a valid log again, whose receipts are `text_chunk` events."""

from collections import defaultdict
from dataclasses import dataclass

from wikitrace.compaction.archive import Archive
from wikitrace.compaction.event_rules import Judge
from wikitrace.compaction.events import EventLog
from wikitrace.compaction.policy import RECENT
from wikitrace.compaction.receipts import is_receipt, lines_in, receipt, values_in, worth_keeping
from wikitrace.compaction.results import Receipt
from wikitrace.compaction.shrinking import LONG
from wikitrace.compaction.sizes import Item, size_of
from wikitrace.compaction.view import View
from wikitrace.format.steps import leaves
from wikitrace.format.text import count, fitting, one_line

_NOTE = 400  # characters of values, or of decisions given up, that a receipt holds
_PAGE = 200  # events to a listed receipt
_LONGEST_REF = 80  # In place of a longer one stands the range that its steps lie in.
_CONTENT = ("result", "arguments", "path", "command", "content")


class _Heirs:
    """The nearest ancestor that was kept stands in for a parent that was cut."""

    def __init__(self, judge: Judge) -> None:
        self._judge, self._cut = judge, set(judge.reasons)
        self._found: dict[int, str | None] = {-1: None}

    def of(self, number: int) -> str | None:
        found, path = self._found, []
        while number in self._cut and number not in found:
            path.append(number)
            number = self._judge.parents[number]
        heir = found[number] if number in found else self._judge.events[number]["id"]
        for member in path:
            found[member] = heir
        return heir

    def mended(self, event: Item) -> Item:
        parent = self._judge.numbers.get(event.get("parent_id") or "")
        return (
            {**event, "parent_id": self.of(parent)} if parent in self._cut and parent is not None else event
        )


@dataclass(frozen=True, kw_only=True)
class _EventView(View):
    shown: list[Item]
    heirs: _Heirs

    def render(self, items: list[Item]) -> list[Item]:
        return [*self.shown, *map(self.heirs.mended, items[self.covers :])]


def plan(log: EventLog, archive: Archive, target: int | None) -> View:
    judge = Judge(log.items, log.numbers)
    smaller: dict[int, str] = {}
    view = _view(log, judge, archive, smaller)
    results = [number for number in judge.by_type["tool_result"] if number not in judge.reasons]
    newest = set(results[-RECENT:])
    excess = log.size - view.saved - (target or 0)
    for number in results[:-RECENT]:
        if excess > 0 and (small := _small(judge, number, archive)):
            smaller[number] = small
            excess -= size_of(log.items[number]["result"]) - size_of(small)
    if target is not None and excess > 0:
        _drop_oldest(judge, smaller, newest, excess + 2 * _NOTE)
    elif not smaller:
        return view
    return max(view, _view(log, judge, archive, smaller), key=lambda made: made.saved)


def _small(judge: Judge, number: int, archive: Archive) -> str:
    result = judge.events[number]["result"]
    text = result if isinstance(result, str) else "\n".join(leaves(result))
    if len(text) <= LONG or is_receipt(text) or not judge.is_spare(number):
        return ""
    small = receipt(lines_in(text), archive.ref(number), worth_keeping(text, set()))
    return small if len(small) < len(text) else ""


def _drop_oldest(judge: Judge, smaller: dict[int, str], newest: set[int], excess: int) -> None:
    results = defaultdict(list)
    for result, call in judge.call_of.items():
        results[call].append(result)
    for number, event in enumerate(judge.events):
        if excess <= 0:
            return
        waits = event["type"] == "tool_call" and number not in results
        if number in judge.reasons or number in judge.call_of or waits:
            continue
        group = [number, *results.get(number, ())]
        if all(judge.is_spare(member) and member not in newest for member in group):
            for member in group:
                judge.reasons[member] = "old"
                small = {"result": smaller.pop(member)} if member in smaller else {}
                excess -= size_of(judge.events[member] | small)


def _view(log: EventLog, judge: Judge, archive: Archive, smaller: dict[int, str]) -> View:
    reasons, heirs = judge.reasons, _Heirs(judge)
    cut: defaultdict[str, list[int]] = defaultdict(list)
    for number in sorted(reasons):
        cut[reasons[number]].append(number)
    receipts = {number: [Receipt(archive.ref(number), "old")] for number in smaller}
    events = log.items.copy()
    for number, small in smaller.items():
        events[number] = {**events[number], "result": small}
    notes = {}
    for reason, numbers in cut.items():
        for start in range(0, len(numbers), _PAGE):
            refs = archive.refs(numbers[start : start + _PAGE])
            receipts[numbers[start]] = [Receipt(ref, reason) for ref in refs]
        notes[numbers[0]] = _note(log.items, reason, numbers, archive)
    for number in judge.opened:
        events[number] = {**events[number], "parent_id": None}
    shown = []
    for number, parent in enumerate(judge.parents):
        if number not in reasons:
            event = events[number]
            shown.append({**event, "parent_id": heirs.of(parent)} if parent in reasons else event)
        elif number in notes:
            shown.append(notes[number])
    saved = log.size - size_of(shown) if reasons or smaller or judge.opened else 0
    return _EventView(len(events), receipts=receipts, saved=saved, shown=shown, heirs=heirs)


def _note(events: list[Item], reason: str, numbers: list[int], archive: Archive) -> Item:
    """One receipt stands for all that was cut for the same reason, as each of its own would save nothing."""
    what, refs = count(len(numbers), f"{reason} event"), archive.refs(numbers[:_PAGE])
    if len(numbers) > _PAGE or len("".join(refs)) > _LONGEST_REF:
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
