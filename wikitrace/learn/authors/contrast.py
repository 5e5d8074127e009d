"""Where a run parts from one of the same task that ended otherwise, field by field."""

import re
from typing import NamedTuple

from wikitrace.format.steps import text_of
from wikitrace.format.text import one_line
from wikitrace.learn.authors.shrink import flat
from wikitrace.store import Run

_LOOKS = re.compile(r"(?i)(?:get|list|search|find|read|look|calculate|think|glob|grep|view|fetch)(?![a-z])")
_PROSE = re.compile(r'"[A-Z]\w*,?(?: [^\s=|]+){10}')


class _Call(NamedTuple):
    step: int
    tool: str
    fields: dict[str, str]


def contrast(run: Run, other: Run, outcome: str) -> list[str]:
    ours, theirs = _calls(run), _calls(other)
    writes, their_writes = (
        [call for call in calls if not _LOOKS.match(call.tool)] for calls in (ours, theirs)
    )
    differences = _differences(run, other, writes, their_writes)
    lines = [*differences] or ["The same writes, with the same arguments."]
    known = [(call.tool, call.fields) for call in ours]
    looks = [call for call in theirs if call not in their_writes and call.tool != "think"]
    if extra := [f"{_brief(other, call, 70)} ({call.step})" for call in looks if call[1:] not in known]:
        lines.append(f"Only there, lookups: {'; '.join(extra[:4])}" + (" …" if extra[4:] else ""))
    replies = [number for number, step in other.numbered() if step["kind"] == "assistant"]
    if replies and (not their_writes or not differences):
        # The very last reply is often only a farewell.
        last = max(replies[-2:], key=lambda number: len(text_of(other[number])))
        lines.append(f"There, {other.key.ref([last])} assistant: {one_line(text_of(other[last]), 400)}")
    return [f"Run {other.key.short} ({outcome}):", *(f"- {line}" for line in lines)]


def _calls(run: Run) -> list[_Call]:
    """Those that took effect."""
    failed = {step.get("call") for _, step in run.numbered() if step.get("error")}
    calls = ((number, step) for number, step in run.numbered() if step["kind"] == "call")
    return [_Call(n, step.get("tool", ""), flat(step.get("input"))) for n, step in calls if n not in failed]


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
    """Prose, such as a summary for a person, differs in every run and tells nothing."""
    names = one.fields | two.fields
    values = ((name, one.fields.get(name, "absent"), two.fields.get(name, "absent")) for name in names)
    return [
        f"{name} is {one_line(here, 120)} here, {one_line(there, 120)} there"
        for name, here, there in values
        if here != there and not (_PROSE.match(here) and _PROSE.match(there))
    ]


def _brief(run: Run, call: _Call, limit: int) -> str:
    return one_line(text_of(run[call.step]), limit)
