"""Ranking insights: by words, cited errors, the files and tools in play, topic and standing."""

import math
from collections import Counter
from functools import partial

from wikitrace.format.text import strip_controls
from wikitrace.model.failures import is_trouble, problems_in
from wikitrace.recall.index import cues
from wikitrace.recall.index.catalog import (
    Candidate,
    candidates,
    current_flags,
    is_current,
    may_offer,
    with_catalog,
)
from wikitrace.recall.index.database import Db
from wikitrace.recall.search import documents
from wikitrace.recall.search.found import Found, Shown
from wikitrace.recall.search.query import Query, asks_past
from wikitrace.recall.search.weights import weights
from wikitrace.store import Store

_ASIDE = 0.7  # for a question about the past, what a page counts for if its title and cue share no word
_CITING = f"""SELECT id FROM cues JOIN files USING (id) WHERE kind = '{cues.ERROR}' AND cue = ?
ORDER BY standing DESC LIMIT ?"""
_TEXTS = """SELECT id, title || '. ' || "when" || '. ' || body FROM files JOIN details USING (id)"""


def find_pages(store: Store, query: Query, limit: int, *, skip_file_scan: bool = False) -> list[Found]:
    errors = [problem.signature for problem in problems_in(query.text)] if is_trouble(query.text) else []
    near = {}
    if query.embed:
        texts = with_catalog(store, lambda db: db.execute(_TEXTS).fetchall())
        near = documents.nearest(store, query, texts)

    def read(db: Db) -> list[tuple[Candidate, documents.Match, dict[str, float]]]:
        cited = {row[0] for error in errors for row in db.execute(_CITING, (error, documents.CANDIDATES))}
        matches = documents.search(db, query, limit, [*cited, *list(near)[: documents.CANDIDATES]])
        pages = candidates(db, matches).items()
        return [(page, matches[n], {"error": float(n in cited), **near.get(n, {})}) for n, page in pages]

    rows = with_catalog(store, read, skip_file_scan=skip_file_scan)
    if skip_file_scan and not all(is_current(store, page) for page, _, _ in rows):
        rows = with_catalog(store, read)
    rows = [row for row in rows if applies(row[0], query)]
    branches = _branches(
        {page.entry.ref: match.words for page, match, _ in rows}, store.settings["recall.depth"]
    )
    table, found = weights(store), []
    aside = _ASIDE if asks_past(query.text) and not query.unasked else 1
    for page, match, cued in rows:
        signals = {
            "words": match.words,
            "coverage": match.coverage * (1 if match.cue else aside),
            "cue": match.cue,
            **cued,
            "files": float(_in_play(page.scope["paths"] + page.scope["files"], query)),
            "tools": float(any(tool.lower() in page.scope["tools"] for tool in query.tools)),
            "topic": float(branches[page.entry.ref]),
            "standing": (1 + math.tanh((page.entry.standing - 1) / 2)) / 2,
        }
        rank = sum(weight * signals.get(name, 0) for name, weight in table.items())
        found.append(as_found(store, page, rank, signals, match))
    return found


def as_found(
    store: Store,
    page: Candidate,
    rank: float,
    signals: dict[str, float],
    match: documents.Match | None = None,
) -> Found:
    ref, show = page.entry.ref, partial(_show, store, page, match.terms if match else set())
    down = f"descend {_quoted(ref)}"
    held, among = (list(match.held), match.among) if match else ([], 0)
    return Found(ref, "insights", ref.rpartition("/")[0], down, rank, signals, held, show, among)


def _quoted(ref: str) -> str:
    import shlex

    return ref if ref.replace("/", "").replace("-", "").isalnum() else shlex.quote(ref)


def _show(store: Store, page: Candidate, terms: set[str]) -> Shown | None:
    entry = page.entry
    flags = current_flags(store, entry) + ["candidate"] * (entry.status == "candidate")
    when = f"When: {entry.when}\n" if entry.when else ""
    text = when + ("" if page.body == entry.title else page.body)
    return Shown(entry.title, strip_controls(text).strip(), tuple(flags), terms)


def applies(page: Candidate, query: Query) -> bool:
    return not query.unasked or may_offer(page, query.host, [*query.files, *cues.files_in(query.text)])


def _in_play(globs: list[str], query: Query) -> bool:
    """The files in play are those being worked on, and those that the query names."""
    return bool(globs) and cues.takes_in(globs, [*query.files, *cues.files_in(query.text)])


def _branches(scores: dict[str, float], depth: int) -> dict[str, float]:
    """Going down the topic tree, how each page's branch compares with the strongest beside it."""
    mass: Counter[tuple[str, ...]] = Counter()
    topics = {ref: tuple(ref.split("/")[:-1][:depth]) for ref in scores}
    for ref, topic in topics.items():
        for level in range(len(topic)):
            mass[topic[: level + 1]] += round(1000 * scores[ref] ** 2)
    strongest = {branch[:-1]: size for branch, size in reversed(mass.most_common())}
    return {
        ref: math.prod(mass[topic[: n + 1]] / (strongest[topic[:n]] or 1) for n in range(len(topic)))
        for ref, topic in topics.items()
    }
