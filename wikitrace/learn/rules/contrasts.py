"""Where failed and successful runs of one task part. That shows where to look, and never why.

So it goes into summaries only. A page needs the condition behind it, which rules cannot name.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from zlib import crc32

from wikitrace.format.markup import code
from wikitrace.format.steps import leaves
from wikitrace.learn.rules.lesson import Observation, RunObservation, listed, one_per_family
from wikitrace.model.trace import Trace

_COMPARED = 20
_ACTS = 40
_PROSE = 60  # a longer value is worded anew in every run


class Parting(NamedTuple):
    """What sets a failed run apart from every successful run of its task."""

    failed: RunObservation
    nearest: RunObservation
    extra: list[str]
    missing: list[str]
    arguments: list[tuple[str, str]]


def observe(trace: Trace) -> Iterator[Observation]:
    """For each thing that the run did: the steps of its first time, and a digest of each argument."""
    if "task_id" not in trace.header:
        return
    acts: dict[str, tuple[tuple[int, int], dict[str, int]]] = {}
    for attempt in trace.attempts:
        if attempt.took_effect and (attempt.action in acts or len(acts) < _ACTS):
            digests = acts.setdefault(attempt.action, (attempt.steps, {}))[1]
            for name, value in {} if attempt.line else attempt.input.items():
                if not isinstance(value, str) or len(value) < _PROSE:
                    digest = sum(crc32(leaf.encode(errors="replace")) for leaf in leaves(value))
                    digests[name] = digests.get(name, 0) + digest
    yield Observation(trace.domain or str(trace.header.get("source")), (), "", acts)


def _differing(failed: RunObservation, other: RunObservation) -> set[tuple[str, str]]:
    shared = (
        (act, digests, other.facts[act][1])
        for act, (_, digests) in failed.facts.items()
        if act in other.facts
    )
    return {(act, name) for act, ours, theirs in shared for name in ours if ours[name] != theirs.get(name)}


def partings(seen: list[RunObservation]) -> Iterator[Parting]:
    tasks: dict[tuple[str, str], list[RunObservation]] = defaultdict(list)
    for item in one_per_family(seen):
        tasks[item.by.task, item.by.outcome].append(item)
    for (task, outcome), runs in tasks.items():
        if outcome != "failure" or not (good := tasks.get((task, "success"))):
            continue
        good = sorted(good, key=lambda item: item.by.run)[:_COMPARED]
        for failed in runs:
            nearest = min(
                good, key=lambda g: (len(g.facts.keys() ^ failed.facts.keys()), len(_differing(failed, g)))
            )
            extra = [act for act in failed.facts if all(act not in g.facts for g in good)]
            missing = [
                act for act in nearest.facts if act not in failed.facts and all(act in g.facts for g in good)
            ]
            arguments = set.intersection(*(_differing(failed, g) for g in good))
            yield Parting(failed, nearest, extra, missing, sorted(arguments))


def told(parting: Parting) -> str:
    """For the failed run's summary."""
    failed, nearest = parting.failed, parting.nearest
    here, there = failed.by.run, nearest.by.run
    ways = [f"called {code(act)} ({here.link(failed.facts[act][0][:1])})" for act in parting.extra[:2]]
    ways += [
        f"never got {code(act)} done (there {there.link(nearest.facts[act][0][:1])})"
        for act in parting.missing[:2]
    ]
    for act in list(dict.fromkeys(act for act, _ in parting.arguments))[:2]:
        names = listed([code(name) for tool, name in parting.arguments if tool == act])
        links = f"{here.link(failed.facts[act][0][:1])}, there {there.link(nearest.facts[act][0][:1])}"
        ways.append(f"passed other {names} to {code(act)} ({links})")
    other = f"[{there.short}](../../{there.summary})"
    return f"Unlike the successful runs of its task, such as {other}, it {listed(ways)}." if ways else ""
