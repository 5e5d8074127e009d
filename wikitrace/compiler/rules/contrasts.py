"""Where failed and successful runs of one task part. That shows where to look, and never why."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from zlib import crc32

from wikitrace.compiler.proposal import Proposal
from wikitrace.compiler.rules.lesson import Lesson, Seen, Sighting, listed, once
from wikitrace.compiler.rules.trace import Trace
from wikitrace.format.markup import code
from wikitrace.format.steps import leaves
from wikitrace.format.text import count

_TASKS = 3
_ODDS = 3  # how many times more often it must hold than its reverse
_COMPARED = 20
_ACTS = 40
_PROSE = 60  # a longer value is worded anew in every run


class Parting(NamedTuple):
    """What sets a failed run apart from every successful run of its task."""

    failed: Seen
    nearest: Seen
    extra: list[str]
    missing: list[str]
    arguments: list[tuple[str, str]]


def observe(trace: Trace) -> Iterator[Sighting]:
    """For each thing that the run did: the steps of its first time, and a digest of each argument."""
    if "task_id" not in trace.header:
        return
    acts: dict[str, tuple[tuple[int, int], dict[str, int]]] = {}
    for attempt in trace.attempts:
        if attempt.is_deed and (attempt.action in acts or len(acts) < _ACTS):
            digests = acts.setdefault(attempt.action, (attempt.steps, {}))[1]
            for name, value in {} if attempt.command else attempt.input.items():
                if not isinstance(value, str) or len(value) < _PROSE:
                    digest = sum(crc32(leaf.encode(errors="replace")) for leaf in leaves(value))
                    digests[name] = digests.get(name, 0) + digest
    yield Sighting(trace.domain or str(trace.header.get("source")), (), "", acts)


def _differing(failed: Seen, other: Seen) -> set[tuple[str, str]]:
    shared = (
        (act, digests, other.facts[act][1])
        for act, (_, digests) in failed.facts.items()
        if act in other.facts
    )
    return {(act, name) for act, ours, theirs in shared for name in ours if ours[name] != theirs.get(name)}


def partings(seen: list[Seen]) -> Iterator[Parting]:
    tasks: dict[tuple[str, str], list[Seen]] = defaultdict(list)
    for item in once(seen):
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


def _at(item: Seen, act: str) -> Seen:
    """A run as the witness of one thing that it did."""
    return item._replace(steps=item.facts[act][0], quote=act.split()[0])


def weigh(subject: str, seen: list[Seen]) -> Iterator[Lesson]:
    found = list(partings(seen))
    extra = Counter(act for act, _ in {(act, p.failed.by.task) for p in found for act in p.extra})
    missing = Counter(act for act, _ in {(act, p.failed.by.task) for p in found for act in p.missing})
    for act in sorted(extra):
        page = Proposal(
            key=f"contrast {subject} {act}",
            title=f"Check that {code(act)} is allowed and needed first: a needless call fails the task",
            body=f"Failed runs called {code(act)} where no successful run of the same task did, and it gave "
            "no error. That shows where they parted, not why: descend to see what each run had been told.",
            when=f"about to call {act}",
            topic=subject,
            name=f"needless {act}",
            thin="it shows where runs part, not why",
            tally=f"called only by failures in {count(extra[act], 'task')}; the reverse in {missing[act]}",
        )
        support = [_at(parting.failed, act) for parting in found if act in parting.extra]
        ready = extra[act] >= max(_TASKS, _ODDS * missing[act])
        # Later runs can outweigh a page that early ones justified.
        against = [_at(parting.nearest, act) for parting in found if act in parting.missing and not ready]
        yield Lesson(page, support, against, ready)
