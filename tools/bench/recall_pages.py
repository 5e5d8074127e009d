"""Recall of pages on a compiled wiki, by model-labelled queries, beside plain BM25 and vector search.

usage: python -m tools.bench.recall_pages WIKI [--embed] [--misses]

Make the wiki with `wt learn CORPUS`. A query whose label no page matches is counted apart: the runs
hold its lesson, but compiling made no page of it.
"""

import argparse
import re
import shutil
import tempfile
from functools import cache, partial
from pathlib import Path

from tools.bench import recall_queries, recall_queries_2
from tools.bench.recall_baselines import Bm25, Vectors, configure, percent, row
from wikitrace import Wiki
from wikitrace.format.markup import with_refs
from wikitrace.recall.search import recall
from wikitrace.store import Store

SETS = (recall_queries, recall_queries_2)
UNANSWERABLE = [query for queries in SETS for query in queries.UNANSWERABLE]


def labelled(texts):
    """Every answerable query with its right pages, of which the wiki may have none."""
    for label, queries in (item for one in SETS for item in one.ANSWERABLE.items()):
        right = {ref for ref, text in texts.items() if re.search(label, text, re.IGNORECASE)}
        yield from ((query, right) for query in queries)


def report(name, cases, ranked, gated, misses=False):
    """`ranked` gives refs with no gate, and `gated` those that would be shown."""

    def found(search, cases):
        return percent([bool(right & set(search(query)[:3])) for query, right in cases if right])

    def silent(queries):
        return percent([not gated(query) for query in queries]) if queries else "-"

    gated = cache(gated)
    halves = (f"{found(gated, cases[n::2])} / {silent(UNANSWERABLE[n::2])}" for n in (0, 1))
    lacking = [query for query, right in cases if not right]
    row(name, found(ranked, cases), found(gated, cases), silent(UNANSWERABLE), *halves, silent(lacking))
    if misses:
        wrong = [query for query, right in cases[::2] if right and not right & set(gated(query)[:3])]
        for query in [*wrong, *filter(gated, UNANSWERABLE[::2])]:
            print(f"    {query} -> {gated(query)[:3]}")


def baseline(name, cases, search):
    """Given the threshold that silences 90%, read off these very queries."""
    cut = sorted(max((s for _, s in search(q)), default=0) for q in UNANSWERABLE)[
        int(0.9 * len(UNANSWERABLE)) - 1
    ]
    report(name, cases, lambda q: [r for r, _ in search(q)], lambda q: [r for r, s in search(q) if s > cut])


def ours(name, cases, wiki, layer, misses=False):
    def refs(query, gate=True):
        return [hit.ref for hit in wiki.recall(query, layer=layer, gate=gate)]

    report(name, cases, lambda query: refs(query, gate=False), refs, misses)


def unasked(store, query, gate=True):
    return [hit.ref for hit in recall(store, query, unasked=True, gate=gate)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wiki")
    parser.add_argument("--embed", action="store_true", help="also vector search, and recall with the extra")
    parser.add_argument("--misses", action="store_true", help="list what went wrong in the tuning half")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        wiki = Wiki(shutil.copytree(Wiki(options.wiki).path, Path(folder, ".wikitrace")))
        store = Store.open(wiki.path)
        texts = {
            page.ref: with_refs(store.read(f"insights/{page.ref}.md")) for page in wiki.ls(all=True).insights
        }
        cases = list(labelled(texts))
        lacking = sum(not right for _, right in cases)
        print(f"{len(texts)} pages; {len(cases) - lacking} queries with a page, {lacking} with no page yet,")
        print(f"and {len(UNANSWERABLE)} with no answer.\n")
        row("Method", "Top 3, no gate", "Top 3", "Silent", "Tuning half", "Other half", "No page: silent")
        row(*["---"] * 7)
        baseline("BM25", cases, Bm25(texts).search)
        ours("WikiTrace, insights", cases, wiki, "insights")
        ours("WikiTrace", cases, wiki, None, options.misses)
        report("WikiTrace, unasked", cases, partial(unasked, store, gate=False), partial(unasked, store))
        if options.embed:
            baseline("Vectors", cases, Vectors(texts).search)
            configure([wiki], embed=True)
            ours("WikiTrace, embed", cases, wiki, None)


if __name__ == "__main__":
    main()
