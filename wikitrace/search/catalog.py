"""Every page's title, flags, standing, words and cues, without reading every page.

The catalog is a cache. Each use compares it with the files, so a hand edit shows at once.
"""

import json
from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple, TypeVar

from wikitrace.search.cache import WORDS, Db, cached, differs, mirror, sweep, writing
from wikitrace.store import Store, files

T = TypeVar("T")

# A cue is an error's fingerprint; or `$` and a call's head, with its trap; or `@`, with one of `paths:`.
_SCHEMA = f"""CREATE TABLE files (id INTEGER PRIMARY KEY, name TEXT UNIQUE, stamp INTEGER,
    title TEXT, "when" TEXT, status TEXT, key TEXT, standing REAL, flags TEXT, depends TEXT);
CREATE INDEX stamps ON files (stamp);
CREATE INDEX best ON files (standing DESC, name, status);
CREATE TABLE details (id INTEGER PRIMARY KEY, stamp INTEGER, body TEXT, scope TEXT);
CREATE TABLE cues (cue TEXT, id INTEGER, trap TEXT, PRIMARY KEY (cue, id, trap)) WITHOUT ROWID;
CREATE INDEX cues_of ON cues (id);
CREATE TABLE swept (stamp INTEGER, pages INTEGER);
INSERT INTO swept VALUES (0, 0);
{WORDS}"""
COLUMNS = 'name, title, "when", status, key, standing, flags, depends'
_SMALL = 300  # pages that can be compared with their files in about a millisecond


class Entry(NamedTuple):
    ref: str
    title: str
    when: str
    status: str
    key: str
    standing: float
    flags: str  # separated by spaces
    depends: str  # JSON: the stamp of each other file that the flags were read from


def entries(store: Store, status: str = "%") -> list[Entry]:
    """Every page, or those of one status, best standing first."""
    sql = f"SELECT {COLUMNS} FROM files WHERE status LIKE ? ORDER BY standing DESC, name"
    return with_catalog(store, lambda db: list(map(Entry._make, db.execute(sql, (status,)))))


def best(
    store: Store, prefix: str, statuses: Collection[str], limit: int | None
) -> tuple[list[Entry], dict[str, int]]:
    """Of the pages whose ref starts so: the best, and how many each folder holds, by its path and slash."""
    where = f"WHERE substr(name, 1, length(?1)) = ?1 AND status IN ({', '.join('?' * len(statuses))})"
    first = f"SELECT {COLUMNS} FROM files {where} ORDER BY standing DESC, name LIMIT {limit or -1}"
    # Trimming every character but the slash from its end leaves a ref's folder.
    folders = f"SELECT rtrim(name, replace(name, '/', '')), count(*) FROM files {where} GROUP BY 1"

    def read(db: Db) -> tuple[list[Entry], dict[str, int]]:
        values = (prefix, *statuses)
        return list(map(Entry._make, db.execute(first, values))), dict(db.execute(folders, values))

    return with_catalog(store, read)


def current_flags(store: Store, entry: Entry) -> list[str]:
    """For a page about to be shown: its trajectories and project files may have changed."""
    if all(files.stamp(f"{store.root}/{path}") == old for path, old in json.loads(entry.depends).items()):
        return entry.flags.split()
    from wikitrace.trust.flags import flags_of

    page = store.page(entry.ref)
    return list(flags_of(store, page)) if page else []


def with_catalog(store: Store, read: Callable[[Db], T], *, hurried: bool = False) -> T:
    """A hurried reader of a large wiki looks at the files only after a commit, and checks its own hits."""

    def work(db: Db) -> T:
        commit = files.stamp(store.root / ".git/index")
        swept, pages = db.execute("SELECT stamp, pages FROM swept").fetchone()
        if not hurried or pages <= _SMALL or swept != commit:
            stamps = sweep(store.root / "insights", ".md")
            _mirror(store, db, stamps)
            if len(stamps) > _SMALL and swept != commit:
                with writing(db):
                    db.execute("UPDATE swept SET stamp = ?, pages = ?", (commit, len(stamps)))
        db.execute("BEGIN")  # one view of the catalog, whoever else writes
        return read(db)

    return cached(store, "catalog", _SCHEMA, work)


def _mirror(store: Store, db: Db, stamps: dict[str, int]) -> None:
    if differs(db, stamps):
        from wikitrace.search.page_index import PageReader, write_page

        mirror(db, stamps, PageReader(store).read, partial(write_page, db))
