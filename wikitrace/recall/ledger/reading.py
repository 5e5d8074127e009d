"""A run's decisions, from its typed events and from what its user and its agent said."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from wikitrace.format.steps import Step
from wikitrace.format.text import one_line, strip_controls
from wikitrace.model.passages import AGENT, PERSON, PLAN, PROGRAM, passages_at
from wikitrace.recall.ledger.decision import DECIDED, REQUIRED, RULED_OUT, Decision
from wikitrace.recall.ledger.statements import Statement, statements
from wikitrace.recall.ledger.superseding import supersede

_EVENTS = {
    "decision": DECIDED,
    "requirement": REQUIRED,
    "constraint": REQUIRED,
    "abandon": RULED_OUT,
    "set_var": DECIDED,
}
_BY = {PERSON: "user", AGENT: "agent", PLAN: "agent", PROGRAM: "program"}
_LONGEST = 600


def from_steps(numbered: Iterable[tuple[int, Step]], run: str = "") -> list[Decision]:
    """Return the decisions in these steps, oldest first. What is said again is entered at its last step.

    `run` is the short id, for refs.
    """
    steps = defaultdict(lambda: Step(kind="event"), numbered)  # a fold may hold a result without its call
    refused = {str(step.get("call")) for step in steps.values() if step.get("refused")}
    found: dict[tuple[str, str], Decision] = {}
    events = _Events()
    for number, step in list(steps.items()):
        if step["kind"] == "call" and str(number) in refused:  # a plan that was turned down
            continue
        for by, said in events.said(step) if step["kind"] == "event" else _said(steps, number):
            key = said.kind, said.text.lower()
            earlier = found.pop(key, None)
            reason = said.reason or (earlier.reason if earlier else "")
            name = f"{run}:{number}" if run else f"step {number}"
            lasts = said.lasts or bool(earlier and earlier.lasts)
            entry = Decision(
                said.kind,
                strip_controls(said.text),
                strip_controls(reason),
                by,
                number,
                run,
                name,
                lasts=lasts,
            )
            found[key] = entry
            if by == "event":
                events.link(step, entry)
    decisions = list(found.values())
    supersede(decisions)
    return decisions


def _said(steps: Mapping[int, Step], number: int) -> Iterator[tuple[str, Statement]]:
    goes_on = steps[number + 1]["kind"] == "call"
    for passage in passages_at(steps, number):
        yield from ((_BY[passage.speaker], said) for said in statements(passage, mid_work=goes_on))


class _Events:
    """Events name what they replace: by its id, or by setting the same key."""

    def __init__(self) -> None:
        self._named: dict[str, Decision] = {}

    def said(self, step: Step) -> Iterator[tuple[str, Statement]]:
        data = _data(step)
        name, status = str(step.get("type") or data.get("type")), str(data.get("status")).lower()
        if name not in _EVENTS or status == "proposed":
            return
        text = data.get("content") or data.get("text") or step.get("text") or ""
        if name == "set_var" and "key" in data:
            text = f"{data['key']} = {json.dumps(data.get('value'), ensure_ascii=False, default=str)}"
        elif name == "abandon":
            text = text or "; ".join(entry.text for entry in self._replaced(data)) or data.get("reason") or ""
        reason = data.get("reason") or data.get("rationale") or ""
        kind = RULED_OUT if status in ("abandoned", "failed", "superseded") else _EVENTS[name]
        if text:
            reason = "" if reason == text else one_line(str(reason), _LONGEST)
            yield "event", Statement(kind, one_line(str(text), _LONGEST), reason, lasts=True)

    def link(self, step: Step, entry: Decision) -> None:
        data = _data(step)
        for earlier in self._replaced(data, abandons=(step.get("type") or data.get("type")) == "abandon"):
            earlier.superseded_by = earlier.superseded_by or entry.id
        self._named |= {f"{field} {data[field]}": entry for field in ("id", "key") if field in data}

    def _replaced(self, data: dict[str, Any], abandons: bool = True) -> list[Decision]:
        given = (data.get("supersedes"), data.get("ref_to") if abandons else None)
        ids = [
            f"id {one}" for value in given if value for one in (value if isinstance(value, list) else [value])
        ]
        names = ids + ([f"key {data['key']}"] if "key" in data else [])
        return [self._named[name] for name in names if name in self._named]


def _data(step: Step) -> dict[str, Any]:
    data = step.get("data")
    return data if isinstance(data, dict) else {}
