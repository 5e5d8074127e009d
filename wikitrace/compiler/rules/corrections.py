"""What a person told the agent not to do, in their own words. Questions and one-off requests are no rules."""

import re
from bisect import bisect
from collections.abc import Iterator

from wikitrace.compiler.proposal import Proposal
from wikitrace.compiler.rules import ties
from wikitrace.compiler.rules.lesson import Lesson, Seen, Sighting, facts, once
from wikitrace.format.markup import code, escape
from wikitrace.format.text import one_line
from wikitrace.model import failures
from wikitrace.model.calls import Attempt
from wikitrace.model.shell import Command
from wikitrace.model.trace import Trace

_LEAD = r"(?i)(?:(?:no|nope|please|and|also|ok|stop|wait)\b[\s,.:!-]*)*"
_ORDER = re.compile(
    _LEAD
    + r"(?:(?:we |you should )?(?:don['’]?t|do not|never|always|only)|avoid|stop \w+ing|(?:we )?use|run)\s"
)
_STANDING = re.compile(
    _LEAD + r"(?:(?:we |you should |you must )?(?:always|never) (?!mind|fails|works|seen|had|got)\w"
    r"|from now on\b|going forward\b|in (?:the )?future\b|remember(?: that\b| to\b|[:,])"
    r"|in this (?:repo|repository|project|codebase),? (?:we )?(?:always|never|only|use|don['’]?t|do not)\b)"
)
_FOR_NOW = re.compile(
    r"(?i)\b(?:for now|right now|yet|this time|today|just this|for this (?:one|task|change|pr))\b"
)
_ANY = re.compile("")
_DENIAL = r"(?i)\b(?:not|don.?t|never|avoid|instead of)\b"
_SEQUENCE = re.compile(r"(?i)\b(?:first|before|forget|then|afterwards)\b")
_TYPED = 400  # a longer turn is a plan or a paste, whose orders are for that task alone
_LONGEST = 160


def _sentence(text: str, shape: re.Pattern[str]) -> str:
    if len(text) > _TYPED or "```" in text or _FOR_NOW.search(text):
        return ""
    sentences = (one_line(part) for part in re.split(r"(?<=[.!?])\s+|\n", text))
    fits = (part for part in sentences if shape.match(part) and not part.endswith(("?", ":")))
    return next(
        (part for part in fits if part.count(" ") >= (1 if shape is _ANY else 2) and len(part) <= _LONGEST),
        "",
    )


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z][a-z0-9]+", text.lower()))


def is_order(text: str) -> bool:
    return bool(_sentence(text, _ORDER))


def _replaces(said: str, old: Command, new: Command) -> bool:
    """The words ask for the new command or deny the old one, and the two are for the same job."""
    dropped, taken = _words(old.head) - _words(new.head), _words(new.head) - _words(old.head)
    clauses = [re.split(_DENIAL, clause, maxsplit=1) for clause in re.split(r"[,;.] ", said)]
    asked = taken & _words(" ".join(clause[0] for clause in clauses))
    denied = dropped & _words(" ".join(word for clause in clauses for word in clause[1:]))
    alike = _words(old.head) & _words(new.head) or ties.same_job(old.program, new.program)
    if old.head == new.head or _SEQUENCE.search(said):
        return False
    return bool((asked or denied) if alike else asked and (denied or "instead" in said))


def _objection(stopped: Attempt, step: int, text: str, following: list[Attempt]) -> Sighting | None:
    """The words must name the command, or the one that took its place."""
    refused, order = stopped.fate == "refused", _sentence(text, _ORDER)
    instead = next((a for a in following if a.doing), None)
    # The reason for a refusal is about that call, however it is put.
    whole = one_line(text) if order and len(text) <= _LONGEST else ""
    wordings = [
        whole if _sentence(text, _STANDING) else "",
        order,
        _sentence(text, _ANY) if refused else "",
        whole,
    ]
    for old in stopped.doing:
        told = {"stopped": old.head, "command": str(old)}
        if any(part.words == old.words for a in following if a.fate == "worked" for part in a.doing):
            continue  # it was only put off
        if instead and instead.fate == "worked":
            new = instead.doing[0]
            if said := next((words for words in wordings if _replaces(words, old, new)), ""):
                told |= {"said": said, "instead": new.head, "refused": "yes" if refused else ""}
                return Sighting(f"avoid {old.head}", sorted({stopped.call, step, *instead.steps}), said, told)
        if (
            refused
            and old.head.split()[-1] in _words(order)
            and re.search(_DENIAL, order)
            and not _SEQUENCE.search(order)
        ):
            return Sighting(f"avoid {old.head}", (stopped.call, step), order, told | {"said": order})
    return None


def observe(trace: Trace) -> Iterator[Sighting]:
    # The user of a benchmark's task is a customer, and the next one wants something else.
    if "task_id" in trace.header:
        return
    calls = [attempt.call for attempt in trace.attempts]
    remarks = trace.said | {attempt.result: attempt.said for attempt in trace.attempts if attempt.said}
    for step, text in sorted(remarks.items()):
        at = bisect(calls, step)
        stopped = next((a for a in reversed(trace.attempts[max(0, at - 3) : at]) if a.doing), None)
        if stopped and (found := _objection(stopped, step, text, trace.attempts[at : at + 3])):
            yield found
        elif said := _sentence(text, _STANDING):
            yield Sighting(f"said {failures.signature(said)}", (step,), said, {"said": said})


def weigh(subject: str, seen: list[Seen]) -> Iterator[Lesson]:
    said = escape(facts(seen, "said")[0])
    title, body, when, name = f"The user said: “{said}”", "", "", said
    if stopped := facts(seen, "stopped"):
        instead = facts(seen, "instead")
        advice = f"Run {code(instead[0])}, not {code(stopped[0])}" if instead else f"Avoid {code(stopped[0])}"
        title, when, name = (
            f"{advice}, as this user asked: “{said}”",
            f"about to run {stopped[0]}",
            f"avoid {stopped[0]}",
        )
        body = f"The user objected to {code(one_line(facts(seen, 'command')[0], _LONGEST))}."
        body += f" {code(instead[0])} was run in its place." if instead else ""
        body += " That is this user's wish, not a fault in the command."
    # A refusal with a reason, and a replacement that was let through, is more than a passing remark.
    # So is a replacement that is said to stand.
    standing = any(_sentence(words, _STANDING) for words in facts(seen, "said"))
    firm = len(once(seen)) > 1 or bool(facts(seen, "refused") or (standing and facts(seen, "instead")))
    thin = "" if firm else "the user said it once, and may have meant only that task"
    # A bare "don't" is about the task at hand, until it is said again or said to stand.
    lasting = firm or bool(facts(seen, "instead")) or standing
    yield Lesson(Proposal(subject, title, body, when, "preferences", name, thin=thin), seen, ready=lasting)
