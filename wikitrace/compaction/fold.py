"""The fold of a run: its goal, decisions, open problems and changed files, each with its ref."""

import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any

from wikitrace.compaction.events import EventRules, fault, has_failed
from wikitrace.compaction.outdated import (
    PastAttempt,
    latest_plan,
    open_failures,
    outdated,
    variant_that_passed,
)
from wikitrace.compaction.receipts import is_id, is_receipt, worth_keeping
from wikitrace.format.steps import leaves
from wikitrace.format.text import (
    chars_for_tokens,
    clip,
    fitting,
    one_line,
    share,
    strip_controls,
)
from wikitrace.model.calls import LOOK, WORKED
from wikitrace.model.failures import failure_lines
from wikitrace.recall.ledger import from_steps
from wikitrace.store import Run

BUDGET = 1500
GOAL, ASKED, DECISIONS, PROBLEMS = "Goal", "The user said", "Decisions", "Open problems"
PLAN, FILES, VALUES = "Latest plan", "Files changed", "Values seen"
_SECTIONS = (GOAL, ASKED, DECISIONS, PROBLEMS, PLAN, FILES, VALUES)
_ESSENTIAL = (ASKED, DECISIONS, PROBLEMS, PLAN)
_CITED = re.compile(r"- (.*) \(([0-9a-f]{8}:\d+)\)")
_BRIEF = 80  # A result no longer than this is quoted.
_MORE = 30  # bytes of the line that counts what was left out

Numbered = Sequence[tuple[int, Any]]


class Fold:
    """Gathers lines, oldest first. Where they do not all fit, the newest stay."""

    def __init__(self, ref: Callable[[int], str]) -> None:
        self._ref = ref
        self._sections: dict[str, dict[str, str]] = {name: {} for name in _SECTIONS}

    def add(self, section: str, text: str, ref: int | str) -> None:
        lines = self._sections[section]
        if section == PLAN:
            lines.clear()
        if text := one_line(strip_controls(text)):
            lines.pop(text, None)
            lines[text] = ref if isinstance(ref, str) else self._ref(ref)

    def add_steps(self, steps: Numbered) -> None:
        """Add the decisions in these steps, and the lines of any earlier fold among them."""
        for _, step in steps:
            if step["kind"] == "assistant" and is_receipt(step.get("text", "")):
                self._carry(step["text"])
        for entry in from_steps(steps):
            if not entry.superseded_by:
                self.add(DECISIONS, f"{entry.kind} ({entry.by}): {entry.words}", entry.step)

    def _carry(self, earlier: str) -> None:
        """Add the lines of a fold that is itself being folded."""
        section = ""
        for line in earlier.splitlines():
            if line.removesuffix(":") in _SECTIONS:
                section = line.removesuffix(":")
            elif section and (cited := _CITED.fullmatch(line)):
                self.add(section, cited[1], cited[2])

    def add_attempts(self, attempts: Sequence[PastAttempt], among: Container[int]) -> None:
        """Add what came of the attempts `among` these steps. The others show what has been resolved since."""
        for failed in open_failures(attempts):
            if failed.result in among:
                error = clip(" | ".join(failure_lines(failed.text)), 200)
                variant = variant_that_passed(failed, attempts)
                since = f"; then `{variant.label}` passed" if variant else ""
                self.add(PROBLEMS, f"`{failed.label}`: {error}{since}", failed.result)
        if (plan := latest_plan(attempts)) and plan.result in among:
            self.add(PLAN, clip("; ".join(dict.fromkeys(leaves(plan.input))), 800), plan.call)
        for attempt in (attempt for attempt in attempts if attempt.result in among):
            if attempt.from_user:
                self.add(ASKED, f"on `{attempt.label}`: {attempt.said or attempt.text}", attempt.result)
            for file in attempt.files_written:
                self.add(FILES, file, attempt.call)

    def add_values(self, attempts: Sequence[PastAttempt], values: Mapping[int, list[str]]) -> None:
        """Add what results showed. An id that a call made cannot be looked up again, so it stays longest."""
        reasons = outdated(attempts)
        lines = []
        for attempt in attempts:
            number = attempt.result
            if number not in values or attempt.fate != WORKED or attempt.writes:
                continue
            ids = [value for value in values[number] if is_id(value)]
            brief = len(attempt.text) <= _BRIEF and attempt.text.strip() and number not in reasons
            text = (
                f"`{attempt.label}`: {attempt.text}"
                if brief
                else " ".join(fitting(ids or values[number], 200))
            )
            worth = 2 * bool(brief or ids) + (attempt.effect != LOOK)
            lines.append((worth, number, text))
        for _, number, text in sorted(lines):
            self.add(VALUES, text, number)

    def add_events(self, steps: Numbered) -> None:
        """Add the failures and changed files among the typed events that nothing has overtaken."""
        typed = [(number, step["data"]) for number, step in steps if not fault(step.get("data"))]
        events = [event for _, event in typed]
        reasons = EventRules(events, {event["id"]: at for at, event in enumerate(events)}).reasons
        for at, (number, event) in enumerate(typed):
            if at in reasons:
                continue
            if has_failed(event):
                fields = {
                    name: v for name, v in event.items() if name not in ("id", "timestamp", "parent_id")
                }
                self.add(PROBLEMS, clip(" ".join(leaves(fields)), 200), number)
            elif event["type"] in ("file_edit", "artifact_created"):
                self.add(FILES, event["path"], number)

    def write(self, size: int, *, strict: bool = False) -> str:
        """Return at most `size` bytes. Unless it is `strict`, the essential sections stay whole past that."""
        sections = {
            name: [f"- {text} ({ref})" for text, ref in lines.items()]
            for name, lines in self._sections.items()
            if lines
        }
        needs = {name: _size(name, *lines) for name, lines in sections.items()}
        if strict:
            first = _shared({name: need for name, need in needs.items() if name != VALUES}, size)
        else:
            first = {name: need for name, need in needs.items() if name in _ESSENTIAL}
        rest = {name: need for name, need in needs.items() if name not in first}
        allowed = first | _shared(rest, size - sum(first.values()))
        return "\n".join(line for name in sections for line in _section(name, sections[name], allowed[name]))


