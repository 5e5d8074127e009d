"""What the recall benchmarks share: plain BM25, plain vector search, and the measure of silence."""

import os
import re
import sqlite3
from functools import cache
from statistics import mean


class Bm25:
    """FTS5 with the Porter stemmer, and the query's words joined by OR."""

    def __init__(self, texts):
        self.db = sqlite3.connect(":memory:")
        self.db.execute("CREATE VIRTUAL TABLE t USING fts5(name UNINDEXED, text, tokenize = porter)")
        self.db.executemany("INSERT INTO t VALUES (?, ?)", texts.items())

    def search(self, query, limit=10):
        words = " OR ".join(f'"{word}"' for word in dict.fromkeys(re.findall(r"[^\W_]+", query.lower())))
        sql = "SELECT name, -rank FROM t WHERE t MATCH ? ORDER BY rank LIMIT ?"
        return self.db.execute(sql, (words, limit)).fetchall()


@cache
def vector(text):
    from wikitrace.recall.search.models import embedder

    return embedder().embed([text])[0]


class Vectors:
    """Cosine alone, with the model that the extra uses."""

    def __init__(self, texts):
        import numpy as np

        self.names, self.vectors = list(texts), np.array([vector(text) for text in texts.values()])

    def search(self, query, limit=10):
        cosines = self.vectors @ vector(query)
        return [(self.names[n], float(cosines[n])) for n in (-cosines).argsort()[:limit]]


def configure(wikis, *, embed=False, rerank=None):
    if rerank:
        os.environ["WIKITRACE_RERANK_MODEL"] = rerank
    for wiki in wikis:
        path = wiki.path / "wikitrace.yaml"
        text = re.sub(r"embed: \w+", f"embed: {embed}", path.read_text(encoding="utf-8"))
        path.write_text(re.sub(r"rerank: \w+", f"rerank: {bool(rerank)}", text), encoding="utf-8")


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def percent(outcomes):
    return f"{100 * mean(outcomes):.1f}"


def answered_at(real, strange, silent=0.9):
    """The share of real queries above the best threshold that silences this share of the others."""
    cut = sorted(strange)[int(silent * len(strange))]
    return percent([score > cut for score in real])
