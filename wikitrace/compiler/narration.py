"""One task, told as far as rules can know: what went wrong, what was done about it, and what was left."""

import re
from collections.abc import Iterator

from wikitrace.compiler.rules import ties
from wikitrace.compiler.rules.call_diff import next_try
from wikitrace.compiler.rules.command_diff import culprit
from wikitrace.compiler.rules.command_fixes import fix_of
from wikitrace.compiler.rules.lesson import listed
from wikitrace.format.markup import code, escape
from wikitrace.format.steps import Step, text_of
from wikitrace.format.text import count, one_line
from wikitrace.model import failures, speech
from wikitrace.model.calls import Attempt
from wikitrace.model.shell import Command
from wikitrace.model.trace import Trace

_NOTES = 4  # of each kind
_FILES = 8
_REACH = 60
# Markdown around the words, which a quotation can do without. Code, and whatever only looks like it, stays.
_MARKS = re.compile(
    r"^#+ |^THOUGHT: |```(?s:.*)|(?P<code>`[^`\n]+`)|^</?\w+>|</\w+>$"
    r"|(?<!\S)\*\*(?P<bold>[^*\s](?:[^*\n]*[^*\s])?)\*\*(?!\w)|(?<!\S)\[(?P<label>[^\]\n]+)\]\([^)\s]*[/.][^)\s]*\)",
    re.MULTILINE,
)
_LEAVING = re.compile(r"(?i)\W*(?:exit|quit|bye|thanks|thank you|ok)\W*")
_FAREWELL = re.compile(r"(?i)\s*(?:$|you(?:['’]re| are) (?:very )?welcome)")
_LATER_SENTENCES = re.compile(r"(?s)\A(.{25,}?[a-z`)][.!?])\s.*")
NO_CAUSE = "Nothing that rules can see explains the failure."
_COMPLAINT = re.compile(
    r"(?i)\W*(?:(?:no|wait|hmm)\W+)?"
    r"(?:(?:that|this|it)(?:['’]s| is| was) (?:wrong|incorrect|not (?:right|correct|what))"
    r"|(?:that|this|it) (?:still )?(?:did|does)(?: not|n['’]t) work|you (?:broke|forgot)\b)"
)
_DECIDED = re.compile(
    r"(?i)\b(?:let's (?:switch|use|stick|go with|keep)|(?:I|we)(?:'ll| will|'m going to|’ll|’m going to)"
    r" (?:switch to|go with|stick with)|(?:I|we) (?:decided|chose)"
    r"|^change (?:of|in) plan|I want .{3,60} instead)\b"
)


def quotable(text: str, limit: int) -> str:
    plain = _MARKS.sub(lambda mark: mark["code"] or mark["bold"] or mark["label"] or "", text[:2000])
    return escape(one_line(plain, limit))


def _blamed(attempt: Attempt) -> str:
    return culprit(attempt).head if attempt.commands else attempt.action


def _label(attempt: Attempt) -> str:
    return code(_blamed(attempt))


def _work(part: Command) -> list[str]:
    return [word for word in part.words if not ties.is_idle(word)]


def _again(failed: Attempt, later: Attempt, edited: bool) -> str:
    """How a later call that worked made up for the failed one, if it did."""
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


def _past(trace: Trace, index: int) -> tuple[Attempt, str] | None:
    """The call with which an error was left behind, and how."""
    failed = trace.attempts[index]
    if (fix := fix_of(trace, index)) and (fix[1].tied or fix[1].kind != "swap"):
        words = {"first": "after", "folder": "in", "swap": "as", "bare": "without"}.get(fix[1].kind, "with")
        change = one_line(str(fix[1].fixed), 80) if fix[1].kind in ("quote", "drop") else fix[1].change
        return fix[0], f"it worked {words} {code(trace.relative(change))}"
    if (way := next_try(trace, index)) and way.call.fate == "worked":
        return way.call, f"the way past was to {way.advice.replace('{}', way.option)}"
    edited = False
    for later in trace.after(index, _REACH):
        if later.fate == "worked" and (how := _again(failed, later, edited)):
            return later, how
        edited = edited or later.edits
    return None