def _shared(needs: dict[str, int], size: int) -> dict[str, int]:
    return dict(zip(needs, share(list(needs.values()), size), strict=True))


def _size(*lines: str) -> int:
    """Return the bytes of these lines as JSON, where a quote and a line end take two."""
    return sum(len(line.encode()) + line.count('"') + line.count("\\") + 3 for line in lines)


def _section(name: str, lines: list[str], size: int) -> list[str]:
    if _size(name, *lines) <= size:
        return [f"{name}:", *lines]
    kept = fitting(reversed(lines), size - _size(name) - _MORE, _size)
    return [f"{name}:", f"- and {len(lines) - len(kept):,} earlier", *reversed(kept)] if kept else []


def _attempts(steps: Mapping[int, Any]) -> Iterable[PastAttempt]:
    for number, step in steps.items():
        if step["kind"] == "result" and isinstance(call := step.get("call"), int) and call in steps:
            yield PastAttempt(call, steps[call], number, step)


def fold_run(run: Run, *, budget: int = BUDGET) -> str:
    """Return what an agent that has lost its history needs to go on, in at most `budget` tokens."""
    numbered = list(run.numbered())
    steps = dict(numbered)
    heading = f"Run {run.key.short} so far. `wt open REF` shows any step.\n"
    size = chars_for_tokens(budget) - _size(heading)
    fold = Fold(lambda number: run.key.ref([number]))
    said = [(number, step["text"]) for number, step in numbered if step["kind"] == "user" and "text" in step]
    for number, text in said:
        first = number == said[0][0]
        fold.add(GOAL if first else ASKED, clip(text, min(size // 8, 800 if first else 300)), number)
    attempts = list(_attempts(steps))
    fold.add_steps(numbered)
    fold.add_attempts(attempts, steps)
    fold.add_events(numbered)
    known: set[str] = set()
    values = {}
    for attempt in attempts:
        if attempt.effect != LOOK and not attempt.writes and len(attempt.text) < 2000:
            values[attempt.result] = worth_keeping(attempt.text, known)
            known.update(values[attempt.result])
    fold.add_values(attempts, values)
    text = fold.write(size, strict=True)
    return heading + text if text else ""
