"""Tells which of a run's attempts later ones have overtaken, and which failures are still open."""

import re
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import cast

from wikitrace.format.steps import Step, leaves
from wikitrace.format.text import one_line
from wikitrace.importing.readers.drafts import Draft
from wikitrace.model.calls import CHANGE, FAILED, LOOK, WORKED, Attempt
from wikitrace.model.failures import prints_failure

FENCED = re.compile(r"^```[\w-]*\n(.*?)\n```", re.DOTALL | re.MULTILINE)
_USERS_WORDS = re.compile(
    r"\A(?:The user (?:doesn't want|has answered)|User has (?:answered|approved))"
    r"|\AYour questions have been answered|<system-reminder>\s*The user sent"
)
_ASKS = re.compile(r"(?:^|_)ask_?(?:user|human|followup)|request_user_input")
_PLANS = re.compile(r"todo_?write|write_?todos|update_plan|exit_?plan")
_SOON = 10  # calls


class PastAttempt(Attempt):
    """An attempt that may be cut. `asked` is its call, or the model's text with a command in a code block."""

    def __init__(self, call: int, asked: Draft, result: int, answer: Draft) -> None:
        tool, given = str(asked.get("tool") or ""), asked.get("input")
        if asked["kind"] == "assistant":
            said = asked.get("text", "")
            tool, given = "bash", (FENCED.findall(said) or [said])[-1]
        super().__init__(tool, given, cast(Step, answer), call, result)
        # OpenAI's messages have no flag for failure, so the text is read whatever the command.
        if self.effect != LOOK and not answer.get("error") and prints_failure(self.text):
            self.answer = {**self.answer, "error": True}

    @property
    def files_read(self) -> tuple[str, ...]:
        return self.reads if self.fate == WORKED else ()

    @property
    def files_written(self) -> tuple[str, ...]:
        return self.writes if self.fate == WORKED else ()

    @cached_property
    def label(self) -> str:
        """The call in a few words."""
        return one_line(
            self.line or f"{self.tool} {' '.join(self.paths or self.writes or leaves(self.input))}", 80
        )

    @cached_property
    def goal(self) -> Hashable:
        """Equal for calls that try the same, so that a success answers a failure."""
        if self.effect == CHANGE and not self.line and (files := self.paths or self.writes):
            return self.tool, files[0]
        if self.commands and not any(command.inline for command in self.commands):
            return self.folder, *map(str, self.commands)
        return self.key

    @cached_property
    def from_user(self) -> bool:
        """Whether the result holds a person's answer or refusal."""
        worded = _USERS_WORDS.search(self.text) and not (self.files_read or self.fetches)
        return bool(self.said or _ASKS.search(self.name) or worded)


def latest_plan(attempts: Sequence[PastAttempt]) -> PastAttempt | None:
    """Return the last call that wrote the model's plan or list of things to do."""
    plans = (attempt for attempt in reversed(attempts) if _PLANS.search(attempt.name))
    return next((plan for plan in plans if plan.fate == WORKED), None)


def outdated(attempts: Sequence[PastAttempt]) -> dict[int, str]:
    """Return why each overtaken result can go, by its step. The latest of its kind always stays."""
    reasons: dict[int, str] = {}
    answers: set[tuple[int, str]] = set()
    latest: dict[int, PastAttempt] = {}
    reached: set[Hashable] = set()  # goals
    for attempt in reversed(attempts):
        if attempt.from_user:
            continue
        later = latest.get(attempt.key)
        if attempt.fate == FAILED and attempt.goal in reached:
            reasons[attempt.result] = "resolved"
        elif (attempt.key, attempt.text) in answers:
            reasons[attempt.result] = "duplicate"
        elif later and _replaces(later, attempt):
            reasons[attempt.result] = "superseded"
        answers.add((attempt.key, attempt.text))
        if attempt.fate in (WORKED, FAILED):
            latest.setdefault(attempt.key, attempt)
        if attempt.fate == WORKED:
            reached.add(attempt.goal)
    return reasons


def _replaces(later: PastAttempt, earlier: PastAttempt) -> bool:
    """Tell whether a later result of the same call will do. A second read may only say `unchanged`."""
    if earlier.effect == LOOK and earlier.fate == WORKED:
        return later.fate == WORKED and len(later.text) * 4 > len(earlier.text)
    return True


def open_failures(attempts: Sequence[PastAttempt]) -> list[PastAttempt]:
    """Return the last try at each goal that failed and has not been reached since."""
    reasons = outdated(attempts)
    last = {attempt.goal: attempt for attempt in attempts if attempt.fate == FAILED and not attempt.from_user}
    return sorted((one for one in last.values() if one.result not in reasons), key=lambda one: one.result)


def variant_that_passed(failed: PastAttempt, attempts: Sequence[PastAttempt]) -> PastAttempt | None:
    """Return the command that soon worked with words added, or under another program. It may do less."""
    if not (words := failed.label.split() if failed.line else []):
        return None
    start = attempts.index(failed) + 1
    for later in attempts[start : start + _SOON]:
        other = later.label.split()
        alike = set(words) < set(other) or (words[1:] == other[1:] != [] and other[0].startswith(words[0]))
        if alike and later.line and later.fate == WORKED and (failed.looks or not later.looks):
            return later
    return None