def _interrupts(step: Step) -> bool:
    notice = step["kind"] == "system" and text_of(step).startswith("[Request interrupted")
    return notice or step.get("type") == "turn_aborted"


class Narrator:
    """Of the steps `first` to `last`."""

    def __init__(self, trace: Trace, first: int, last: int, indexes: list[int]) -> None:
        self.trace, self.link = trace, trace.run.key.link
        self.span = range(first, last + 1)
        self.attempts = [trace.attempts[index] for index in indexes]
        self.mended: list[str] = []
        self.open: list[str] = []
        self.last_error = self.last_open = 0  # of those that were got past, and of the others
        same: dict[tuple[str, str], list[int]] = {}
        for index, attempt in zip(indexes, self.attempts, strict=True):
            # A look that finds nothing is how one explores a project.
            if attempt.fate == "failed" and not (attempt.looks and (attempt.line or attempt.path)):
                kind = (
                    ""
                    if failures.is_verdict(attempt.text)
                    else failures.signature(failures.masked(attempt.error))
                )
                same.setdefault((_blamed(attempt), kind), []).append(index)
        for repeats in same.values():
            self._error(repeats)

    def _error(self, repeats: list[int]) -> None:
        failed = self.trace.attempts[repeats[-1]]
        times = f" {len(repeats)} times, last" if len(repeats) > 1 else ""
        words = f" with {code(one_line(failures.quote_of(self.trace.relative(failed.error)), 110))}"
        told = f"{_label(failed)} failed{times}{words if failed.error else ''} ({self.link([failed.result])})"
        if past := _past(self.trace, repeats[-1]):
            self.last_error = max(self.last_error, failed.result)
            self.mended.append(f"{told}; {past[1]} ({self.link([past[0].call])}).")
        else:
            self.last_open = max(self.last_open, failed.result)
            self.open.append(f"{told}, and {self._rerun(repeats[-1])}.")

    def _rerun(self, index: int) -> str:
        """A wider, narrower or reworded run of the command is worth knowing of, though it proves less."""
        failed, edited = self.trace.attempts[index], False
        for later in self.trace.after(index, _REACH) if failed.commands else ():
            head = _blamed(failed).split()
            other = next((p for p in later.doing if p.program == head[0] and set(head) <= {*p.words}), None)
            other = other or next((part for part in later.doing if part.head.split() == head), None)
            telling = edited or not failures.is_verdict(failed.text)  # or else it only checked less
            if other and telling and later.fate == "worked" and not (other.edits or other.inline):
                shown = code(one_line(self.trace.relative(str(other)), 80))
                passed = f"{shown} passed ({self.link([later.call])})"
                return f"was not seen to work in that form; {'after edits' if edited else 'later'}, {passed}"
            edited = edited or later.edits
        return "was not seen to work afterwards"

    def _spoken(self, kind: str) -> list[tuple[int, str]]:
        steps = ((number, self.trace.steps.get(number)) for number in self.span)
        return [(number, text_of(step)) for number, step in steps if step and step["kind"] == kind]

    def _claim(self) -> tuple[int, str]:
        """What the agent said last, but for its answer to a goodbye."""
        claim, leaving = (0, ""), False
        for number, text in sorted(self._spoken("assistant") + self._spoken("user")):
            if number in self.trace.said:
                leaving = bool(_LEAVING.fullmatch(text)) and all(a.call < number for a in self.attempts)
            elif not leaving and not _FAREWELL.match(text):
                claim = number, text
        return claim

    def _interruption(self, claim: int) -> int:
        """The step at which the task was cut short, unless work went on afterwards."""
        last = max([claim, *(attempt.call for attempt in self.attempts)])
        steps = ((number, self.trace.steps.get(number)) for number in range(last + 1, self.span.stop) if last)
        return next((number for number, step in steps if step and _interrupts(step)), 0)

    def _cause(self, outcome: str, claim: int) -> str:
        objections = [
            self._refusal(a) for a in self.attempts if a.fate == "refused" and speech.denies(a.said)
        ]
        if not self.attempts:
            return "The agent called no tool."
        if outcome == "failure":
            return (self._complaints() or self.open or [NO_CAUSE])[-1]
        if objections or len(self.mended) == 1:
            return (objections or self.mended)[0]
        if self.mended:
            return f"It got past {len(self.mended)} errors, the last at {self.link([self.last_error])}."
        if self.open and claim > self.last_open:  # the agent went on, so the error may have been a probe
            last = self.link([self.last_open])
            return f"It went on after {count(len(self.open), 'error')}, the last at {last}."
        refusals = [self._refusal(attempt) for attempt in self.attempts if attempt.fate == "refused"]
        calm = f"No error stopped its {count(len(self.attempts), 'call')}"
        misses = [attempt.result for attempt in self.attempts if attempt.fate == "failed"]
        calm += (
            f", though {count(len(misses), 'look-up')} failed ({self.link(misses[:3])})." if misses else "."
        )
        return (self.open or refusals or [calm])[-1]

    def _complaints(self) -> list[str]:
        later = ((n, text) for n, text in self._spoken("user") if self.attempts and n > self.attempts[0].call)
        found = ((number, text) for number, text in later if _COMPLAINT.match(text))
        return [
            f"The user objected ({self.link([number])}): “{quotable(text, 140)}”" for number, text in found
        ]

    def why(self, outcome: str) -> str:
        number, text = self._claim()
        if stop := self._interruption(number):
            return f"It was interrupted at {self.link([stop])}, after {count(len(self.attempts), 'call')}."
        if not text:
            return self._cause(outcome, number)
        opening = quotable(_LATER_SENTENCES.sub(r"\1", text[:2000]), 130)
        return f"{self._cause(outcome, number)} The agent's last claim ({self.link([number])}): “{opening}”"

    def _refusal(self, attempt: Attempt) -> str:
        words = f": “{quotable(attempt.said, 140)}”" if attempt.said else "."
        return f"{_label(attempt)} was refused ({self.link([attempt.result])}){words}"

    def _decisions(self) -> Iterator[str]:
        for kind, who in (("user", "the user"), ("assistant", "the agent")):
            for number, text in self._spoken(kind):
                if _DECIDED.search(text[:600]):
                    said = next(filter(_DECIDED.search, re.split(r"(?<=[.!?])\s|\n", text[:900])), text)
                    if not said.rstrip().endswith("?"):
                        yield f"{who} said “{quotable(said, 140)}” ({self.link([number])})"

    def _times(self, name: str, calls: list[int]) -> str:
        times = f"{len(calls)} times, last " if len(calls) > 3 else ""
        return f"{code(name)} ({times}{self.link(calls[-3:])})"

    def _done(self) -> Iterator[str]:
        files: dict[str, int] = {}
        acts: dict[str, list[int]] = {}
        for attempt in self.attempts:
            if attempt.fate == "worked":
                for name in attempt.writes:
                    files.setdefault(self.trace.relative(name), attempt.call)
                if attempt.took_effect:
                    acts.setdefault(attempt.action, []).append(attempt.call)
        shown = {
            "Did": [self._times(name, calls) for name, calls in acts.items()],
            "The user did": [
                self._times(name, calls) for name, calls in self.trace.done_by_user(self.span).items()
            ],
            "Files": [f"{code(name)} ({self.link([call])})" for name, call in files.items()],
        }
        for label, items in shown.items():
            rest = [f"{len(items) - _FILES} more"] if len(items) > _FILES else []
            if items:
                yield f"{label}: {listed(items[:_FILES] + rest)}"

    def notes(self, why: str) -> Iterator[str]:
        refusals = (self._refusal(attempt) for attempt in self.attempts if attempt.fate == "refused")
        turns = [note for note in (*refusals, *self._complaints(), *self.mended) if note not in why]
        yield from (f"Turning point: {note}" for note in turns[:_NOTES])
        yield from (f"Decision: {note}" for note in list(self._decisions())[:_NOTES])
        yield from self._done()
        yield from (f"Open: {note}" for note in self.open[-_NOTES:] if note not in why)
