"""Where a run parts from one of the same task that ended otherwise, field by field."""

import json
import re
from typing import Any, NamedTuple

from wikitrace.format.steps import text_of
from wikitrace.format.text import one_line
from wikitrace.store import Run

_LOOKS = re.compile(r"(?i)(?:get|list|search|find|read|look|calculate|think|glob|grep|view|fetch)(?![a-z])")


class _Call(NamedTuple):
    step: int
    tool: str
    fields: dict[str, str]


def contrast(run: Run, other: Run, outcome: str) -> list[str]:
    ours, theirs = _calls(run), _calls(other)
    writes, their_writes = (
        [call for call in calls if not _LOOKS.match(call.tool)] for calls in (ours, theirs)
    )
    lines = _differences(run, other, writes, their_writes) or ["The same writes, with the same arguments."]
    known = [(call.tool, call.fields) for call in ours]
    looks = [call for call in theirs if call not in their_writes and call.tool != "think"]
    if extra := [f"{_brief(other, call, 70)} ({call.step})" for call in looks if call[1:] not in known]:
        lines.append(f"Only there, lookups: {'; '.join(extra[:4])}" + (" …" if extra[4:] else ""))
    replies = [number for number, step in other.numbered() if step["kind"] == "assistant"]
    for number in replies[-2:] if not their_writes or lines[0].startswith("The same") else ():
        lines.append(f"There, {other.key.ref([number])} assistant: {one_line(text_of(other[number]), 360)}")
    return [f"Run {other.key.short} ({outcome}):", *(f"- {line}" for line in lines)]


def _calls(run: Run) -> list[_Call]:
    """Those that took effect."""
    failed = {step.get("call") for _, step in run.numbered() if step.get("error")}
    calls = ((number, step) for number, step in run.numbered() if step["kind"] == "call")
    return [_Call(n, step.get("tool", ""), _flat(step.get("input"))) for n, step in calls if n not in failed]


def _flat(value: Any, path: str = "") -> dict[str, str]:
    if isinstance(value, dict):
        pairs = [(f"{path}.{name}".lstrip("."), item) for name, item in value.items()]
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        pairs = [(f"{path}[{index}]", item) for index, item in enumerate(value)]
    else:
        return {path: one_line(json.dumps(value, ensure_ascii=False), 120)}
    return {name: leaf for inner, item in pairs for name, leaf in _flat(item, inner).items()}


def _differences(run: Run, other: Run, ours: list[_Call], theirs: list[_Call]) -> list[str]:
    """Calls of one tool are paired off, the most alike first."""
    pairs = [(one, two) for one in ours[:60] for two in theirs[:60] if one.tool == two.tool]
    ours, theirs, lines = list(ours), list(theirs), []
    for one, two in sorted(pairs, key=lambda pair: len(_changed(*pair))):
        if one in ours and two in theirs:
            ours.remove(one)
            theirs.remove(two)
            if changed := _changed(one, two):
                lines.append(
                    f"{one.tool}, step {one.step} and {other.key.ref([two.step])}: {'; '.join(changed[:8])}"
                )
    lines += [f"Only here, step {call.step}: {_brief(run, call, 120)}" for call in ours]
    return lines + [
        f"Only there, {other.key.ref([call.step])}: {_brief(other, call, 320)}" for call in theirs
    ]


def _changed(one: _Call, two: _Call) -> list[str]:
    values = ((name, one.fields.get(name), two.fields.get(name)) for name in one.fields | two.fields)
    return [f"{name} is {a or 'absent'} here, {b or 'absent'} there" for name, a, b in values if a != b]


def _brief(run: Run, call: _Call, limit: int) -> str:
    return one_line(text_of(run[call.step]), limit)
