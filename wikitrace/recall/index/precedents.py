"""What was said and done when an error was last got past. A hook asks after a failure that has no page."""

import sqlite3
from collections.abc import Collection, Iterable
from contextlib import closing, suppress
from typing import TYPE_CHECKING, NamedTuple

from wikitrace.store import Store

if TYPE_CHECKING:
    from wikitrace.model.failures import Problem

FILE = "rules.db"  # the compiler's cache, which keeps this table up to date
TABLE = """CREATE TABLE precedents (
    signature TEXT PRIMARY KEY, run TEXT, ref TEXT, day TEXT, error TEXT, said TEXT, did TEXT, edited TEXT)"""


class Precedent(NamedTuple):
    signature: str
    run: str
    ref: str  # the steps from the failure to its end
    day: str
    error: str
    said: str  # by the agent; this or `did` may be empty
    did: str  # the command that then worked, or a line that was written
    edited: str  # the file, if `did` is such a line


def precedent(store: Store, problems: "Iterable[Problem]", exclude: Collection[str] = ()) -> Precedent | None:
    """Return the precedent for the first of these problems that has one, less the signatures in `exclude`."""
    address = f"{(store.local / FILE).as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True, timeout=0.2)) as db:
        for signature in (problem.signature for problem in problems if problem.signature not in exclude):
            if row := db.execute("SELECT * FROM precedents WHERE signature = ?", (signature,)).fetchone():
                return Precedent(*row)
    return None
