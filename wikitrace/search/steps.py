"""Ranking single steps."""

from wikitrace.search.found import Found
from wikitrace.search.query import Query
from wikitrace.store import Store


def find_steps(store: Store, query: Query) -> list[Found]:
    return []
