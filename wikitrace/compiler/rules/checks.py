"""The commands with which runs habitually check their edits to one kind of file."""

import re
from collections import Counter
from collections.abc import Iterator

from wikitrace.compiler.proposal import Proposal
from wikitrace.compiler.rules.lesson import Lesson, Seen, Sighting, listed, once
from wikitrace.compiler.rules.trace import Trace
from wikitrace.format.markup import code

_CHECK = re.compile(r"test|lint|fmt|format|check|\bvet\b|mypy|ruff|\btsc\b|clippy|rspec|\btox\b|pre-commit")
_SOURCE = re.compile(r"\.(?:py|go|rs|[jt]sx?|rb|exs?|java|kt|swift|cs|c|cc|cpp|php|scala|vue|svelte)$")
# Anyone would try these, so a page about them tells nothing.
_OBVIOUS = re.compile(r"(?:go|cargo|mix|dotnet|swift|npm) \w+|gofmt|(?:python[\d.]* -m )?pytest")
_RUNS = 4
_SHARE = 0.5


def observe(trace: Trace) -> Iterator[Sighting]:
    edited: dict[str, dict[str, tuple[int, int]]] = {}
    written: set[str] = set()
    for attempt in trace.attempts:
        if attempt.fate != "worked":
            continue
        for name in attempt.files:
            written.add(name.rpartition("/")[2])
            if kind := _SOURCE.search(name):
                edited.setdefault(kind[0], {})
        for head in (part.head for part in attempt.doing if not part.edits):
            # A script that the run wrote for itself is not the project's.
            if (
                _CHECK.search(head)
                and not _OBVIOUS.fullmatch(head)
                and re.split("[ /]", head)[-1] not in written
            ):
                for checks in edited.values():
                    checks.setdefault(head, attempt.steps)
    yield from (Sighting(kind, (), "", checks) for kind, checks in edited.items())


def _rate(runs: list[Seen], heads: list[str], outcome: str) -> str:
    side = [item for item in runs if item.by.outcome == outcome]
    return f"{sum(heads[0] in item.facts for item in side)} of {len(side)}" if side else ""


def weigh(subject: str, seen: list[Seen]) -> Iterator[Lesson]:
    runs = once(seen)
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
    if (good := _rate(runs, usual, "success")) and (bad := _rate(runs, usual, "failure")):
        tally += f"; {usual[0]} in {good} successful and {bad} failed ones"
    page = Proposal(
        key=f"checks {subject}",
        title=f"After editing {code(subject)} files, run {listed([code(head) for head in sorted(usual)])}",
        body="This is how runs here usually check their edits. A pass does not show that the task is done.",
        when=f"about to test, lint or commit changes to {subject} files",
        topic="checks",
        name=f"check {subject} edits",
        tally=tally,
    )
    backing = [(item, next((head for head in usual if head in item.facts), "")) for item in runs]
    support = [
        item._replace(steps=item.facts[head], quote=head.split()[-1]) for item, head in backing if head
    ]
    yield Lesson(page, support, ready=uses[usual[0]] >= _RUNS)
