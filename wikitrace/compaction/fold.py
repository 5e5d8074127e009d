"""The gist of a run: its goal, decisions, open problems and changed files, each with its ref."""

import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any

from wikitrace.compaction.event_rules import Judge, has_failed
from wikitrace.compaction.events import fault
from wikitrace.compaction.exchanges import (
    Exchange,
    exchange,
    latest_plan,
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


class Gist:
    """Lines gather oldest first, and where room is short the newest stay."""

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
        for _, step in steps:
            if step["kind"] == "assistant" and is_receipt(step.get("text", "")):
                self._carry(step["text"])
        for entry in from_steps(steps):
            if not entry.superseded_by:
                self.add(DECISIONS, f"{entry.kind} ({entry.by}): {entry.words}", entry.step)

    def _carry(self, earlier: str) -> None:
        """The lines of a gist that is itself being folded."""
        section = ""
        for line in earlier.splitlines():
            if line.removesuffix(":") in _SECTIONS:
                section = line.removesuffix(":")
            elif section and (cited := _CITED.fullmatch(line)):
                self.add(section, cited[1], cited[2])

    def add_exchanges(
        self, exchanges: Sequence[Exchange], among: Container[int], steps: Mapping[int, Any]
    ) -> None:
        """Those that are not `among` the folded steps still show what has been resolved since."""
        reasons = outdated(exchanges)
        last_tries = {this.attempt: this for this in exchanges}
        plan = latest_plan(exchanges)
        for this in exchanges:
            if this.result not in among:
                continue
            answer = steps[this.result]
            if this.from_user:
                self.add(ASKED, f"on `{this.label}`: {answer.get('said') or this.text}", this.result)
            elif this.failed and this.result not in reasons and last_tries[this.attempt] is this:
                lines = failure_lines(this.text)
                if not answer.get("cancelled"):
                    kin = variant_that_passed(this, exchanges)
                    since = f"; then `{kin.label}` passed" if kin else ""
                    self.add(PROBLEMS, f"`{this.label}`: {clip(' | '.join(lines), 200)}{since}", this.result)
            if this is plan:
                self.add(
                    PLAN,
                    clip("; ".join(dict.fromkeys(leaves(steps[this.call].get("input")))), 800),
                    this.call,
                )
            for file in this.writes:
                self.add(FILES, file, this.call)

    def add_values(self, exchanges: Sequence[Exchange], values: Mapping[int, list[str]]) -> None:
        """What a call made, such as an id, cannot be looked up again, so it comes last and stays longest."""
        reasons = outdated(exchanges)
        lines = []
        for this in exchanges:
            if this.result in values and not this.failed and not this.writes:
                ids = [value for value in values[this.result] if is_id(value)]
                brief = len(this.text) <= _BRIEF and this.text.strip() and this.result not in reasons
                text = (
                    f"`{this.label}`: {this.text}"
                    if brief
                    else " ".join(fitting(ids or values[this.result], 200))
                )
                worth = 2 * bool(brief or ids) + (not this.looks)
                lines.append((worth, this.result, text))
        for _, number, text in sorted(lines):
            self.add(VALUES, text, number)

    def add_events(self, steps: Numbered) -> None:
        typed = [(number, step["data"]) for number, step in steps if not fault(step.get("data"))]
        events = [event for _, event in typed]
        reasons = Judge(events, {event["id"]: at for at, event in enumerate(events)}).reasons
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
        """At most `size` bytes, unless what must never be lost takes more and it is not `strict`."""
        full = {
            name: [f"- {t} ({ref})" for t, ref in rows.items()]
            for name, rows in self._sections.items()
            if rows
        }
        needs = {name: _size(name, *lines) for name, lines in full.items()}
        rooms: dict[str, int] = {}
        for names in ([n for n in full if n != VALUES and (strict or n in _ESSENTIAL)], full):
            wanted = {name: needs[name] for name in names if name not in rooms}
            given = share(list(wanted.values()), size) if strict or names is full else wanted.values()
            rooms |= zip(wanted, given, strict=True)
            size -= sum(given)
        return "\n".join(line for name, lines in full.items() for line in _section(name, lines, rooms[name]))


def _size(*lines: str) -> int:
    """As JSON, where a quote and a line end take two bytes."""
    return sum(len(line.encode()) + line.count('"') + line.count("\\") + 3 for line in lines)


def _section(name: str, lines: list[str], size: int) -> list[str]:
    if _size(name, *lines) <= size:
        return [f"{name}:", *lines]
    kept = fitting(reversed(lines), size - _size(name) - _MORE, _size)
    return [f"{name}:", f"- and {len(lines) - len(kept):,} earlier", *reversed(kept)] if kept else []


def _exchanges(steps: Mapping[int, Any]) -> Iterable[Exchange]:
    for number, step in steps.items():
        if step["kind"] == "result" and isinstance(call := step.get("call"), int) and call in steps:
            yield exchange(call, steps[call], number, step)


def fold(run: Run, *, budget: int = BUDGET) -> str:
    """What an agent that has lost its history needs to go on, in at most `budget` tokens."""
    numbered = list(run.numbered())
    steps = dict(numbered)
    heading = f"Run {run.key.short} so far. `wt open REF` shows any step.\n"
    size = chars_for_tokens(budget) - _size(heading)
    gist = Gist(lambda number: run.key.ref([number]))
    said = [(number, step["text"]) for number, step in numbered if step["kind"] == "user" and "text" in step]
    for number, text in said:
        first = number == said[0][0]
        gist.add(GOAL if first else ASKED, clip(text, min(size // 8, 800 if first else 300)), number)
    exchanges = list(_exchanges(steps))
    gist.add_steps(numbered)
    gist.add_exchanges(exchanges, steps, steps)
    gist.add_events(numbered)
    known: set[str] = set()
    values = {}
    for this in exchanges:
        if not this.looks and not this.writes and len(this.text) < 2000:
            values[this.result] = worth_keeping(this.text, known)
            known.update(values[this.result])
    gist.add_values(exchanges, values)
    text = gist.write(size, strict=True)
    return heading + text if text else ""
