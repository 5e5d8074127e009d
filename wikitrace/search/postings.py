"""Which runs and steps hold a query's terms, at a cost that does not grow with the wiki.

Rare terms are read whole and choose the runs. Common ones are then read only within those runs.
"""

import json
import math
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from wikitrace.format.refs import RunKey
from wikitrace.search.cache import Db
from wikitrace.search.documents import rarity
from wikitrace.search.step_index import STEP_BITS

_COMMON = 1500  # a term in more steps than this is not read whole
_TERMS = 16  # the rarest of a long query
_PROBED = 200  # terms of a long query whose rarity is looked up
_RUNS = 40
_FEW_RUNS = 10  # when each costs a search for every common term
_NEWEST = "ORDER BY rowid DESC LIMIT ?"
_ROWS = "SELECT json_group_array(rowid) FROM (SELECT rowid FROM words WHERE words MATCH ? {})"


class RunMatch(NamedTuple):
    key: RunKey
    actors: list[str]
    size: int
    steps: dict[str, set[int]]  # by term; step 0 is the run's day
    score: float = 0  # BM25 of the run as a whole


class Postings(NamedTuple):
    weights: dict[str, float]  # of the terms that were searched
    runs: dict[int, RunMatch]


class Term(NamedTuple):
    rows: list[int]  # the newest steps that hold it
    common: bool  # there are more
    scale: float  # about how many times more


def read_postings(db: Db, asked: list[str], only: Collection[str], wanted: int) -> Postings:
    """In at least `wanted` runs, if so many have a term; or in `only` those named."""
    runs, steps = db.execute("SELECT count(*), total(steps) FROM files").fetchone()
    terms = _probe(db, asked, runs)
    weights = {text: rarity(text, len(term.rows) * term.scale, int(steps)) for text, term in terms.items()}
    if only:
        leads = [
            row[0] for name in only for row in db.execute("SELECT id FROM files WHERE name = ?", (name,))
        ]
    else:
        leads = _leads(db, terms, weights)
    matches = _runs(db, leads, max(wanted, _FEW_RUNS if any(t.common for t in terms.values()) else _RUNS))
    for text, term in terms.items():
        spans = ((run << STEP_BITS, (run + 1 << STEP_BITS) - 1) for run in matches)
        within = (row for span in spans for row in _rows(db, [text], "AND rowid BETWEEN ? AND ?", *span))
        for row in within if term.common else term.rows:
            if match := matches.get(row >> STEP_BITS):
                match.steps[text].add(row & (1 << STEP_BITS) - 1)
    return Postings(weights, _scored(matches, terms, runs))


def _rows(db: Db, terms: list[str], clause: str, *values: int) -> list[int]:
    match = " AND ".join(f'"{term}"' for term in terms)
    rows: list[int] = json.loads(db.execute(_ROWS.format(clause), (match, *values)).fetchone()[0])
    return rows


def _probe(db: Db, asked: list[str], runs: int) -> dict[str, Term]:
    """The rarest terms, rarest first, with their share of those that no step holds."""
    limit = _COMMON if len(asked) <= 2 * _TERMS else _COMMON // 10
    found = {}
    for text in asked if len(asked) <= _PROBED else asked[: _PROBED // 2] + asked[-_PROBED // 2 :]:
        rows = _rows(db, [text], _NEWEST, limit)
        if len(rows) < limit:
            found[text] = Term(rows, False, 1)
        else:  # take it to be as dense in the older runs as in those that the list reached
            reached = db.execute(
                "SELECT count(*) FROM files WHERE id >= ?", (rows[-1] >> STEP_BITS,)
            ).fetchone()
            found[text] = Term(rows, True, runs / max(reached[0], 1))
    present = sorted((t for t in found if found[t].rows), key=lambda t: len(found[t].rows) * found[t].scale)
    absent = [text for text in found if not found[text].rows]
    share = math.ceil(len(absent) * _TERMS / max(len(present), _TERMS))
    return {text: found[text] for text in (*absent[:share], *present[:_TERMS])}


def _leads(db: Db, terms: dict[str, Term], weights: dict[str, float]) -> list[int]:
    """Runs, by their best step and by all that they hold. Of equals, the newer comes first."""
    known = {text: term.rows for text, term in terms.items() if not term.common}
    common = [text for text in terms if text not in known]
    for size in range(
        len(common), 0, -1
    ):  # the newest steps with all the common terms, or with the rarer ones
        if rows := _rows(db, common[:size], _NEWEST, _RUNS * 3):
            known |= dict.fromkeys(common[:size], rows)
            break
    by_step: dict[int, float] = defaultdict(float)
    by_run: dict[int, float] = defaultdict(float)
    for text, rows in known.items():
        weight = weights[text]
        for row in rows:
            by_step[row] += weight
        for run in {row >> STEP_BITS for row in rows}:
            by_run[run] += weight / 2
    best = {row >> STEP_BITS: by_step[row] for row in sorted(by_step, key=by_step.__getitem__)}
    return sorted(best, key=lambda run: (best[run] + by_run[run], run), reverse=True)


def _runs(db: Db, leads: list[int], count: int) -> dict[int, RunMatch]:
    """The first that still exist."""
    matches: dict[int, RunMatch] = {}
    for run in leads:
        for name, actors, size in db.execute("SELECT name, actors, size FROM files WHERE id = ?", (run,)):
            day, id = name.split("/")
            matches[run] = RunMatch(RunKey(id, day), json.loads(actors), size, defaultdict(set))
        if len(matches) == count:
            break
    return matches


def _scored(matches: dict[int, RunMatch], terms: dict[str, Term], runs: int) -> dict[int, RunMatch]:
    usual = sum(match.size for match in matches.values()) / (len(matches) or 1) or 1
    holders = {
        t: min(runs, len({row >> STEP_BITS for row in term.rows}) * term.scale) for t, term in terms.items()
    }
    scored = {}
    for run, match in matches.items():
        score = 0.0
        for text, steps in match.steps.items():
            times = len(steps) + 3 * (0 in steps)
            weight = math.log(1 + (runs - holders[text] + 0.5) / (holders[text] + 0.5))
            score += weight * times / (times + 1.2 * (0.25 + 0.75 * match.size / usual))
        scored[run] = match._replace(score=score)
    return scored
