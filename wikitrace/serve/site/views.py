"""What each view of the site shows: lessons with their evidence and history, and runs with their impact."""

from collections import Counter
from collections.abc import Sequence
from difflib import unified_diff
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlencode

from markupsafe import Markup

from wikitrace.curate.log import log
from wikitrace.errors import NotFound
from wikitrace.evaluate.impact import impact, plots
from wikitrace.format.citation import Citation
from wikitrace.format.markup import with_refs
from wikitrace.format.page import LISTED, Page
from wikitrace.format.refs import parse_span
from wikitrace.format.steps import label_of, text_of
from wikitrace.format.text import clip, strip_controls
from wikitrace.recall.index.catalog import Entry, current_flags, entries
from wikitrace.recall.navigate.excerpt import Excerpt
from wikitrace.recall.navigate.listing import core_text
from wikitrace.recall.search import recall
from wikitrace.recall.shown import reach_run
from wikitrace.store import Run, Store
from wikitrace.store.history import history, page_pathspec
from wikitrace.store.lookup import find_page, find_run
from wikitrace.trust.citations import citation_problem
from wikitrace.trust.flags import flags_of
from wikitrace.trust.quotes import find_quote

T = TypeVar("T")
Facts = dict[str, Any]  # what a template is given


# Long lists, a screenful of rows at a time


class Paging(NamedTuple):
    first: int  # counted from 1
    last: int
    total: int
    earlier: str  # links, or nothing at either end
    later: str


def paged(rows: Sequence[T], query: dict[str, str], size: int, start: int = 1) -> tuple[Sequence[T], Paging]:
    """Return `size` rows, from the query's `from` or else from `start`, and where they stand."""
    asked = query.get("from", "")
    first = max(min(int(asked[:9]) if asked.isdecimal() else start, len(rows)), 1)
    last = min(first + size - 1, len(rows))

    def link(row: int) -> str:
        return "?" + urlencode({**query, "from": max(row, 1)})

    earlier, later = link(first - size) if first > 1 else "", link(last + 1) if last < len(rows) else ""
    return rows[first - 1 : last], Paging(first, last, len(rows), earlier, later)


# Lessons


def _tree(pages: list[Entry], here: str) -> list[tuple[str, int]]:
    """Return topics with their counts: those at the top, on the way to `here` and just below it."""
    paths = (entry.ref.split("/")[:-1] for entry in pages)
    counts = Counter(tuple(path[: depth + 1]) for path in paths for depth in range(len(path)))
    way = tuple(here.split("/"))
    return [("/".join(path), counts[path]) for path in sorted(counts) if path[:-1] == way[: len(path) - 1]]


def topic(store: Store, ref: str, query: dict[str, str]) -> Facts:
    pages = entries(store)
    below = [entry for entry in pages if not ref or entry.ref.startswith(f"{ref}/")]
    if ref and not below:
        raise NotFound(f"There is no topic {ref}.")
    shown, paging = paged(below, query, 100)
    return {
        "topic": ref,
        "tree": _tree(pages, ref),
        "core": "" if ref else core_text(store),
        "lessons": [
            (entry, current_flags(store, entry) if entry.status in LISTED else []) for entry in shown
        ],
        "total": len(below),
        "runs": len(store.summary_files()),
        "paging": paging,
    }


def page(store: Store, ref: str, query: dict[str, str]) -> Facts:
    found = find_page(store, ref)
    here = found.ref.rpartition("/")[0]
    return {
        "page": found,
        "topic": here,
        "tree": _tree(entries(store), here),
        "flags": flags_of(store, found),
        "against": [_proof(store, found, citation) for citation in found.against],
        "evidence": [_proof(store, found, citation) for citation in found.evidence],
    }


def _proof(store: Store, page: Page, citation: Citation) -> Facts:
    summary = store.summary(citation.run)
    task = summary.task_at(citation.steps[0]) if summary else None
    try:
        run = reach_run(store, citation.run)
        cuts = Excerpt(run, citation, page).steps(1500)
        steps = [(number, label_of(run[number]), text) for number, text in cuts.items()]
        problem = citation_problem(run, citation)
    except NotFound as error:
        steps, problem = [], str(error)
    return {"citation": citation, "task": task, "steps": steps, "problem": problem}


