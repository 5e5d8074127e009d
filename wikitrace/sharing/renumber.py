"""Two copies of one run become one. A trajectory is never merged as text.

The copy that others may already cite keeps every line. Our steps that it lacks, by key, go after it, and
what we wrote about the run is renumbered in the same change.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from wikitrace.format.page import parse_page
from wikitrace.format.refs import RunKey, parse_span
from wikitrace.format.steps import dump_line, load_step
from wikitrace.format.summary import parse_summary, resealed
from wikitrace.sharing.moves import markdown_paths
from wikitrace.sharing.requote import cut_quotes, recited
from wikitrace.store import Run, files
from wikitrace.store.change import Change
from wikitrace.trust.citations import citation_problem


class Joined(NamedTuple):
    text: str
    numbers: dict[int, int]  # from the steps of our copy to those of `text`


def join(kept: str, ours: str) -> Joined:
    lines, places, numbers = kept.split("\n")[:-1], dict[str, int](), dict[int, int]()
    for number, line in enumerate(lines, 1):
        places.setdefault(_identity(line, number), number)
    for number, line in enumerate(ours.split("\n")[:-1], 1):
        if (identity := _identity(line, number)) not in places:
            step = load_step(files.encode(line))
            if type(call := step.get("call")) is int and numbers.get(call, call) != call:
                line = dump_line({**step, "call": numbers[call]}).decode()[:-1]
            lines.append(line)
            places[identity] = len(lines)
        numbers[number] = places[identity]
    return Joined("".join(line + "\n" for line in lines), numbers)


def _identity(line: str, number: int) -> str:
    return "" if number == 1 else str(load_step(files.encode(line)).get("key") or f"{number} {line}")


def adopt(change: Change, key: RunKey, kept: str, ours: str) -> None:
    """Store the joined run, and make our summary and citations true of it."""
    joined = join(kept, ours)
    change.put(key.trajectory, joined.text)
    if joined.text.startswith(ours):
        return
    summary = change.read(key.summary)
    if summary and parse_summary(key, summary).steps <= len(joined.numbers):
        change.put(key.summary, resealed(summary, _relinked(summary, key, joined.numbers)))
    with TemporaryDirectory(dir=change.store.local) as folder:
        run = Run(key, Path(folder, "run"))
        run.path.write_bytes(files.encode(joined.text))
        for path in markdown_paths(change, "insights/"):
            if key.trajectory in (text := change.read(path) or ""):
                change.put(path, _recited(text, path, run, joined.numbers))


def _relinked(text: str, key: RunKey, numbers: Mapping[int, int]) -> str:
    def link(found: re.Match[str]) -> str:
        steps = parse_span(found[1])
        moved = sorted(numbers.get(step, step) for step in steps)
        whole = steps[-1] - steps[0] == len(steps) - 1  # a task's range must stay one range
        return key.link(range(moved[0], moved[-1] + 1) if whole else moved)

    return re.sub(rf"\[steps? (\d[\d,-]*)\]\([^)]*/{key.id}\.jsonl[^)]*\)", link, text)


def _recited(text: str, path: str, run: Run, numbers: Mapping[int, int]) -> str:
    """Renumber a page's citations. One from the other copy would then fail, and so is left as it is."""
    page = parse_page("", text)
    for old in (citation for citation in page.citations if citation.run == run.key):
        moved = old._replace(steps=tuple(sorted({numbers.get(step, step) for step in old.steps})))
        cuts = cut_quotes(run, moved) if moved.steps[-1] <= len(run) else []
        new = next((c for c in (moved, old, *cuts) if not citation_problem(run, c)), old)
        text = text if new == old else recited(text, path, old, new)
    return text
