"""The ids that a call passes, and the records about them in a JSON result."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from wikitrace.format.steps import leaves

Record = dict[str, Any]

_DEPTH = 8


def ids_in(value: object) -> set[str]:
    """Neither amounts nor dates, which many records share."""
    values = (leaf for leaf in leaves(value) if len(leaf) < 100 and re.search(r"\d", leaf))
    return {leaf for leaf in values if re.fullmatch(r"\d{5,}|#?[\w-]*[A-Za-z][\w-]*", leaf)}


def records_about(text: str, ids: Collection[str], *, own: bool = False) -> Iterator[tuple[str, Record]]:
    """Each object that holds an id or stands under it, with that id.

    An id's `own` record is not one that only refers to it, as a past payment does.
    """
    try:
        result = json.loads(text) if any(id in text for id in ids) else None
    except (ValueError, RecursionError):
        return
    for key, record in _objects(result):
        values = [record.get("id")] if own else record.values()
        names = (key, *(str(value) for value in values if isinstance(value, str | int)))
        if id := next((name for name in names if name in ids), ""):
            yield id, record


def _objects(value: Any, key: str = "", depth: int = 0) -> Iterator[tuple[str, Record]]:
    if isinstance(value, dict):
        yield key, value
    if isinstance(value, dict | list) and depth < _DEPTH:
        for name, item in value.items() if isinstance(value, dict) else (("", item) for item in value):
            yield from _objects(item, name, depth + 1)
