"""What a person told the agent not to do, in their own words. Questions and one-off requests are no rules."""

import re
from bisect import bisect
from collections.abc import Iterator

from wikitrace.compiler.proposal import Proposal
from wikitrace.compiler.rules import errors
from wikitrace.compiler.rules.lesson import Lesson, Seen, Sighting, facts, once
from wikitrace.compiler.rules.trace import Attempt, Trace
from wikitrace.format.markup import code, escape
from wikitrace.format.text import one_line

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
_TYPED = 400  # a longer turn is a plan or a paste, whose orders are for that task alone
_LONGEST = 160


def _sentence(text: str, shape: re.Pattern[str]) -> str:
    if len(text) > _TYPED or "```" in text or _FOR_NOW.search(text):
        return ""
    sentences = (one_line(part) for part in re.split(r"(?<=[.!?])\s+|\n", text))
    fits = (part for part in sentences if shape.match(part) and not part.endswith(("?", ":")))
    return next((part for part in fits if part.count(" ") >= 2 and len(part) <= _LONGEST), "")


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z][a-z0-9]+", text.lower()))


def _objection(stopped: Attempt, step: int, text: str, following: list[Attempt]) -> Sighting | None:
    """The words must name the command, or the one that took its place."""
    if not (said := _sentence(text, _ORDER)):
        return None
    instead = next((a for a in following if a.doing), None)
    new = instead.doing[0] if instead and instead.fate == "worked" else None
    for old in stopped.doing:
        dropped = _words(old.head) - _words(new.head if new else "")
        if new and instead and old.head != new.head and _words(old.head) & _words(new.head):
            taken = _words(new.head) - _words(old.head)
            if _words(said) & (dropped if re.search(r"(?i)\b(?:not|don.?t|never|avoid)\b", said) else taken):
                told = {"said": said, "stopped": old.head, "command": str(old), "instead": new.head}
                told["refused"] = "yes" if stopped.fate == "refused" else ""
                return Sighting(f"avoid {old.head}", sorted({stopped.call, step, *instead.steps}), said, told)
        if (
            stopped.fate == "refused"
            and old.head.split()[-1] in _words(said)
            and not re.match("(?i)use|run", said)
        ):
            told = {"said": said, "stopped": old.head, "command": str(old)}
            return Sighting(f"avoid {old.head}", (stopped.call, step), said, told)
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
            yield Sighting(f"said {errors.signature(said)}", (step,), said, {"said": said})


def weigh(subject: str, seen: list[Seen]) -> Iterator[Lesson]:
    said = escape(facts(seen, "said")[0])
    title, body, when, name = f"The user said: “{said}”", "", "", said
    if stopped := facts(seen, "stopped"):
        instead = facts(seen, "instead")
        advice = f"Run {code(instead[0])}, not {code(stopped[0])}" if instead else f"Avoid {code(stopped[0])}"
        title, when, name = (
            f"{advice}: the user said “{said}”",
            f"about to run {stopped[0]}",
            f"avoid {stopped[0]}",
        )
        body = f"The user objected to {code(one_line(facts(seen, 'command')[0], _LONGEST))}."
        body += f" {code(instead[0])} was run in its place." if instead else ""
    # A refusal with a reason, and a replacement that was let through, is more than a passing remark.
    firm = len(once(seen)) > 1 or bool(facts(seen, "refused"))
    thin = "" if firm else "the user said it once, and may have meant only that task"
    yield Lesson(Proposal(subject, title, body, when, "preferences", name, thin=thin), seen)
