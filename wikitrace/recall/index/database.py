"""SQLite files under .local/ that mirror the wiki's files, and that no read depends on.

A cache that is damaged or of another version is deleted and made again. One that cannot be written
or is held too long by another process is copied, and the copy is brought up to date instead. The
journal is the rollback kind, because a WAL file does not open where nothing can be written.
"""

import sqlite3
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar
from zlib import crc32

from wikitrace.errors import WikiError
from wikitrace.format.refs import RunKey
from wikitrace.store import Store, files

VERSION = 11  # raise it with any change to what is derived from a file: terms, cues, traits or decisions

# Of pages and summaries. `head` is a title and `cue` says when it applies; `scene` is what the runs did.
WORDS = """CREATE VIRTUAL TABLE words USING fts5(head, cue, body, scene, tokenize = ascii);
CREATE VIRTUAL TABLE vocabulary USING fts5vocab(words, row)"""
ADD_WORDS = "INSERT INTO words (rowid, head, cue, body, scene) VALUES (?, ?, ?, ?, ?)"

Db = sqlite3.Connection
T = TypeVar("T")

_STAMP_MASK = 0xFF_FFFF_FFFF  # small enough for SQLite to add them all up
_WAIT = 1.5  # seconds for another process's lock
_BATCH = 0.7  # seconds of work in one transaction: others get their turn, and a kill loses little
# Damage can also show as a value of the wrong type or shape in a row that SQLite reads happily.
_DAMAGE = (sqlite3.Error, ValueError, TypeError, LookupError)
_TRANSIENT = (
    "SQLITE_BUSY",
    "SQLITE_LOCKED",
    "SQLITE_READONLY",
    "SQLITE_CANTOPEN",
    "SQLITE_FULL",
    "SQLITE_IOERR",
)


def cached(store: Store, name: str, schema: str, work: Callable[[Db], T], *, lasting: bool = False) -> T:
    """Run `work`, which updates the cache and reads it. It may be run again, so it changes nothing else.

    A `lasting` cache is kept when `VERSION` changes.
    """
    version = crc32(f"{'' if lasting else VERSION}{schema}".encode()) >> 1
    path = store.local / f"{name}.db"
    with suppress(OSError):
        store.local.mkdir(mode=0o700, exist_ok=True)
    for _ in range(2):
        try:
            with closing(_connect(path)) as db:
                return work(_prepared(db, schema, version))
        except _DAMAGE as error:
            if getattr(error, "sqlite_errorname", "").startswith(_TRANSIENT):
                break
            with suppress(OSError):
                path.unlink()
    # SQLite keeps the nameless database in a temporary file once it outgrows its share of memory.
    with suppress(*_DAMAGE), closing(_connect("")) as db:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=_WAIT)) as source:
            source.executescript("BEGIN; SELECT count(*) FROM sqlite_master")  # or `backup` may wait for ever
            source.backup(db)
        return work(_prepared(db, schema, version))
    with closing(_connect(":memory:")) as db:
        try:
            return work(_prepared(db, schema, version))
        except sqlite3.OperationalError as error:
            if "fts5" not in str(error):
                raise
            raise WikiError("This Python's SQLite lacks FTS5. Use one from python.org or uv.") from error


def _connect(path: Path | str) -> Db:
    return sqlite3.connect(path, timeout=_WAIT, isolation_level=None)


def _prepared(db: Db, schema: str, version: int) -> Db:
    """Create the tables of a new cache, and refuse one of another version."""
    if db.execute("PRAGMA user_version").fetchone()[0] != version:
        with writing(db):
            found = db.execute("PRAGMA user_version").fetchone()[0]
            if found not in (0, version):
                raise sqlite3.DatabaseError("the cache is of another version")
            if not found:
                for statement in (*schema.split(";"), f"PRAGMA user_version = {version}"):
                    db.execute(statement)
    return db


@contextmanager
def writing(db: Db) -> Iterator[None]:
    db.executescript("PRAGMA synchronous = OFF; PRAGMA cache_spill = OFF; BEGIN IMMEDIATE")
    with db:
        yield


def file_stamps(folder: Path, suffix: str) -> dict[str, int]:
    """Return for each file's name a number that changes when the file is edited or moved."""
    return {
        name: (files.stamp(path) + crc32(name.encode())) & _STAMP_MASK
        for name, path in files.walk(folder, suffix)
        if name.isprintable()
    }


def run_stamps(folder: Path, suffix: str) -> dict[str, int]:
    """Return the stamps of the files that are named `<day>/<id>`."""
    return {name: stamp for name, stamp in file_stamps(folder, suffix).items() if name.count("/") == 1}


def run_key(name: str) -> RunKey:
    """Return the key of the run that is named `<day>/<id>`."""
    day, _, id = name.partition("/")
    return RunKey(id, day)


class Mirror:
    """Keeps a cache in step with the files that `scan` finds. Its table `files` holds their stamps."""

    def __init__(self, db: Db, scan: Callable[[], dict[str, int]]) -> None:
        self._db, self._scan = db, scan
        self._version = self._data_version()
        self.stamps = scan()

    def is_stale(self) -> bool:
        found = self._db.execute("SELECT count(*), coalesce(sum(stamp), 0) FROM files").fetchone()
        return bool(found != (len(self.stamps), sum(self.stamps.values())))

    def changed(self) -> list[str]:
        """Return the names of the files that are new, edited or gone."""
        known = dict(self._db.execute("SELECT name, stamp FROM files"))
        return sorted({name for name, _ in known.items() ^ self.stamps.items()})

    def update(
        self,
        read: Callable[[str], T | None],
        write: Callable[[Db, str, int | None, T | None], None],
        only: Collection[str] = (),
    ) -> None:
        """Call `write(db, name, stamp, read(name))` for each changed file, or for `only` those named.

        `read` may run in a worker. For a file that is gone, `write` gets None for the last two.
        """
        if not self.is_stale():
            return
        from wikitrace.store.parallel import parallel_map

        scanned = self.stamps
        waiting = deque(name for name in self.changed() if not only or name in only)
        with parallel_map(read, [(name,) for name in waiting if name in scanned]) as results:
            while waiting:
                with writing(self._db):
                    self._scan_again_if_overtaken()
                    end = time.monotonic() + _BATCH
                    while waiting and time.monotonic() < end:
                        name = waiting.popleft()
                        result = next(results) if name in scanned else None
                        stamp = self.stamps.get(name)
                        if stamp == self._stored_stamp(name):
                            continue
                        if stamp != scanned.get(name):
                            result = None if stamp is None else read(name)
                        write(self._db, name, stamp, result)

    def _scan_again_if_overtaken(self) -> None:
        """Scan again if another writer came in between: its rows may be of files newer than our scan."""
        if (version := self._data_version()) != self._version:
            self._version, self.stamps = version, self._scan()

    def _data_version(self) -> int:
        return int(self._db.execute("PRAGMA data_version").fetchone()[0])

    def _stored_stamp(self, name: str) -> int | None:
        row = self._db.execute("SELECT stamp FROM files WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None
