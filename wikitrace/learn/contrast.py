"""Where a run parts from another of the same task. That shows where to look, and never why.

So it goes into summaries and briefs only. A page needs the condition behind it, which rules cannot name.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wikitrace.format.markup import code
from wikitrace.format.steps import fields_by_path, text_of
from wikitrace.format.text import listed, one_line
from wikitrace.model.calls import WORKED, Attempt
from wikitrace.model.trace import Trace

_COMPARED = 60  # calls of each run
_PROSE = r'"[A-Z]\w*,?(?: [^\s=|]+){10}'  # such as a summary for a person, which every run words anew


class Pair(NamedTuple):
    here: Attempt
    there: Attempt
    fields: dict[str, tuple[str, str]]  # those that differ, by path, with their value here and there


class Contrast(NamedTuple):
    changed: list[Pair]
    only_here: list[Attempt]
    only_there: list[Attempt]


def compare(ours: list[Attempt], theirs: list[Attempt]) -> Contrast:
    """Pair off the calls that do the same, the most alike first."""
    fields = {call: fields_by_path(call.input) for call in (*ours[:_COMPARED], *theirs[:_COMPARED])}
    pairs = [
        Pair(here, there, _differing(fields[here], fields[there]))
        for here in ours[:_COMPARED]
        for there in theirs[:_COMPARED]
        if here.action == there.action
    ]
    found = Contrast([], ours[:_COMPARED], theirs[:_COMPARED])
    for pair in sorted(pairs, key=lambda pair: len(pair.fields)):
        if pair.here in found.only_here and pair.there in found.only_there:
            found.only_here.remove(pair.here)
            found.only_there.remove(pair.there)
            found.changed.extend([pair] if pair.fields else [])
    return found


def _differing(ours: dict[str, str], theirs: dict[str, str]) -> dict[str, tuple[str, str]]:
    values = ((path, ours.get(path, "absent"), theirs.get(path, "absent")) for path in ours | theirs)
    return {
        path: (here, there)
        for path, here, there in values
        if here != there and not (re.match(_PROSE, here) and re.match(_PROSE, there))
    }


def parting(failed: Trace, successes: list[Trace]) -> str:
    """Return a sentence for a failed run's summary on what sets it apart from all these successes."""
    ours = _effects(failed)
    contrasts = {success: compare(ours, _effects(success)) for success in successes}
    nearest = min(successes, key=lambda success: _distance(contrasts[success]))
    here, there = failed.run.key, nearest.run.key
    closest, every = contrasts[nearest], contrasts.values()
    ways = []
    for call in _in_all(closest.only_here, [contrast.only_here for contrast in every]):
        is_usual = any(call.action == other.action for success in successes for other in _effects(success))
        ways.append(f"called {code(call.action)}{' more often' * is_usual} ({here.link([call.call])})")
    for call in _in_all(closest.only_there, [contrast.only_there for contrast in every]):
        was_done = any(call.action == other.action for other in ours)
        way = f"called {code(call.action)} less often" if was_done else f"never got {code(call.action)} done"
        ways.append(f"{way} (there {there.link([call.call])})")
    always = set.intersection(*({name for pair in one.changed for name in _arguments(pair)} for one in every))
    for pair in [pair for pair in closest.changed if _arguments(pair) & always][:2]:
        names = listed([code(name) for _, name in sorted(_arguments(pair) & always)])
        links = f"{here.link([pair.here.call])}, there {there.link([pair.there.call])}"
        ways.append(f"passed other {names} to {code(pair.here.action)} ({links})")
    other = f"[{there.short}](../../{there.summary})"
    return f"Unlike the successful runs of its task, such as {other}, it {listed(ways)}." if ways else ""


def _effects(trace: Trace) -> list[Attempt]:
    """Return the calls that took effect. A shell command counts once, as runs repeat it at will."""
    first: dict[object, Attempt] = {}
    for attempt in (attempt for attempt in trace.attempts if attempt.took_effect):
        first.setdefault(attempt.action if attempt.line else attempt, attempt)
    return list(first.values())


def _distance(contrast: Contrast) -> tuple[int, int]:
    unpaired = len(contrast.only_here) + len(contrast.only_there)
    return unpaired, sum(len(_arguments(pair)) for pair in contrast.changed)


def _in_all(calls: list[Attempt], lists: list[list[Attempt]]) -> list[Attempt]:
    """Return the first call of up to two actions that stand in every list."""
    shared = set.intersection(*({call.action for call in some} for some in lists))
    first = {call.action: call for call in reversed(calls) if call.action in shared}
    return sorted(first.values(), key=lambda call: call.call)[:2]


def _arguments(pair: Pair) -> set[tuple[str, str]]:
    """Return the tool and name of each argument that differs. A shell line has none."""
    paths = () if pair.here.line else pair.fields
    return {(pair.here.action, re.split(r"[.\[]", path)[0]) for path in paths}


def in_detail(trace: Trace, other: Trace, outcome: str) -> Iterator[str]:
    """Yield the lines of a brief on how a run differs from one that ended otherwise, field by field."""
    ours, theirs = ([call for call in one.attempts if call.fate == WORKED] for one in (trace, other))
    their_writes = [call for call in theirs if not call.looks]
    contrast = compare([call for call in ours if not call.looks], their_writes)
    there = other.run.key

    def shown(run: Trace, call: Attempt, limit: int) -> str:
        return one_line(text_of(run.steps[call.call]), limit)

    yield f"Run {there.short} ({outcome}):"
    for pair in contrast.changed:
        fields = [
            f"{path} is {one_line(values[0], 120)} here, {one_line(values[1], 120)} there"
            for path, values in pair.fields.items()
        ]
        steps = f"step {pair.here.call} and {there.ref([pair.there.call])}"
        yield f"- {pair.here.tool}, {steps}: {'; '.join(fields[:8])}"
    yield from (f"- Only here, step {call.call}: {shown(trace, call, 120)}" for call in contrast.only_here)
    for call in contrast.only_there:
        yield f"- Only there, {there.ref([call.call])}: {shown(other, call, 320)}"
    if not any(contrast):
        yield "- The same writes, with the same arguments."
    asked = {call.key for call in ours}
    lookups = [
        f"{shown(other, one, 70)} ({one.call})" for one in theirs if one.looks and one.key not in asked
    ]
    if lookups:
        yield f"- Only there, lookups: {'; '.join(lookups[:4])}" + (" …" if lookups[4:] else "")
    replies = [number for number, step in other.steps.items() if step["kind"] == "assistant"]
    if replies and not (their_writes and any(contrast)):
        # The very last reply is often only a farewell.
        last = max(replies[-2:], key=lambda number: len(text_of(other.steps[number])))
        yield f"- There, {there.ref([last])} assistant: {one_line(text_of(other.steps[last]), 400)}"
