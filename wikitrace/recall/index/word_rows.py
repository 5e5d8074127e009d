"""Writes the words of a page or a summary into its full-text table."""

from wikitrace.model.words import index_terms
from wikitrace.recall.index.database import Db


def columns_of(*texts: str) -> list[str]:
    return [" ".join(index_terms(text)) for text in texts]


def put(db: Db, number: int, columns: list[str]) -> None:
    db.execute("INSERT INTO words (rowid, head, cue, body, scene) VALUES (?, ?, ?, ?, ?)", (number, *columns))
