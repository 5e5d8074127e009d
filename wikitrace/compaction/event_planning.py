"""Cutting an event log down. The result is a valid log again, whose receipts are `text_chunk` events."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby

from wikitrace.compaction.archive import Archive
from wikitrace.compaction.event_rules import Judge
from wikitrace.compaction.events import EventLog
from wikitrace.compaction.parts import Edit
from wikitrace.compaction.policy import RECENT
from wikitrace.compaction.receipts import fitting, is_receipt, lines_in, receipt, values_in, worth_keeping
from wikitrace.compaction.results import Receipt
from wikitrace.compaction.shrinking import LONG
from wikitrace.compaction.sizes import Item, size_of
from wikitrace.compaction.view import View
from wikitrace.format.steps import leaves
from wikitrace.format.text import count, one_line

_NOTE = 400  # characters of values, or of decisions given up, that a receipt holds
_LISTED = 8  # A receipt for more stretches than this names the range that they lie in.
_CONTENT = ("result", "arguments", "path", "command", "content")


@dataclass(frozen=True)
class _EventView(View):
    heirs: dict[str, str | None] = field(default_factory=dict)  # for each event that was cut, a kept ancestor

    def render(self, items: list[Item]) -> list[Item]:
        shown = super().render(items)
        for at in range(len(self.entries), len(shown)):
            if (parent := shown[at].get("parent_id")) in self.heirs:
                shown[at] = {**shown[at], "parent_id": self.heirs[parent]}
        return shown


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
    events, reasons = log.items, judge.reasons
    stretches: defaultdict[str, list[list[int]]] = defaultdict(list)
    receipts = {number: [Receipt(archive.ref(number), "old")] for number in smaller}
    for reason, group in groupby(range(len(events)), reasons.get):
        if reason:
            stretches[reason].append(numbers := list(group))
            receipts[numbers[0]] = [Receipt(ref, reason) for ref in archive.refs(numbers)]
    notes = {found[0][0]: _note(events, reason, found, archive) for reason, found in stretches.items()}
    edits: dict[int, list[Edit]] = {number: [(("result",), small)] for number, small in smaller.items()}
    heirs = _heirs(judge)
    entries: list[int | Item] = []
    for number, (event, parent) in enumerate(zip(events, judge.parents, strict=True)):
        if number in notes:
            entries.append(notes[number])
        elif number not in reasons:
            entries.append(number)
            if parent in heirs or (parent < 0 and event.get("parent_id")):
                edits.setdefault(number, []).append((("parent_id",), heirs.get(parent)))
    by_id = {events[number]["id"]: heir for number, heir in heirs.items()}
    shown = View(len(events), entries, edits).render(events)
    saved = log.size - size_of(shown) if reasons or edits else 0
    return _EventView(len(events), entries, edits, receipts, saved, by_id)


def _heirs(judge: Judge) -> dict[int, str | None]:
    heirs: dict[int, str | None] = {}
    reasons, parents = judge.reasons, judge.parents
    for number in sorted(reasons):
        path = []
        while number in reasons and number not in heirs:
            path.append(number)
            number = parents[number]
        heir = heirs[number] if number in heirs else judge.events[number]["id"] if number >= 0 else None
        for member in path:
            heirs[member] = heir
    return heirs


def _note(events: list[Item], reason: str, stretches: list[list[int]], archive: Archive) -> Item:
    """One receipt stands for all that was cut for the same reason, as each of its own would save nothing."""
    numbers = [number for stretch in stretches for number in stretch]
    listed = len(stretches) <= _LISTED
    refs = archive.refs(numbers if listed else range(numbers[0], numbers[-1] + 1))
    what = count(len(numbers), f"{reason} event") + ("" if listed else ", among these")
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
