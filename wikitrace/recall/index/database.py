"""SQLite files under .local/ that mirror the wiki's files, and that no read depends on.

A cache that is damaged or of another version is deleted and made again. One that cannot be written
or is held too long by another process is copied, and the copy is brought up to date instead. The
journal is the rollback kind, because a WAL file does not open where nothing can be written.
"""

import os
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar
from zlib import crc32

from wikitrace.errors import WikiError
from wikitrace.store import Store

VERSION = 11  # raise it with any change to what is derived from a file: terms, cues, traits or decisions

# Of pages and summaries. `head` is a title and `cue` says when it applies; `scene` is what the runs did.
WORDS = """CREATE VIRTUAL TABLE words USING fts5(head, cue, body, scene, tokenize = ascii);
CREATE VIRTUAL TABLE vocabulary USING fts5vocab(words, row)"""

Db = sqlite3.Connection
T = TypeVar("T")

_WAIT = 1.5  # seconds for another process's lock
_BATCH = 0.7  # seconds of work in one transaction: others get their turn, and a kill loses little
# Damage can also show as a value of the wrong type or shape in a row that SQLite reads happily.
_DAMAGE = (sqlite3.Error, ValueError, TypeError, LookupError)
_PASSING = (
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
        store.local.mkdir(exist_ok=True)
    for _ in range(2):
        try:
            with closing(_connect(path)) as db:
                return work(_prepared(db, schema, version))
        except _DAMAGE as error:
            if getattr(error, "sqlite_errorname", "").startswith(_PASSING):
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
    """The version takes in the schema, so that a change to that needs no new number."""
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


def sweep(folder: Path, suffix: str) -> dict[str, int]:
    """The names that `files.walk` gives, each with a stamp. This loop is most of a large wiki's read time."""
    stamps: dict[str, int] = {}
    waiting = [] if os.path.islink(folder) else [(str(folder), "")]
    cut = -len(suffix)
    while waiting:
        path, prefix = waiting.pop()
        with suppress(OSError), _scan(path) as entries:
            salt = crc32(os.fsencode(prefix))  # moving a folder changes nothing else about its files
            for entry in entries:
                name = entry.name
                if name[0] == "." or not name.isprintable():
                    continue
                if name[cut:] == suffix and entry.is_file(follow_symlinks=False):
                    try:
                        status = entry.stat()
                    except OSError:
                        continue
                    stamp = status.st_mtime_ns + status.st_ctime_ns + status.st_size + salt
                    stamps[prefix + name[:cut]] = stamp & 0xFF_FFFF_FFFF
                elif entry.is_dir(follow_symlinks=False):
                    waiting.append((f"{path}/{name}", f"{prefix}{name}/"))
    return stamps


def sweep_runs(folder: Path, suffix: str) -> dict[str, int]:
    """Only the files named `<day>/<id>`."""
    return {name: stamp for name, stamp in sweep(folder, suffix).items() if name.count("/") == 1}


@contextmanager
def _scan(path: str) -> "Iterator[Iterator[os.DirEntry[str]]]":
    """By descriptor where the system allows, so that no stat has to walk the whole path."""
    handle = os.open(path, os.O_RDONLY) if os.scandir in os.supports_fd else path
    try:
        with os.scandir(handle) as entries:
            yield entries
    finally:
        if isinstance(handle, int):
            os.close(handle)


def differs(db: Db, stamps: dict[str, int]) -> bool:
    found = db.execute("SELECT count(*), coalesce(sum(stamp), 0) FROM files").fetchone()
    return bool(found != (len(stamps), sum(stamps.values())))


def mirror(
    db: Db,
    stamps: dict[str, int],
    read: Callable[[str], T | None],
    write: Callable[[str, int | None, T | None], None],
    *,
    only: Collection[str] = (),
    grows: bool = False,
) -> None:
    """Call `write(name, stamp, read(name))` for each file that differs from its row in `files`.

    `read` may run in a worker. It is left out for a file that is gone, whose stamp is None, and with `grows`
    for one that has a row, since `write` then knows where to go on.
    """
    if not differs(db, stamps):
        return
    from wikitrace.store.parallel import parallel_map

    known = dict(db.execute("SELECT name, stamp FROM files"))
    changed = [*(known.keys() - stamps.keys()), *(n for n, stamp in stamps.items() if known.get(n) != stamp)]
    changed = sorted((name for name in changed if not only or name in only), reverse=True)
    jobs = {name: (name,) for name in reversed(changed) if name in stamps and not (grows and name in known)}
    with parallel_map(read, list(jobs.values())) as results:
        while changed:
            with writing(db):
                end = time.monotonic() + _BATCH
                while changed and time.monotonic() < end:
                    name = changed.pop()
                    result = next(results) if name in jobs else None
                    row = db.execute("SELECT stamp FROM files WHERE name = ?", (name,)).fetchone()
                    if (row and row[0]) != stamps.get(name):  # another process may have done it meanwhile
                        write(name, stamps.get(name), result)
