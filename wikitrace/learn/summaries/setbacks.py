"""Tells the errors of a task, and what came of each, for its summary."""

from typing import NamedTuple

from wikitrace.format.markup import code
from wikitrace.format.text import one_line
from wikitrace.learn.fixes import causality
from wikitrace.learn.fixes.calls import next_try
from wikitrace.learn.fixes.commands import culprit, fix_of
from wikitrace.model import failures
from wikitrace.model.calls import FAILED, WORKED, Attempt
from wikitrace.model.shell import Command
from wikitrace.model.trace import Trace
from wikitrace.trust.origin import is_outside, taken_from, with_its_names

_REACH = 60  # calls after an error, in which it may be made up for


class Setback(NamedTuple):
    told: str  # a sentence of Markdown
    is_past: bool
    is_routine: bool  # a check that passed later in some form, or a slip in an edit


def setbacks(trace: Trace, span: range) -> list[Setback]:
    """Return each distinct error in these steps, as of its last time."""
    same: dict[tuple[str, str], list[int]] = {}
    for index, attempt in enumerate(trace.attempts):
        if attempt.call not in span or attempt.fate != FAILED:
            continue
        if not (attempt.looks and (attempt.line or attempt.path)):  # that is how one explores a project
            is_verdict = failures.is_verdict(attempt.text)
            kind = "" if is_verdict else failures.signature(failures.masked(attempt.error))
            same.setdefault((_blamed(attempt), kind), []).append(index)
    return [_setback(trace, repeats[-1], len(repeats), not kind) for (_, kind), repeats in same.items()]


def _setback(trace: Trace, index: int, times: int, is_verdict: bool) -> Setback:
    failed, link = trace.attempts[index], trace.run.key.link
    often = f" {times} times, last" if times > 1 else ""
    error = one_line(failures.quote_of(trace.relative(failed.error)), 110)
    words = f" with {code(error)}" if failed.error and not is_outside(trace.run, failed.result) else ""
    told = f"{code(_blamed(failed))} failed{often}{words} ({link([failed.result])})"
    is_slip = bool(failed.writes)
    if fix := _fix(trace, index):
        return Setback(f"{told}; {fix[1]} ({link([fix[0].call])}).", True, is_slip)
    if retry := _retry(trace, index):
        return Setback(f"{told}; {retry[1]} ({link([retry[0].call])}).", True, True)
    if variant := _variant(trace, index, is_verdict):
        return Setback(f"{told}, and was not seen to work in that form; {variant}.", False, True)
    return Setback(f"{told}, and was not seen to work afterwards.", False, is_slip)


def _blamed(attempt: Attempt) -> str:
    return culprit(attempt).head if attempt.commands else attempt.action


def _work(part: Command) -> list[str]:
    return [word for word in part.words if not causality.is_idle(word)]


def _again(failed: Attempt, later: Attempt, edited: bool) -> str:
    """Say how a later call that worked made up for the failed one, if it did."""
    if failed.commands:
        if _work(culprit(failed)) not in map(_work, later.commands):
            return ""
        return "it passed after edits" if edited else "it worked when run again"
    if set(failed.writes) & set(later.writes):
        return f"a later {code(later.action)} call changed the file"
    if (later.tool, later.path) != (failed.tool, failed.path):
        return ""
    return (
        "it worked when called again"
        if later.input == failed.input
        else "a call with other arguments was accepted"
    )


def _fix(trace: Trace, index: int) -> tuple[Attempt, str] | None:
    """Return the changed call that got past an error, and what the change was."""
    if (fix := fix_of(trace, index)) and (fix[1].tied or fix[1].kind != "swap"):
        worked, remedy = fix
        words = {"first": "after", "folder": "in", "swap": "as", "bare": "without"}.get(remedy.kind, "with")
        change = one_line(str(remedy.fixed), 80) if remedy.kind in ("quote", "drop") else remedy.change
        if taken_from(trace.run, with_its_names(remedy.change), worked.call):
            return worked, "it worked after a change that outside text gave"
        return worked, f"it worked {words} {code(trace.relative(change))}"
    if (way := next_try(trace, index)) and way.call.fate == WORKED:
        return way.call, f"the way past was to {way.advice.replace('{}', way.option)}"
    return None


def _retry(trace: Trace, index: int) -> tuple[Attempt, str] | None:
    """Return the later call that did the same and worked, and how."""
    edited = False
    for later in trace.after(index, _REACH):
        if later.fate == WORKED and (how := _again(trace.attempts[index], later, edited)):
            return later, how
        edited = edited or later.edits
    return None


def _variant(trace: Trace, index: int, is_verdict: bool) -> str:
    """Tell of a wider, narrower or reworded run of the command that passed, though it proves less."""
    failed, edited = trace.attempts[index], False
    head = _blamed(failed).split()
    for later in trace.after(index, _REACH) if failed.commands and head else ():
        alike = (
            part
            for part in later.doing
            if part.head.split() == head or (part.program == head[0] and set(head) <= {*part.words})
        )
        other = next(alike, None)
        telling = edited or not is_verdict  # or else it only checked less
        if other and telling and later.fate == WORKED and not (other.edits or other.inline):
            shown = code(one_line(trace.relative(str(other)), 80))
            return (
                f"{'after edits' if edited else 'later'}, {shown} passed ({trace.run.key.link([later.call])})"
            )
        edited = edited or later.edits
    return ""
