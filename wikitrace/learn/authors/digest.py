"""A stretch of a run as numbered lines that fit a budget. What people said is cut last."""

import bisect
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wikitrace.format.steps import Step, command_of, label_of, leaves, text_of
from wikitrace.format.text import fitting, one_line
from wikitrace.learn.authors.shrink import shrink, without_repeats
from wikitrace.model.passages import refusal_words
from wikitrace.store import Run
from wikitrace.trust.origin import is_ours, is_outside

# A line gets its weight times a unit of characters, and the unit is the largest that fits.
_WEIGHTS = {"user": 40, "error": 5, "assistant": 2, "call": 1.5, "result": 1, "thought": 0.6}
_LEAST_UNIT = 70
_SHORTEST = 100  # a line that would be cut to less is left out
_OVERHEAD = 16


class Line(NamedTuple):
    step: int
    label: str
    text: str
    weight: float

    def size(self, unit: int) -> int:
        allowed = int(self.weight * unit)
        return min(len(self.text), allowed) if allowed >= min(_SHORTEST, len(self.text)) else 0


def standing_orders(run: Run) -> list[Line]:
    """Return the system prompt and sandbox settings, once each.

    Of a coding host's prompt, the project's part.
    """
    lines: dict[str, Line] = {}
    for number, step in run.numbered():
        if step["kind"] in ("assistant", "call"):
            break
        text = (
            one_line(text_of(step)) if step["kind"] in ("system", "event") and not step.get("actor") else ""
        )
        stock = "cwd" in run.header and not re.search(r"\b(?:AGENTS|CLAUDE|GEMINI)\.md", text[:100])
        if step.get("type") == "settings":
            lines.setdefault("settings", Line(number, "settings", one_line(text, 400), 1))
        elif text and not (stock or step.get("type")):
            lines.setdefault(text, Line(number, label_of(step), text, 1))
    return list(lines.values())


def lines_of(run: Run, first: int, last: int) -> list[Line]:
    lines = (_line(run, number, run[number]) for number in range(first, last + 1))
    found = list(_weighed(run, [line for line in lines if line and line.text]))
    if first == 1 and run.header.get("task") and all(line.label != "user" for line in found):
        found.insert(0, Line(1, "task", one_line(run.header["task"]), _WEIGHTS["user"]))
    return found


def _line(run: Run, number: int, step: Step) -> Line | None:
    label, kind = label_of(step), step["kind"]
    if step.get("inherited") or step.get("cancelled"):
        return None
    if is_ours(run, number):
        return None if kind == "call" else Line(number, "wiki", "(its own text, which is no evidence)", 1)
    if step.get("type") == "turn_aborted" or (kind == "system" and step.get("actor")):
        return Line(number, label, one_line(text_of(step)), _WEIGHTS["error"])
    if kind not in _WEIGHTS:
        return None
    if step.get("refused") and not is_outside(run, number):
        said = refusal_words(run, number) or one_line(text_of(step), 60)
        return Line(number, label, one_line(said), _WEIGHTS["user"])
    text = _call_text(step) if kind == "call" else text_of(step)
    if kind != "user" and len(folder := run.header.get("cwd", "")) > 12:
        text = text.replace(folder, "…")
    weight = _WEIGHTS.get(label, _WEIGHTS["error" if step.get("exit") else kind])
    return Line(number, "fetched" if is_outside(run, number) else label, one_line(text), weight)


def _call_text(step: Step) -> str:
    """Return a call's text. For a shell that is the command, and what the sandbox was asked to allow."""
    if not (command := command_of(step)):
        return text_of(step)
    permission = step["input"].get("sandbox_permissions")
    return f"{step.get('tool', '')} {command}" + (
        f" … sandbox_permissions: {permission}" if permission else ""
    )


def _weighed(run: Run, lines: list[Line]) -> Iterator[Line]:
    """Yield the lines with their weights.

    Lessons lie in a call that failed and the two after it. A result that was seen before says little.
    """
    failed = {run[line.step].get("call") for line in lines if line.label in ("error", "refused")}
    fields: dict[str, int] = {}
    results, near = set(), 0
    for line in lines:
        near = 2 if line.label in ("error", "refused") else near
        if line.label == "call" and (line.step in failed or near > 0):
            near -= line.step not in failed
            line = line._replace(weight=_WEIGHTS["error"] - 1)
        elif line.label == "result":
            weight = 0.1 if line.text in results else line.weight
            results.add(line.text)
            line = line._replace(text=without_repeats(line.text, line.step, fields), weight=weight)
        yield line


def _cost(lines: Sequence[Line], unit: int) -> int:
    return sum(size + _OVERHEAD for line in lines if (size := line.size(unit)))


def fitting_end(lines: Sequence[Line], task_starts: Sequence[int], room: int) -> int:
    """Return where the first part ends: after a task if one fits, else a turn, else a call. 0 if all fits."""
    cut = len(fitting(lines, room, lambda line: _cost([line], _LEAST_UNIT), at_least=4))
    if cut == len(lines):
        return 0
    near, step = lines[cut // 3 + 1 : cut + 1], lines[cut].step
    tasks = [start for start in task_starts if near[0].step <= start <= step]
    turns = [line.step for line in near if line.label == "user"]
    calls = [line.step for line in near if line.label == "call"]
    return (tasks or turns or calls or [step])[-1] - 1


def render(run: Run, lines: Sequence[Line], room: int) -> str:
    unit = max(bisect.bisect_right(range(room + 1), room, key=lambda unit: _cost(lines, unit)) - 1, 3)
    calls = (run[line.step].get("input") for line in lines if line.label.startswith("call"))
    used = {leaf for given in calls for leaf in leaves(given) if len(leaf) < 60 and re.search(r"\d", leaf)}
    sized = ((line, line.size(unit)) for line in lines)
    return "\n".join(
        f"{line.step} {line.label}: {shrink(line.text, size, used)}" for line, size in sized if size
    )
