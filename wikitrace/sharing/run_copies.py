"""Joins two machines' copies of one run, and keeps the citations of it true.

A trajectory is never merged as text. The copy that others may already cite keeps every line. Our steps that
it lacks, by key, go after it, and what we wrote about the run is renumbered in the same change.

The copies can also differ in what was redacted. A citation is then changed only so that it holds for both:
its quote is cut to the part that neither hides, or its steps are widened.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from wikitrace.format.citation import Citation
from wikitrace.format.page import parse_page, replace_line
from wikitrace.format.refs import RunKey, parse_span, show_span, way_up
from wikitrace.format.steps import dump_line, load_step, text_of
from wikitrace.format.summary import parse_summary, resealed
from wikitrace.format.text import one_line
from wikitrace.importing.originals import SOURCE as COMPACTION
from wikitrace.learn.authors.survey.coverage import DISTILLED
from wikitrace.redact.spans import PLACEHOLDER
from wikitrace.sharing.reconcile import markdown_paths
from wikitrace.store import Run, files
from wikitrace.store.change import Change
from wikitrace.store.records import Row, parse_rows, writer
from wikitrace.trust.citations import citation_problem, locate_quote
from wikitrace.trust.flags import Runs, recent_runs

_SHORTEST = 4  # characters; less proves nothing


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


def moves_receipts(kept: str, ours: str) -> bool:
    """Tell whether a join would move steps that receipts name, in conversations that we cannot reach."""
    if load_step(files.encode(ours.partition("\n")[0])).get("source") != COMPACTION:
        return False
    return any(old != new for old, new in join(kept, ours).numbers.items())


def adopt(change: Change, key: RunKey, kept: str, ours: str) -> None:
    """Store the joined run, and make our summary, records and citations true of it."""
    joined = join(kept, ours)
    change.put(key.trajectory, joined.text)
    if joined.text.startswith(ours):
        return
    _renumber_records(change, key, joined.numbers)
    summary = change.read(key.summary)
    if summary and parse_summary(key, summary).steps <= len(joined.numbers):
        change.put(key.summary, resealed(summary, _relinked(summary, key, joined.numbers)))
    with TemporaryDirectory(dir=change.store.local) as folder:
        run = Run(key, Path(folder, "run"))
        run.path.write_bytes(files.encode(joined.text))
        for path in markdown_paths(change, "insights/"):
            if key.trajectory in (text := change.read(path) or ""):
                change.put(path, _renumbered(text, path, run, joined.numbers))


def _renumber_records(change: Change, key: RunKey, numbers: Mapping[int, int]) -> None:
    """Renumber the records that this machine wrote. Those of others speak of their own copies."""
    for kind in ("ledger", DISTILLED):
        path = f"records/{kind}/{writer(change.store.root)}.jsonl"
        rows = list(parse_rows((change.read(path) or "").split("\n")))
        if (moved := [new for row in rows for new in _moved_rows(row, key, numbers)]) != rows:
            change.put(path, b"".join(map(dump_line, moved)).decode())


def _moved_rows(row: Row, key: RunKey, numbers: Mapping[int, int]) -> list[Row]:
    """Return a record with its steps renumbered. A range that falls apart becomes a row for each part."""
    run, _, step = str(row.get("supersedes")).partition(":")
    if run == key.short and step.isdecimal():
        row = {**row, "supersedes": key.ref([numbers.get(int(step), int(step))])}
    if row.get("run") != key.id:
        return [row]
    if type(row.get("first")) is type(row.get("last")) is int:
        steps = (new for old, new in numbers.items() if row["first"] <= old <= row["last"])
        spans = map(parse_span, filter(None, show_span(steps).split(",")))
        return [{**row, "first": span[0], "last": span[-1]} for span in spans] or [row]
    return [{**row, "step": numbers.get(row["step"], row["step"])} if type(row.get("step")) is int else row]


def _relinked(text: str, key: RunKey, numbers: Mapping[int, int]) -> str:
    def link(found: re.Match[str]) -> str:
        steps = parse_span(found[1])
        moved = sorted(numbers.get(step, step) for step in steps)
        whole = steps[-1] - steps[0] == len(steps) - 1  # a task's range must stay one range
        return key.link(range(moved[0], moved[-1] + 1) if whole else moved)

    return re.sub(rf"\[steps? (\d[\d,-]*)\]\([^)]*/{key.id}\.jsonl[^)]*\)", link, text)


def _renumbered(text: str, path: str, run: Run, numbers: Mapping[int, int]) -> str:
    """Renumber a page's citations. One from the other copy would then fail, and so is left as it is."""
    page = parse_page("", text)
    for old in (citation for citation in page.citations if citation.run == run.key):
        moved = old._replace(steps=tuple(sorted({numbers.get(step, step) for step in old.steps})))
        cuts = _cut_quotes(run, moved) if moved.steps[-1] <= len(run) else []
        new = next((c for c in (moved, old, *cuts) if not citation_problem(run, c)), old)
        text = text if new == old else _with_citation(text, path, old, new)
    return text


def requote(change: Change, paths: Iterable[str], runs: Runs | None = None) -> None:
    """Mend the citations of these pages that fail here, where the cause is another copy of the run."""
    runs = runs or recent_runs(change.store)
    for path in list(paths):
        old = text = change.read(path) or ""
        page = parse_page("", text)
        for citation in page.citations:
            run = runs(citation.run)
            if run is not None and citation.steps[-1] <= len(run) and citation_problem(run, citation):
                mended = next((c for c in _variants(run, citation) if not citation_problem(run, c)), None)
                text = _with_citation(text, path, citation, mended) if mended else text
        if text != old:
            change.put(path, text)


def _with_citation(text: str, path: str, old: Citation, new: Citation) -> str:
    """Replace a citation's line. Whatever a person wrote after the quote stays."""
    line = text.split("\n")[old.line - 1].removesuffix("\r")
    remark = line[line.find(old.quote, line.find("): `")) + len(old.quote) :].lstrip(" ").lstrip("`")
    return replace_line(text, old.line, new.render(way_up(path)) + remark)


def _variants(run: Run, citation: Citation) -> Iterator[Citation]:
    yield from _cut_quotes(run, citation)
    for found in sorted(
        locate_quote(run, range(1, len(run) + 1), citation.quote),
        key=lambda found: abs(found.step - citation.steps[0]),
    ):
        answers = (number for number, step in run.numbered() if step.get("call") == found.step)
        yield citation._replace(steps=tuple(sorted({*citation.steps, found.step, *answers})))


def _cut_quotes(run: Run, citation: Citation) -> list[Citation]:
    """Return the citation with each part of its quote that lies beside a redaction, longest first."""
    parts = re.split(PLACEHOLDER, citation.quote)
    pieces = set(parts) if len(parts) > 1 else set()
    for number in citation.steps:
        around = re.split(PLACEHOLDER, one_line(text_of(run[number])))
        for part in parts if len(around) > 1 else ():
            cuts = range(1, len(part))
            pieces.update(part[:n] for text in around[:-1] for n in cuts if text.endswith(part[:n]))
            pieces.update(part[n:] for text in around[1:] for n in cuts if text.startswith(part[n:]))
    quotes = sorted({piece.strip() for piece in pieces}, key=lambda quote: (-len(quote), quote))
    return [citation._replace(quote=quote) for quote in quotes if len(quote) >= _SHORTEST]
