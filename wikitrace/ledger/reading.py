"""A run's decisions, from its typed events and from what its user and its agent said."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from wikitrace.format.steps import Step
from wikitrace.format.text import inert, one_line
from wikitrace.ledger.decision import DECIDED, REQUIRED, RULED_OUT, Decision
from wikitrace.ledger.statements import statements
from wikitrace.ledger.superseding import supersede

_EVENTS = {
    "decision": DECIDED,
    "requirement": REQUIRED,
    "constraint": REQUIRED,
    "abandon": RULED_OUT,
    "set_var": DECIDED,
}
_LONGEST = 600


def from_steps(numbered: Iterable[tuple[int, Step]], run: str = "") -> list[Decision]:
    """Oldest first. What is said again is entered once, at its last step. `run` is the short id, for refs."""
    found: dict[tuple[str, str], Decision] = {}
    events = _Events()
    for number, step in numbered:
        for kind, text, reason, by in _said(step) if step["kind"] != "event" else events.said(step):
            name = f"{run}:{number}" if run else f"step {number}"
            earlier = found.pop((kind, text.lower()), None)
            reason = reason or (earlier.reason if earlier else "")
            entry = found[kind, text.lower()] = Decision(
                kind, inert(text), inert(reason), by, number, run, name
            )
            if by == "event":
                events.link(step, entry)
    decisions = list(found.values())
    supersede(decisions)
    return decisions


def _said(step: Step) -> Iterator[tuple[str, str, str, str]]:
    text = step.get("said") if step["kind"] == "result" else step.get("text")
    if step["kind"] in ("user", "assistant", "result") and isinstance(text, str):
        by = "agent" if step["kind"] == "assistant" else "user"
        yield from ((*statement, by) for statement in statements(text, by_user=by == "user"))


class _Events:
    """Events name what they replace: by its id, or by setting the same key."""

    def __init__(self) -> None:
        self._named: dict[str, Decision] = {}

    def said(self, step: Step) -> Iterator[tuple[str, str, str, str]]:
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
            yield (
                kind,
                one_line(str(text), _LONGEST),
                one_line(str(reason), _LONGEST) * (reason != text),
                "event",
            )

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