def search(store: Store, ref: str, query: dict[str, str]) -> Facts:
    """Return the hits of every layer, with the gate off, since a person can skim."""
    words, limits = query.get("q", "").strip(), {"insights": 6, "summaries": 5, "steps": 10}
    layers = {
        name: recall(store, words, limit=n, layer=name, gate=False) for name, n in limits.items() if words
    }
    return {"layers": {name: hits for name, hits in layers.items() if hits}}


def changes(store: Store, ref: str, query: dict[str, str]) -> Facts:
    found = log(store, ref or None, limit=50)
    diffs = {}
    with history(store) as past:
        for entry in (entry for entry in found.entries if ref and entry.pages):
            for edit in past.commit(entry.commit).edits(page_pathspec(entry.pages[0].ref)):
                old, new = (with_refs(text or "").splitlines() for text in (edit.before, edit.after))
                diffs[entry.commit] = [row for row in list(unified_diff(old, new, n=0))[2:] if row[0] != "@"]
    return {"ref": ref, "log": found, "diffs": diffs}


_WINDOW = 200
_LONGEST = 20_000  # characters of one step, unless it is asked for whole
_QUIET = ("system", "thought", "other", "event", "memory", "run")


# Runs


def listing(store: Store, ref: str, query: dict[str, str]) -> Facts:
    keys = {*store.summary_files(), *store.trajectory_files()}
    newest = sorted(keys, key=lambda key: (key.day != "undated", key.day, key.id), reverse=True)
    shown, paging = paged(newest, query, 100)
    return {"runs": [(key, store.summary(key)) for key in shown], "paging": paging}


def measures(store: Store, ref: str, query: dict[str, str]) -> Facts:
    result = impact(store, query.get("since"))
    # A drawing escapes its own text.
    drawn = [Markup(strip_controls(svg)) for svg in plots(result).values()]
    return {"impact": result, "plots": drawn, "report": str(result).partition("\n\n")[2]}


def timeline(store: Store, ref: str, query: dict[str, str]) -> Facts:
    """Return a run with one screenful of its steps. Only those are parsed."""
    key = find_run(store, ref)
    summary = store.summary(key)
    pages = [page for page in map(store.page, summary.insights if summary else ()) if page]
    facts = {"key": key, "summary": summary, "pages": pages, "lit": query.get("lit", "")}
    try:
        run = reach_run(store, key)
    except NotFound as error:
        return facts | {"header": {}, "steps": [], "paging": None, "away": str(error)}
    lit = parse_span(query["lit"]) if query.get("lit") else ()
    start = lit[0] - 20 if lit and lit[-1] > _WINDOW else 1
    numbers, paging = paged(range(1, len(run) + 1), query, _WINDOW, start)
    quotes = [c.quote for page in pages for c in page.evidence if c.run == key and c.steps == lit]
    quotes += [query["quote"]] if query.get("quote") else []
    steps = [_step(run, n, n in lit, quotes, query.get("whole") == str(n)) for n in numbers if n > 1]
    return facts | {"header": run.header, "steps": steps, "paging": paging, "away": ""}


def _step(run: Run, number: int, lit: bool, quotes: list[str], whole: bool) -> Facts:
    step, text = run[number], text_of(run[number])
    quote = next((words for words in quotes if lit and find_quote(text, words)), "")
    long = len(text) > 900 or text.count("\n") > 12
    return {
        "number": number,
        "label": label_of(step),
        "lit": lit,
        "text": text if whole else clip(text, _LONGEST, find_quote(text, quote)),
        "size": len(text),
        "cut": len(text) > _LONGEST and not whole,
        "long": long,
        "folded": not (lit or whole) and (long or step["kind"] in _QUIET),
        "quote": quote,
        "images": [f"/image/{run.key.day}/{image}" for image in step.get("images", [])],
    }
