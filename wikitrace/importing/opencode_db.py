"""OpenCode's one SQLite file of every project's sessions, read as `opencode export` would write them."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wikitrace.errors import WikiError

if TYPE_CHECKING:
    from sqlite3 import Connection

MAGIC = b"SQLite format 3\0"


def _messages(database: "Connection", session: str) -> list[dict[str, Any]]:
    parts = defaultdict(list)
    query = "select id, message_id, data from part where session_id = ? order by id"
    for id, message, data in database.execute(query, [session]):
        parts[message].append({**json.loads(data), "id": id})
    query = "select id, data from message where session_id = ? order by time_created, id"
    rows = database.execute(query, [session])
    return [{"info": {**json.loads(data), "id": id}, "parts": parts[id]} for id, data in rows]


def exports(path: Path, wanted: Callable[[object], bool]) -> Iterator[bytes]:
    """The sessions whose folder is wanted, oldest first, if anything was said in them."""
    import sqlite3

    query = "select id, parent_id, directory, time_created from session order by time_created"
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            for id, parent, folder, created in database.execute(query).fetchall():
                if wanted(folder) and (messages := _messages(database, id)):
                    info = {"id": id, "parentID": parent, "directory": folder, "time": {"created": created}}
                    yield json.dumps({"info": info, "messages": messages}).encode()
    except (sqlite3.Error, ValueError, TypeError) as error:
        raise WikiError(
            f"it cannot be read as OpenCode's database ({error}); import what `opencode export` writes"
        ) from None
