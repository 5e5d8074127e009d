"""Procedures that were worked out again: the same commands, in the same order, in several sessions."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from wikitrace.format.markup import code
from wikitrace.format.text import listed
from wikitrace.learn.fixes import causality
from wikitrace.learn.pages.merge import Proposal
from wikitrace.learn.themes.theme import (
    HasPage,
    Observation,
    Theme,
    as_typed,
    conclusion_after,
    is_taken,
    most_typical_first,
    one_per_session,
)
from wikitrace.model import shell
from wikitrace.model.calls import WORKED, Attempt
from wikitrace.model.shell import Command
from wikitrace.model.trace import Trace

_LONGEST = 6  # steps
_PREPARING = 20  # calls before the last step, whose edits may belong to the procedure
_FILES = 20
_PAGE_SESSIONS = 3
# Any agent knows these, so they are no step of a procedure. Checks have a rule of their own.
_EVERYDAY = (
    r"git(?! tag)\b|gh (?:pr|api|run|issue)|mkdir|chmod|kill|pkill|source|open|curl|python[\d.]*$|node$"
    r"|.*(?:test|lint|fmt|format|check|vet|mypy|ruff|tsc|clippy)|.*\b(?:view|list|info|whoami|status|show)$"
)
_ROUTINE = r"\b(?:install|build)$"  # these may be steps, but make no procedure by themselves


class Facts(NamedTuple):
    commands: dict[str, str]  # each as it was typed, by its head, in order
    edited: list[str]


Seen = Observation[Facts]


def observe(trace: Trace) -> Iterator[Seen]:
    """Yield the uncommon commands that worked within each of the person's turns, if there are several."""
    for _, attempts in groupby(trace.attempts, lambda attempt: attempt.turn):
        worked = [attempt for attempt in attempts if attempt.fate == WORKED]
        steps: dict[str, tuple[Attempt, Command]] = {}
        for attempt in worked:
            for command in (one for one in attempt.doing if _is_step(one, attempt)):
                if not is_taken(trace, command, attempt):
                    steps.setdefault(command.head, (attempt, command))
        if 2 <= len(steps) <= _LONGEST:
            last, (ending, _) = list(steps.items())[-1]
            before = [one for one in trace.attempts if one.call < ending.call][-_PREPARING:]
            edited = {trace.relative(file) for one in before for file in one.writes}
            typed = {head: as_typed(trace, command) for head, (_, command) in steps.items()}
            facts = Facts(typed, sorted(edited)[:_FILES])
            cited = sorted({ending.result, *(attempt.call for attempt, _ in steps.values())})
            yield Observation(last, cited, last, facts, *conclusion_after(trace, ending.result))


def _is_step(command: Command, attempt: Attempt) -> bool:
    uncommon = command.effect == shell.RUN and not re.match(_EVERYDAY, command.head)
    return uncommon and command.head in attempt.line and not causality.names_evasion(attempt.line)


def weigh(subject: str, seen: list[Seen], has_page: HasPage) -> Iterator[Theme]:
    """Yield the procedure that ends in one command, with the steps that most of its sessions took."""
    sessions = one_per_session(most_typical_first(seen, lambda item: " ".join(item.facts.commands)))
    usual = [
        head
        for head in sessions[0].facts.commands
        if sum(head in item.facts.commands for item in sessions) * 2 > len(sessions)
    ]
    sessions = [item for item in sessions if [head for head in item.facts.commands if head in usual] == usual]
    if len(usual) < 2 or len(sessions) < 2:
        return
    key, text = f"procedure {subject}", ", then ".join(map(code, usual))
    typed = sessions[0].facts.commands
    steps = "\n".join(f"{number}. {code(typed[head])}" for number, head in enumerate(usual, 1))
    edits = Counter(file for item in sessions for file in item.facts.edited)
    if files := [code(file) for file, times in edits.most_common(4) if times * 2 > len(sessions)]:
        text += f", most after editing {listed(files)}"
    telling = [head for head in usual if not re.search(_ROUTINE, head)]
    page = Proposal(
        key=key,
        title=f"{len(sessions)} sessions ran {text}",
        body=f"On {sessions[0].run.day}, with other calls between:\n\n{steps}",
        topic="procedures",
        name=subject,
        kind="howto",
        triggers=tuple(head for head in telling if " " in head)[:1],  # at its last step it would be too late
    )
    is_habit = telling and len(sessions) >= _PAGE_SESSIONS
    yield Theme(
        "procedure", key, text, sessions, len(usual) * (len(sessions) - 1), page if is_habit else None
    )
