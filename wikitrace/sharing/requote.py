"""Keeping citations true when two machines hold different copies of one run.

The copies can differ in what was redacted and in how steps are numbered. A citation is changed only so that
it holds for both: its quote is cut to the part that neither hides, or its steps are widened.
"""

import re
from collections.abc import Iterable, Iterator

from wikitrace.format.citation import Citation
from wikitrace.format.page import parse_page, replace_line
from wikitrace.format.refs import way_up
from wikitrace.format.steps import text_of
from wikitrace.format.text import one_line
from wikitrace.redact.spans import PLACEHOLDER
from wikitrace.store import Run
from wikitrace.store.change import Change
from wikitrace.trust.citations import citation_problem, locate_quote
from wikitrace.trust.flags import Runs, recent_runs

_SHORTEST = 4  # characters; less proves nothing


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
                text = recited(text, path, citation, mended) if mended else text
        if text != old:
            change.put(path, text)


def recited(text: str, path: str, old: Citation, new: Citation) -> str:
    """Replace a citation's line. Whatever a person wrote after the quote stays."""
    line = text.split("\n")[old.line - 1].removesuffix("\r")
    remark = line[line.find(old.quote, line.find("): `")) + len(old.quote) :].lstrip(" ").lstrip("`")
    return replace_line(text, old.line, new.render(way_up(path)) + remark)


def _variants(run: Run, citation: Citation) -> Iterator[Citation]:
    yield from cut_quotes(run, citation)
    for found in sorted(
        locate_quote(run, range(1, len(run) + 1), citation.quote),
        key=lambda found: abs(found.step - citation.steps[0]),
    ):
        answers = (number for number, step in run.numbered() if step.get("call") == found.step)
        yield citation._replace(steps=tuple(sorted({*citation.steps, found.step, *answers})))


def cut_quotes(run: Run, citation: Citation) -> list[Citation]:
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
