"""A command that this machine cannot run: it fails the same way in run after run, and none finds a way."""

import re
from collections.abc import Iterator

from wikitrace.compiler.proposal import Proposal
from wikitrace.compiler.rules import ties
from wikitrace.compiler.rules.command_diff import culprit
from wikitrace.compiler.rules.command_fixes import fix_of
from wikitrace.compiler.rules.lesson import Lesson, Seen, Sighting, facts, once
from wikitrace.format.markup import code
from wikitrace.format.text import count
from wikitrace.model import failures
from wikitrace.model.shell import Command
from wikitrace.model.trace import Trace

_WALL = re.compile(
    r"(?i)command not found|: not found$|is not recognized|not installed|no version is set|no module named"
    r"|not permitted|permission denied|read-only file|could not resolve|no such host|network is unreachable"
    r"|(?:error connecting|cannot connect) to"
)
_RUNS = 2
_REACH = 10


def _stands_in(old: Command, new: Command) -> bool:
    """The same program by another way, a sibling of it, or another program given the same things."""
    if old.program == new.program:
        return False
    through = any(ties.same_job(old.program, word) for word in new.words[:4])
    return through or (len(old.words) > 1 and old.words[1:] == new.words[1 - len(old.words) :])


def observe(trace: Trace) -> Iterator[Sighting]:
    last_worked = {part.head: a.call for a in trace.attempts if a.fate == "worked" for part in a.doing}
    for index, failed in enumerate(trace.attempts):
        if failed.doing and _WALL.search(failed.error) and not (part := culprit(failed)).inline:
            message = failures.masked(failed.error)
            later = (new for a in trace.after(index, _REACH) if a.fate == "worked" for new in a.doing)
            passed = (
                last_worked.get(part.head, 0) > failed.call
                or any(_stands_in(part, new) for new in later)
                or bool(fix_of(trace, index))
            )
            told = {"head": part.head, "message": message, "topic": part.toolchain, "passed": passed}
            subject = f"{part.head} {failures.signature(message)}"
            yield Sighting(subject, failed.steps, failures.quote_of(failed.error), told)


def weigh(subject: str, seen: list[Seen]) -> Iterator[Lesson]:
    head, message = facts(seen, "head")[0], facts(seen, "message")[0]
    stuck, passed = ([item for item in seen if item.facts["passed"] is side] for side in (False, True))
    page = Proposal(
        key=f"dead end {subject}",
        title=f"Expect {code(head)} to fail here with {code(failures.gist(message))}",
        body=f"{code(head)} failed with {code(message)}, and never worked later in those runs.",
        when=f"about to run {head}",
        topic=facts(seen, "topic")[0],
        name=f"{head} fails",
        thin="no way past this error has been seen",
        tally=f"a dead end in {count(len(once(stuck)), 'run')}",
    )
    yield Lesson(page, stuck, passed, ready=len(once(stuck)) >= _RUNS and not passed)
