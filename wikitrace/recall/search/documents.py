"""Word search over pages or summaries: FTS5 finds the candidates, and Python measures them."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from wikitrace.model.words import FORM_MARK, PLAIN, forms, is_unspaced
from wikitrace.recall.index.database import Db
from wikitrace.recall.search.query import Query
from wikitrace.store import Store

_BM25 = "bm25(words, 3, 3, 1, 0.2)"
_PLAIN = 0.35  # what an everyday word counts for, or a name or id that no document holds
_LONE = 0.7  # what one telling word counts for, of several
_SEARCHED = 40  # terms
_POSTINGS = 3000  # rows that one search may score; the commonest terms are left to the second pass
CANDIDATES = 30
_UNSEEN = 30  # documents assumed beyond the index: a small wiki says little about which words are rare


class DocumentMatch(NamedTuple):
    words: float
    coverage: float
    cue: float
    held: set[str]  # the query's terms that it has
    terms: set[str]
    among: int


def rarity(term: str, holders: float, total: int) -> float:
    """Return a term's IDF. A pair of signs that nothing holds mostly straddles two words, so gets little."""
    weight = math.log(1 + (max(total - holders, 0) + _UNSEEN) / (holders + 0.5))
    return weight if holders or not is_unspaced(term) else weight / 8


def search(db: Db, query: Query, wanted: int, also: Iterable[int] = ()) -> dict[int, DocumentMatch]:
    """Return by row the best documents, with some to spare, and those named in `also`.

    The words of a page's cited steps help to order it, but only its own words make it fit.
    """
    total = db.execute("SELECT count(*) FROM files").fetchone()[0]
    variants = _variants(db, query)
    counts = _holders(db, [*query.words, *variants])
    holders = {variants[form]: counts[form] for form in variants} | counts
    light = PLAIN.union(term for term in query.particulars if term not in holders)
    weights = {t: rarity(t, holders.get(t, 0), total) * (_PLAIN if t in light else 1) for t in query.words}
    scores = dict.fromkeys(also, 0.0) | _candidates(db, counts, max(CANDIDATES, 2 * wanted))
    best, typical = max(scores.values(), default=0) or 1, rarity("", 1 + total / 50, total)
    # Among many sentences, one shares a few words by chance; so may a query that was not meant as one.
    chance = typical * (1 + math.log(len(query.parts)))
    whole = sum(weights.values()) + 1.5 * typical * query.unasked
    parts = [(set(part), sum(map(weights.__getitem__, part)) + chance) for part in query.parts[1:]]
    marks = ",".join(map(str, scores))
    found = {}
    for number, *columns in db.execute(f"SELECT rowid, head, cue, body FROM words WHERE rowid IN ({marks})"):
        head, cue, body = (_as_asked(set(column.split()), variants) for column in columns)
        own = head | cue | body
        held = {term: weights[term] for term in own & weights.keys()}
        shares = (sum(held[t] for t in part & own) / weight for part, weight in parts)
        coverage = max([sum(held.values()) / whole, *shares])
        coverage *= _LONE if len(held.keys() - PLAIN) == 1 and len(weights.keys() - light) > 2 else 1
        named = max(_named(part, weights, typical) for part in (head, cue))
        found[number] = DocumentMatch(scores[number] / best, coverage, named, set(held), own, total)
    return found


def nearest(store: Store, query: Query, texts: Iterable[tuple[int, str]]) -> dict[int, dict[str, float]]:
    """Return the signals of meaning for each document, closest first.

    `meaning` runs from 0 at the median to 1 at the best, which keeps what fusing by rank would throw away.
    """
    from wikitrace.recall.search.meaning import cosines

    near = sorted(cosines(store, query.text, dict(texts)).items(), key=lambda item: -item[1])
    if not near:
        return {}
    best, middle = near[0][1], near[len(near) // 2][1]
    return {
        number: {"meaning": max(cosine - middle, 0) / (best - middle or 1), "cosine": cosine}
        for number, cosine in near
    }


def _variants(db: Db, query: Query) -> dict[str, str]:
    """Return the stems of the query's words in other languages that the index has, each with its term."""
    if not db.execute(
        "SELECT 1 FROM vocabulary WHERE term > ? AND term < ?", (FORM_MARK, f"{FORM_MARK}~")
    ).fetchone():
        return {}
    asked = {form: term for term, word in list(query.words.items())[:_SEARCHED] for form in forms(word)}
    return {form: asked[form] for form in _holders(db, asked)}


def _as_asked(held: set[str], variants: dict[str, str]) -> set[str]:
    """Return a column's terms, with the query's own in place of the stems in other languages."""
    return {term for term in held if not term.startswith(FORM_MARK)} | {
        variants[f] for f in held & variants.keys()
    }


def _holders(db: Db, asked: Iterable[str]) -> dict[str, int]:
    rows = (db.execute("SELECT term, doc FROM vocabulary WHERE term = ?", (t,)).fetchone() for t in asked)
    return dict(row for row in rows if row)


def _candidates(db: Db, holders: dict[str, int], count: int) -> dict[int, float]:
    chosen: list[str] = []
    postings = 0
    for term in sorted(holders, key=holders.__getitem__)[:_SEARCHED]:
        postings += holders[term]
        if chosen and postings > _POSTINGS:
            break
        chosen.append(term)
    sql = f"SELECT rowid, -{_BM25} AS score FROM words WHERE words MATCH ? ORDER BY score DESC LIMIT ?"
    scores: dict[int, float] = {}
    for plain, weight in ((False, 1), (True, _PLAIN)):
        match = " OR ".join(f'"{term}"' for term in chosen if (term in PLAIN) == plain)
        for number, score in db.execute(sql, (match, 2 * count)) if match else ():
            scores[number] = scores.get(number, 0) + weight * score
    return dict(sorted(scores.items(), key=lambda item: -item[1])[:count])


def _named(part: set[str], weights: dict[str, float], typical: float) -> float:
    """Return how much of a title or cue the query holds, allowing for chance in a long query."""
    shared = part & weights.keys()
    held = sum(weights[term] for term in shared) / (2 if len(shared) == 1 else 1)
    lacking = sum(_PLAIN if term in PLAIN else 1 for term in part - weights.keys())
    return held / (held + typical * (lacking + 1 + len(weights) / 30))
