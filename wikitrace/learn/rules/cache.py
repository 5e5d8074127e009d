"""What each run showed, so that learning from one more never reads the others again.

It is a cache: when it is missing, damaged or was made by other rules, every run is read anew, and the
merge adds nothing twice. It is written under the wiki's lock, and kept only once the commit is made.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

from wikitrace import model
from wikitrace.format.refs import RunKey
from wikitrace.format.text import strip_controls
from wikitrace.learn.rules.lesson import Observation, RunObservation, Witness
from wikitrace.recall.index import precedents
from wikitrace.store import Store
from wikitrace.store.lineage import eldest

_SCHEMA = f"""
CREATE TABLE runs (
    id TEXT PRIMARY KEY, day TEXT, stamp TEXT, parent TEXT, host TEXT, task TEXT, outcome TEXT,
    person TEXT);
CREATE TABLE observations (run TEXT, rule TEXT, subject TEXT, observation TEXT);
CREATE INDEX by_run ON observations (run);
CREATE INDEX by_subject ON observations (rule, subject);
CREATE TABLE themes (kind TEXT, subject TEXT, themes TEXT, PRIMARY KEY (kind, subject));
{precedents.TABLE};
"""


class Facts(NamedTuple):
    id: str
    day: str
    stamp: str  # changes when the trajectory or its later outcome does
    parent: str
    host: str
    task: str
    outcome: str
    person: str


class Cache:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.runs = {row[0]: Facts(*row) for row in db.execute("SELECT * FROM runs ORDER BY rowid")}
        self.changed: set[tuple[str, str]] = set()  # each rule's subjects that have gained or lost a run
        self._witnesses: dict[str, Witness] = {}

    def forget(self, id: str) -> None:
        shown = self._db.execute("SELECT rule, subject FROM observations WHERE run = ?", (id,))
        self.changed.update(shown)
        self._witnesses.clear()
        self._db.execute("DELETE FROM observations WHERE run = ?", (id,))
        self._db.execute("DELETE FROM precedents WHERE run = ?", (id,))
        self._db.execute("DELETE FROM runs WHERE id = ?", (id,))
        self.runs.pop(id, None)

    def put(self, run: Facts, observations: Iterable[tuple[str, Observation]]) -> None:
        self.forget(run.id)
        self.runs[run.id] = run
        self._db.execute("INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?)", run)
        rows = [(run.id, rule, item.subject, json.dumps(item[1:])) for rule, item in observations]
        self.changed.update((rule, subject) for _, rule, subject, _ in rows)
        self._db.executemany("INSERT INTO observations VALUES (?, ?, ?, ?)", rows)

    def seen(self, rule: str, subject: str) -> list[RunObservation]:
        """In the order in which the runs were read."""
        query = "SELECT run, observation FROM observations WHERE rule = ? AND subject = ? ORDER BY rowid"
        rows = self._db.execute(query, (rule, subject)).fetchall()
        observations = json.loads(f"[{','.join(row for _, row in rows)}]")
        return [
            RunObservation(self._witness(id), *fields)
            for (id, _), fields in zip(rows, observations, strict=True)
        ]

    def changed_subjects(self, rule: str) -> list[str]:
        return sorted(subject for name, subject in self.changed if name == rule)

    def keep_themes(self, kind: str, subject: str, rows: list[Any]) -> None:
        """Replace what was last worked out from a subject's observations."""
        self._db.execute("DELETE FROM themes WHERE kind = ? AND subject = ?", (kind, subject))
        if rows:
            self._db.execute("INSERT INTO themes VALUES (?, ?, ?)", (kind, subject, json.dumps(rows)))

    def themes(self) -> list[Any]:
        return [row for (rows,) in self._db.execute("SELECT themes FROM themes") for row in json.loads(rows)]

    def keep_precedent(self, precedent: precedents.Precedent) -> None:
        row = [strip_controls(field) for field in precedent]
        self._db.execute("INSERT OR REPLACE INTO precedents VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)

    def _witness(self, id: str) -> Witness:
        if id not in self._witnesses:
            run = self.runs[id]
            family = eldest(id, lambda one: self.runs[one].parent if one in self.runs else "")
            self._witnesses[id] = Witness(
                RunKey(id, run.day), family, run.host, run.task, run.outcome, run.person
            )
        return self._witnesses[id]


@cache
def _version() -> int:
    """Of the rules themselves, so that no one has to remember to count it up."""
    folders = (Path(__file__).parent, Path(__file__).parent.with_name("themes"), Path(model.__file__).parent)
    return (
        crc32(b"".join(path.read_bytes() for folder in folders for path in sorted(folder.glob("*.py")))) >> 1
        or 1
    )


@contextmanager
def open_cache(store: Store) -> Iterator[Cache]:
    """Raises sqlite3.DatabaseError, here or in use, if the file is damaged or was made by other rules."""
    with closing(sqlite3.connect(store.local / precedents.FILE)) as db, db:
        db.execute("PRAGMA secure_delete = on")  # a forgotten run leaves no words behind
        if db.execute("PRAGMA user_version").fetchone()[0] != _version():
            db.executescript(f"BEGIN; {_SCHEMA} PRAGMA user_version = {_version()}; COMMIT")
        yield Cache(db)


@contextmanager
def copy_of_cache(store: Store) -> Iterator[Cache]:
    """Yield a copy to throw away. It is empty if the file is missing, damaged, busy or of other rules."""
    address = f"{(store.local / precedents.FILE).as_uri()}?mode=ro"
    with closing(sqlite3.connect(":memory:")) as db:
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as source:
            source.execute("BEGIN")
            if source.execute("PRAGMA user_version").fetchone()[0] == _version():
                source.backup(db)
        if not db.execute("PRAGMA user_version").fetchone()[0]:
            db.executescript(_SCHEMA)
        yield Cache(db)


def drop_cache(store: Store) -> None:
    (store.local / precedents.FILE).unlink(missing_ok=True)
