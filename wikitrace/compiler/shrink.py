"""Cutting a step's text. In JSON the deciding field can be anywhere, so lists give way before fields do."""

import json
from collections.abc import Set
from typing import Any

from wikitrace.format.steps import leaves
from wikitrace.format.text import clip


def shrink(text: str, limit: int, used: Set[str]) -> str:
    """`used` holds the values that the run's calls passed: an entry that has one is kept longest."""
    try:
        value = json.loads(text) if text[:1] in "[{" else None
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict | list):
        return clip(text, limit)
    shown = _dump(value)
    for keep in (16, 12, 9, 7, 5, 4, 3, 2, 1, 0):
        if len(shown) <= limit:
            break
        shown = _cut(value, keep, used)
    return clip(shown, limit)


def _dump(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _cut(value: Any, keep: int, used: Set[str], depth: int = 0) -> str:
    """Every scalar field, and of each collection of records `keep` entries."""
    if not isinstance(value, dict | list) or depth > 8:
        return _dump(value)
    entries = (
        [(f"{_dump(k)}:", v) for k, v in value.items()]
        if isinstance(value, dict)
        else [("", v) for v in value]
    )
    records = all(isinstance(item, dict | list) for _, item in entries) and (depth or isinstance(value, list))
    wanted = [
        index for index, (_, item) in enumerate(entries) if records and not used.isdisjoint(leaves(item))
    ]
    order = list(dict.fromkeys([*wanted, *range(len(entries))]))
    kept = set(order[:keep] if records or len(entries) > 30 else order)
    parts: list[str] = []
    for index, (name, item) in enumerate(entries):
        if index in kept:
            parts.append(name + _cut(item, keep, used, depth + 1))
        elif parts[-1:] != ["…"]:
            parts.append("…")
    more = f" ({len(entries)} in all)" if len(kept) < len(entries) else ""
    return ("{%s}" if isinstance(value, dict) else "[%s]") % (",".join(parts) + more)
