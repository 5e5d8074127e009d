"""The commands with which runs habitually check their edits to one kind of file."""

import re
from collections import Counter
from collections.abc import Iterator

from wikitrace.format.markup import code
from wikitrace.format.text import one_line
from wikitrace.learn.pages.merge import Proposal
from wikitrace.learn.rules.lesson import Lesson, Observation, RunObservation, listed, one_per_family
from wikitrace.model.trace import Trace

_CHECK = re.compile(r"test|lint|fmt|format|check|mypy|ruff|clippy|rspec|pre-commit|\b(?:vet|tsc|tox|build)\b")
_SOURCE = re.compile(r"\.(?:py|go|rs|[jt]sx?|rb|exs?|java|kt|swift|cs|c|cc|cpp|php|scala|vue|svelte)$")
# Anyone would try these, so a page about them tells nothing.
_OBVIOUS = re.compile(r"(?:go|cargo|mix|dotnet|swift|npm) \w+|gofmt|(?:python[\d.]* -m )?pytest")
_RUNS = 4
_SHARE, _NEARLY_ALL = 0.5, 0.8


def observe(trace: Trace) -> Iterator[Observation]:
    edited: dict[str, dict[str, tuple[tuple[int, int], str, str]]] = {}
    written: set[str] = set()
    for attempt in trace.attempts:
        if attempt.fate != "worked":
            continue
        for name in attempt.writes:
            written.add(name.rpartition("/")[2])
            if kind := _SOURCE.search(name):
                edited.setdefault(kind[0], {})
        for head, part in ((part.head, part) for part in attempt.doing if not part.edits):
            # A script that the run wrote for itself is not the project's.
            if (
                _CHECK.search(head)
                and not _OBVIOUS.fullmatch(head)
                and re.split("[ /]", head)[-1] not in written
            ):
                quote = head if head in attempt.line else head.split()[-1]
                for checks in edited.values():
                    checks.setdefault(head, (attempt.steps, quote, trace.relative(" ".join(part.typed))))
    yield from (Observation(kind, (), "", checks) for kind, checks in edited.items())


def _rate(runs: list[RunObservation], head: str, outcome: str) -> tuple[int, int]:
    side = [item for item in runs if item.by.outcome == outcome]
    return sum(head in item.facts for item in side), len(side)


def _example(runs: list[RunObservation], head: str) -> str:
    """Of a check that no run used bare."""
    typed = sorted(
        (item.facts[head][2] for item in runs if head in item.facts), key=lambda one: (len(one), one)
    )
    return "" if head in typed else f" They give it arguments, as in {code(one_line(typed[0], 120))}."


def weigh(subject: str, seen: list[RunObservation]) -> Iterator[Lesson]:
    runs = one_per_family(seen)
    uses = Counter(head for item in runs for head in item.facts)
    usual = sorted((head for head in uses if uses[head] >= _SHARE * len(runs)), key=lambda h: (-uses[h], h))[
        :3
    ]
    if not usual:
        return
    tally = (
        ", ".join(f"{head} in {uses[head]}" for head in usual)
        + f" of {len(runs)} runs that edited such files"
    )
    (good, successes), (bad, failures) = (_rate(runs, usual[0], side) for side in ("success", "failure"))
    if successes and failures:
        tally += f"; {usual[0]} in {good} of {successes} successful and {bad} of {failures} failed ones"
    # A check that many runs do without, and succeed as often, belongs to some of these files at most.
    idle = (
        successes
        and failures
        and uses[usual[0]] < _NEARLY_ALL * len(runs)
        and good * failures <= bad * successes
    )
    examples = "".join(_example(runs, head) for head in usual)
    page = Proposal(
        key=f"checks {subject}",
        title=f"After editing {code(subject)} files, run {listed([code(head) for head in sorted(usual)])}",
        body=f"This is how runs here usually check their edits.{examples} "
        "A pass does not show that the task is done.",
        when=f"about to test, lint or commit changes to {subject} files",
        topic="checks",
        name=f"check {subject} edits",
        tally=tally,
        kind="howto",
    )
    backing = ((item, [item.facts[head] for head in usual if head in item.facts]) for item in runs)
    support = [
        item._replace(steps=sorted({step for steps, _, _ in used for step in steps}), quote=used[0][1])
        for item, used in backing
        if used
    ]
    yield Lesson(page, support, ready=uses[usual[0]] >= _RUNS and not idle)
