"""Cutting a step's text. In JSON the deciding field can be anywhere, so lists give way before fields do."""

import json
from collections.abc import Set
from typing import Any

from wikitrace.format.steps import compact_json, fields_by_path, leaves
from wikitrace.format.text import clip


def _parsed(text: str) -> Any:
    try:
        return json.loads(text) if text[:1] in "[{" else None
    except (ValueError, RecursionError):
        return None


def without_repeats(text: str, step: int, seen: dict[str, int]) -> str:
    """Replace each large field that an earlier result had too with a pointer, so that changes stand out."""
    if not isinstance(value := _parsed(text), dict):
        return text
    for name, item in value.items():
        if len(field := compact_json({name: item})) > 80 and (first := seen.setdefault(field, step)) != step:
            value[name] = f"… as in {first}"
    return compact_json(value)


def shrink(text: str, limit: int, used: Set[str]) -> str:
    """Cut a text to `limit` characters.

    `used` holds the values that the run's calls passed: an entry that has one is kept longest.
    """
    if (value := _parsed(text)) is None:
        return clip(text, limit)
    shown = compact_json(value)
    for keep in (60, 24, 16, 12, 9, 7, 5, 4, 3, 2, 1, 0):
        if len(shown) <= limit:
            break
        shown = _cut(value, keep, used)
    return clip(shown, limit)


def _cut(value: Any, keep: int, used: Set[str], depth: int = 0) -> str:
    """Return every scalar field, and of each collection of records `keep` entries."""
    if not isinstance(value, dict | list) or depth > 8:
        return compact_json(value)
    items = list(value.values()) if isinstance(value, dict) else value
    names = [f"{compact_json(name)}:" for name in value] if isinstance(value, dict) else [""] * len(items)
    records = all(isinstance(item, dict | list) for item in items) and not (
        isinstance(value, dict) and (depth == 0 or any(isinstance(item, list) for item in items))
    )
    wanted = [index for index, item in enumerate(items) if records and not used.isdisjoint(leaves(item))]
    order = list(dict.fromkeys([*wanted, *range(len(items))]))
    kept = sorted(order[:keep] if records or len(items) > 30 else order)
    more = [f"… {len(items) - len(kept)} more"] if len(kept) < len(items) else []
    rows = [fields_by_path(items[index]) for index in kept] if records else []
    if len(rows) > 2 and all(row.keys() == rows[0].keys() for row in rows):
        columns = "|".join(name.rpartition(".")[2] for name in rows[0])
        cells = ("|".join(row[name].strip('"') for name in rows[0]) for row in rows)
        return f"[… as rows of {columns}: {'; '.join([*cells, *more])}]"
    parts = ",".join([*(names[index] + _cut(items[index], keep, used, depth + 1) for index in kept), *more])
    return f"{{{parts}}}" if isinstance(value, dict) else f"[{parts}]"
