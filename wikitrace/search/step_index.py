"""The index of steps: which steps hold a term, and a few numbers about each. It holds no text.

A step's row is its run's number and its own, so one run is one range of rows. A trajectory that grew
is indexed from where we stopped. One that was changed otherwise takes a new number; the old rows
cannot be deleted from a table without content, and are ignored until they outnumber the rest.
"""

import json
import os
from array import array
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypeVar
from zlib import crc32

from wikitrace.format.steps import Step, load_step, text_of
from wikitrace.model.words import term_set
from wikitrace.search.cache import Db, cached, mirror, sweep_runs
from wikitrace.search.dates import date_words, tells_time
from wikitrace.store import Store

T = TypeVar("T")

STEP_BITS = 20
# Traits of a step, in the low bits of its `voice`; the high bits number its actor.
SPOKEN, ASKS, TIMED, BACKGROUND, HIDDEN, ACTOR = (1 << bit for bit in range(6))

_SCHEMA = """CREATE TABLE files (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, stamp INTEGER,
    steps INTEGER, size INTEGER, seal INTEGER, actors TEXT);
CREATE INDEX stamps ON files (stamp, steps);
CREATE TABLE facts (id INTEGER PRIMARY KEY, facts BLOB);
CREATE TABLE dead (steps INTEGER);
CREATE VIRTUAL TABLE words USING fts5(terms, content = '', detail = none, columnsize = 0, tokenize = ascii)"""
_FIELDS = 4
_BUFFER = 1 << 16
_SEALED = 4096  # bytes at each end that show whether a file only grew
_MOST_DEAD = 20_000


class Facts(NamedTuple):
    """Columns with an item for each step of a run; item 0 stands before the first."""

    ends: "array[int]"  # the offset after its line
    sizes: "array[int]"  # how many terms it has
    voices: "array[int]"
    digests: "array[int]"  # of its text

    def has(self, number: int) -> bool:
        """Whether there is such a step, with words that may be shown."""
        return 0 < number < len(self.sizes) and self.sizes[number] > 0


def read_facts(db: Db, run: int) -> Facts:
    flat = _flat_facts(db, run)
    return Facts(*(flat[field::_FIELDS] for field in range(_FIELDS)))


def _flat_facts(db: Db, run: int) -> "array[int]":
    return array("I", db.execute("SELECT facts FROM facts WHERE id = ?", (run,)).fetchone()[0])


def with_steps(store: Store, read: Callable[[Db], T], only: Collection[str] = ()) -> T:
    """With `only`, just those runs are brought up to date."""

    def work(db: Db) -> T:
        stamps = sweep_runs(folder := store.root / "trajectories", ".jsonl")
        mirror(db, stamps, partial(_read, folder), partial(_write, folder, db), only=only, grows=True)
        db.execute("BEGIN")
        dead = db.execute("SELECT total(steps) FROM dead").fetchone()[0]
        if dead > _MOST_DEAD and dead > db.execute("SELECT total(steps) FROM files").fetchone()[0]:
            raise LookupError("most of the index is dead")  # which has the cache made again
        return read(db)

    return cached(store, "steps", _SCHEMA, work)


class _Stretch(NamedTuple):
    """Steps that are new to the index, and what is then known of their whole run."""

    terms: list[tuple[int, str]]  # by step; step 0 holds what is true of them all
    facts: "array[int]"
    actors: list[str]
    seal: int


def _read(folder: Path, name: str) -> _Stretch | None:
    with suppress(OSError), open(f"{folder}/{name}.jsonl", "rb", _BUFFER) as file:
        return _read_on(file, array("I", [0, 0, HIDDEN, 0]), [""])
    return None


def _write(folder: Path, db: Db, name: str, stamp: int | None, whole: _Stretch | None) -> None:
    for run, seal, actors in db.execute(
        "SELECT id, seal, actors FROM files WHERE name = ?", (name,)
    ).fetchall():
        with suppress(OSError), open(f"{folder}/{name}.jsonl", "rb") as file:
            facts = _flat_facts(db, run)
            if os.fstat(file.fileno()).st_size > facts[-_FIELDS] and _seal(file, facts) == seal:
                _extend(db, run, stamp, _read_on(file, facts, json.loads(actors)))
                return
        _bury(db, name)
    if stamp is not None and (whole := whole or _read(folder, name)):
        _extend(db, db.execute("INSERT INTO files (name) VALUES (?)", (name,)).lastrowid or 0, stamp, whole)


def _bury(db: Db, name: str) -> None:
    db.execute("INSERT INTO dead SELECT steps FROM files WHERE name = ?", (name,))
    db.execute("DELETE FROM facts WHERE id = (SELECT id FROM files WHERE name = ?)", (name,))
    db.execute("DELETE FROM files WHERE name = ?", (name,))


def _seal(file: BinaryIO, facts: "array[int]") -> int:
    end = facts[-_FIELDS]
    file.seek(0)
    head = file.read(min(end, _SEALED))
    file.seek(max(end - _SEALED, 0))
    return crc32(head + file.read(min(end, _SEALED)))


def _read_on(file: BinaryIO, facts: "array[int]", actors: list[str]) -> _Stretch:
    file.seek(end := facts[-_FIELDS])
    rows = []
    for number, line in zip(range(len(facts) // _FIELDS, 1 << STEP_BITS), file, strict=False):
        if not line.endswith(b"\n") or (end := end + len(line)) >> 32:
            break
        step = load_step(line)
        text, actor = text_of(step), str(step.get("actor", ""))
        voice = _traits(step, text, facts)
        terms = set() if voice & HIDDEN else term_set(text)
        actors += [actor] * (actor not in actors)
        facts.extend(
            (end, len(terms), voice + ACTOR * actors.index(actor), crc32(text.encode(errors="replace")))
        )
        if number == 1:
            rows.append((0, " ".join(term_set(date_words(str(step.get("start", "")))))))
        rows.append((number, " ".join(terms | term_set(actor) if terms and actor else terms)))
    return _Stretch(rows, facts, actors, _seal(file, facts))


def _extend(db: Db, run: int, stamp: int | None, new: _Stretch) -> None:
    rows = [(run << STEP_BITS | number, terms) for number, terms in new.terms]
    db.executemany("INSERT INTO words (rowid, terms) VALUES (?, ?)", rows)
    db.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (run, new.facts.tobytes()))
    steps, size = len(new.facts) // _FIELDS - 1, sum(new.facts[1::_FIELDS])
    row = (stamp, steps, size, new.seal, json.dumps(new.actors), run)
    db.execute("UPDATE files SET stamp = ?, steps = ?, size = ?, seal = ?, actors = ? WHERE id = ?", row)


def _traits(step: Step, text: str, facts: "array[int]") -> int:
    """What we said ourselves is hidden, or recall would find its own queries and answers."""
    match step["kind"]:
        case "memory":
            return HIDDEN
        case "user" | "assistant" | "thought":
            return SPOKEN | ASKS * ("?" in text[-200:]) | TIMED * tells_time(text)
        case "call":
            from wikitrace.model.calls import Call

            return HIDDEN * (("wt" in text or "wikitrace" in text) and Call.of(step).is_ours)
        case "result" if step.get("said"):
            return SPOKEN
        case "result":
            call = step.get("call")
            known = isinstance(call, int) and 0 < call < len(facts) // _FIELDS
            return facts[step["call"] * _FIELDS + 2] & HIDDEN if known else 0
    return BACKGROUND
