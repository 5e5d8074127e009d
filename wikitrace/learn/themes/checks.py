"""The commands with which runs habitually check their edits to one kind of file."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wikitrace.format.markup import code
from wikitrace.format.text import listed, one_line
from wikitrace.learn.pages.merge import Proposal
from wikitrace.learn.themes.theme import HasPage, Observation, Theme, is_taken, one_per_session
from wikitrace.model.calls import WORKED
from wikitrace.model.trace import Trace

_CHECK = r"test|lint|fmt|format|check|mypy|ruff|clippy|rspec|pre-commit|\b(?:vet|tsc|tox|build)\b"
_SOURCE = r"\.(?:py|go|rs|[jt]sx?|rb|exs?|java|kt|swift|cs|c|cc|cpp|php|scala|vue|svelte)$"
# Anyone would try these, so a page about them tells nothing.
_OBVIOUS = r"(?:go|cargo|mix|dotnet|swift|npm) \w+|gofmt|(?:python[\d.]* -m )?pytest"
_SESSIONS = 4
_SHARE, _NEARLY_ALL = 0.5, 0.8


class Facts(NamedTuple):
    """The first use of each check after the first edit, by the check's head."""

    steps: dict[str, Sequence[int]]
    quotes: dict[str, str]
    typed: dict[str, str]


Seen = Observation[Facts]


def observe(trace: Trace) -> Iterator[Seen]:
    """Yield each kind of source file that the run edited, with the checks that then passed."""
    edited: dict[str, Facts] = {}
    written: set[str] = set()
    for attempt in (attempt for attempt in trace.attempts if attempt.fate == WORKED):
        for name in attempt.writes:
            written.add(name.rpartition("/")[2])
            if ending := re.search(_SOURCE, name):
                edited.setdefault(ending[0], Facts({}, {}, {}))
        for command in attempt.doing:
            head = command.head
            is_own_script = re.split("[ /]", head)[-1] in written
            if command.edits or is_own_script or not re.search(_CHECK, head) or re.fullmatch(_OBVIOUS, head):
                continue
            first_uses = [facts for facts in edited.values() if head not in facts.steps]
            for facts in first_uses if first_uses and not is_taken(trace, command, attempt) else ():
                facts.steps[head] = attempt.steps
                facts.quotes[head] = head if head in attempt.line else head.split()[-1]
                facts.typed[head] = trace.relative(" ".join(command.typed))
    yield from (Observation(ending, (), "", facts) for ending, facts in edited.items())


def weigh(subject: str, seen: list[Seen], has_page: HasPage) -> Iterator[Theme]:
    runs = one_per_session(seen)
    uses = Counter(head for item in runs for head in item.facts.steps)
    ranked = sorted(uses, key=lambda head: (-uses[head], head))
    if not (usual := [head for head in ranked[:3] if uses[head] >= _SHARE * len(runs)]):
        return
    counts = ", ".join(f"{head} in {uses[head]}" for head in usual)
    tally = f"{counts} of {len(runs)} runs that edited such files"
    ready = uses[usual[0]] >= _SESSIONS
    (good, successes), (bad, failures) = (_rate(runs, usual[0], side) for side in ("success", "failure"))
    if successes and failures:
        tally += f"; {usual[0]} in {good} of {successes} successful and {bad} of {failures} failed ones"
        # A check that many runs do without, and succeed as often, belongs to some of these files at most.
        ready = ready and (uses[usual[0]] >= _NEARLY_ALL * len(runs) or good / successes > bad / failures)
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
    support = []
    for item in runs:
        if used := [head for head in usual if head in item.facts.steps]:
            steps = sorted({step for head in used for step in item.facts.steps[head]})
            support.append(item._replace(steps=steps, quote=item.facts.quotes[used[0]]))
    yield Theme("checks", page.key, page.title, support, page=page, ready=ready)


def _rate(runs: list[Seen], head: str, outcome: str) -> tuple[int, int]:
    """Return how many of the runs with an outcome used a check, and how many there are."""
    side = [item for item in runs if item.outcome == outcome]
    return sum(head in item.facts.steps for item in side), len(side)


def _example(runs: list[Seen], head: str) -> str:
    """Return a sentence that shows a check's arguments, if no run used it bare."""
    typed = [item.facts.typed[head] for item in runs if head in item.facts.typed]
    shortest = min(typed, key=lambda line: (len(line), line))
    return "" if head in typed else f" They give it arguments, as in {code(one_line(shortest, 120))}."
