"""Word search over pages or summaries: FTS5 finds the candidates, and Python measures them."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from wikitrace.search.cache import Db
from wikitrace.search.query import Query
from wikitrace.search.words import is_unspaced, terms
from wikitrace.store import Store

# `head` is a title and `cue` says when it applies; `scene` is what the cited runs were doing.
SCHEMA = """CREATE VIRTUAL TABLE words USING fts5(head, cue, body, scene, tokenize = ascii);
CREATE VIRTUAL TABLE vocabulary USING fts5vocab(words, row)"""

_BM25 = "bm25(words, 3, 3, 1, 0.4)"
_SCENE = 0.6  # what a term counts for when only the scene has it
_SEARCHED = 40  # terms
_POSTINGS = 6000  # rows that one search may score; the commonest terms are left to the second pass
CANDIDATES = 30
_UNSEEN = 30  # documents assumed beyond the index: a small wiki says little about which words are rare


class Match(NamedTuple):
    words: float
    coverage: float
    cue: float
    held: dict[str, float]  # the query's terms that it has, and what each counts for
    terms: set[str]


def put(db: Db, number: int, *columns: str) -> None:
    db.execute(
        "INSERT INTO words (rowid, head, cue, body, scene) VALUES (?, ?, ?, ?, ?)",
        (number, *(" ".join(terms(text)) for text in columns)),
    )


def rarity(term: str, holders: float, total: int) -> float:
    """IDF. A pair of signs that nothing holds mostly straddles two words, so it counts for little."""
    weight = math.log(1 + (max(total - holders, 0) + _UNSEEN) / (holders + 0.5))
    return weight if holders or not is_unspaced(term) else weight / 8


def coverage(parts: Iterable[Sequence[str]], held: dict[str, float], weights: dict[str, float]) -> float:
    """The best share of one part's weight that is held."""
    shares = (
        sum(weights[term] * held[term] for term in part if term in held) / sum(weights[term] for term in part)
        for part in parts
        if part
    )
    return max(shares, default=0.0)


def search(db: Db, parts: list[list[str]], wanted: int, also: Iterable[int] = ()) -> dict[int, Match]:
    """By row, the best documents for `Query.parts`, with some to spare, and those named in `also`."""
    asked = parts[0]
    total = db.execute("SELECT count(*) FROM files").fetchone()[0]
    holders = _holders(db, asked)
    weights = {term: rarity(term, holders.get(term, 0), total) for term in asked}
    scores = dict.fromkeys(also, 0.0) | _candidates(db, holders, max(CANDIDATES, 2 * wanted))
    best = max(scores.values(), default=0) or 1
    marks = ",".join(map(str, scores))
    rows = db.execute(f"SELECT rowid, head, cue, body, scene FROM words WHERE rowid IN ({marks})").fetchall()
    found, sought = {}, set(asked)
    for number, *columns in rows:
        head, cue, body, scene = (set(column.split()) for column in columns)
        own = head | cue | body
        held = dict.fromkeys(sought & scene, _SCENE) | dict.fromkeys(sought & own, 1.0)
        named = max(_named(part, sought, weights, total) for part in (head, cue))
        found[number] = Match(scores[number] / best, coverage(parts, held, weights), named, held, own)
    return found


def nearest(store: Store, query: Query, texts: Iterable[tuple[int, str]]) -> dict[int, dict[str, float]]:
    """With `recall.embed`, the signals of meaning for each document, closest first."""
    from wikitrace.search.meaning import cosines, spread

    near = cosines(store, query.text, dict(texts))
    ordered = sorted(spread(near).items(), key=lambda item: -near[item[0]])
    return {number: {"meaning": meaning, "cosine": near[number]} for number, meaning in ordered}


def _holders(db: Db, asked: list[str]) -> dict[str, int]:
    rows = (db.execute("SELECT term, doc FROM vocabulary WHERE term = ?", (t,)).fetchone() for t in asked)
    return dict(row for row in rows if row)


def _candidates(db: Db, holders: dict[str, int], count: int) -> dict[int, float]:
    chosen: list[str] = []
    postings = 0
    for term in sorted(holders, key=holders.__getitem__)[:_SEARCHED]:
        postings += holders[term]
        if chosen and postings > _POSTINGS:
            break
        chosen.append(f'"{term}"')
    sql = f"SELECT rowid, -{_BM25} AS score FROM words WHERE words MATCH ? ORDER BY score DESC LIMIT ?"
    return dict(db.execute(sql, (" OR ".join(chosen), count))) if chosen else {}


def _named(part: set[str], sought: set[str], weights: dict[str, float], total: int) -> float:
    """How much of a title or cue the query holds. A word or two in common can be chance."""
    shared, typical = part & sought, rarity("", 1 + total / 50, total)
    held = sum(weights[term] for term in shared)
    return held / (held + typical * (len(part) - len(shared) + 1))
