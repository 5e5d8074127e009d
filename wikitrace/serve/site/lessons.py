"""The views of lessons: a topic, a page beside its evidence, a search, and the history."""

from collections import Counter
from difflib import unified_diff
from typing import Any

from wikitrace.curate.log import log
from wikitrace.errors import NotFound
from wikitrace.format.citation import Citation
from wikitrace.format.markup import with_refs
from wikitrace.format.page import LISTED, Page
from wikitrace.format.steps import label_of
from wikitrace.recall.index.catalog import Entry, current_flags, entries
from wikitrace.recall.navigate.excerpt import Excerpt
from wikitrace.recall.navigate.listing import core_text
from wikitrace.recall.search import recall
from wikitrace.recall.shown import reach_run
from wikitrace.serve.site.paging import paged
from wikitrace.store import Store
from wikitrace.store.history import history, page_pathspec
from wikitrace.store.lookup import find_page
from wikitrace.trust.citations import citation_problem
from wikitrace.trust.flags import flags_of

Facts = dict[str, Any]


def _tree(pages: list[Entry], here: str) -> list[tuple[str, int]]:
    """Topics with their counts: those at the top, and those on the way to `here` and just below it."""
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
    """A person can skim, so every layer answers and the gate is off."""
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
