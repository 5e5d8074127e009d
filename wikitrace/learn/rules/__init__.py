"""Lessons that need no model. Each rule reads runs one by one, then weighs what they showed together."""

from collections.abc import Iterator
from typing import Protocol

from wikitrace.learn.rules import call_fixes, checks, command_fixes, corrections
from wikitrace.learn.rules.lesson import Lesson, Observation, RunObservation
from wikitrace.model.trace import Trace


class Rule(Protocol):
    def observe(self, trace: Trace) -> Iterator[Observation]: ...

    def weigh(self, subject: str, seen: list[RunObservation]) -> Iterator[Lesson]: ...


RULES: dict[str, Rule] = {
    "command": command_fixes,
    "call": call_fixes,
    "correction": corrections,
    "checks": checks,
}
