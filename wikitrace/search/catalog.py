"""Every page's title, flags and standing, without reading every page.

The catalog is a cache. Each use compares it with the files, so a hand edit shows at once. Where it
is damaged or cannot be written, the work is done on a copy in memory.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

from wikitrace.store import Store, files

_VERSION = 1
_SCHEMA = """CREATE TABLE pages (
    ref TEXT PRIMARY KEY, stamp INTEGER, title TEXT, "when" TEXT, status TEXT, key TEXT,
    standing REAL, flags TEXT, depends TEXT)"""
_COLUMNS = 'ref, title, "when", status, key, standing, flags, depends'


class Entry(NamedTuple):
    ref: str
    title: str
    when: str
    status: str
    key: str
    standing: float
    flags: str  # separated by spaces
    depends: str  # JSON: the stamp of each other file that the flags were read from


def entries(store: Store) -> list[Entry]:
    """Every page, best standing first."""
    with _catalog(store) as db:
        return [
            Entry(*row) for row in db.execute(f"SELECT {_COLUMNS} FROM pages ORDER BY standing DESC, ref")
        ]


def current_flags(store: Store, entry: Entry) -> list[str]:
    """For a page about to be shown: its trajectories and project files may have changed."""
    if all(files.stamp(store.root / path) == old for path, old in json.loads(entry.depends).items()):
        return entry.flags.split()
    from wikitrace.trust.flags import flags_of

    page = store.page(entry.ref)
    return list(flags_of(store, page)) if page else []


@contextmanager
def _catalog(store: Store) -> Iterator[sqlite3.Connection]:
    path = store.local / "catalog.db"
    with suppress(OSError):
        store.local.mkdir(exist_ok=True)
    for target in (path, ":memory:"):
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(target, timeout=0.2)) as db:
            try:
                _refresh(store, db)
            except sqlite3.DatabaseError as error:
                if not isinstance(error, sqlite3.OperationalError):
                    with suppress(OSError):
                        path.unlink()
                continue
            yield db
            return


def _refresh(store: Store, db: sqlite3.Connection) -> None:
    if db.execute("PRAGMA user_version").fetchone()[0] != _VERSION:
        db.executescript(f"DROP TABLE IF EXISTS pages; {_SCHEMA}; PRAGMA user_version = {_VERSION}")
    known = dict(db.execute("SELECT ref, stamp FROM pages"))
    stamps = {ref: files.stamp(path) for ref, path in store.page_files().items()}
    if stamps == known:
        return
    from wikitrace.trust.flags import flags_of, named_files, recent_runs, standing

    runs, rows = recent_runs(store), []
    for ref, stamp in stamps.items():
        if known.get(ref) != stamp and (page := store.page(ref)):
            paths = [c.run.trajectory for c in page.evidence] + [f"../{path}" for path in named_files(page)]
            depends = json.dumps({path: files.stamp(store.root / path) for path in paths})
            flags = flags_of(store, page, runs)
            facts = (page.title, page.when, page.status, page.front.text("key"), standing(page, flags))
            rows.append((ref, stamp, *facts, " ".join(flags), depends))
    with db:
        db.executemany("DELETE FROM pages WHERE ref = ?", [(ref,) for ref in known.keys() - stamps.keys()])
        db.executemany("INSERT OR REPLACE INTO pages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
