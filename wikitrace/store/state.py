"""Small JSON files under `.local/`. Each can be done without, so one that cannot be read counts as empty."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from wikitrace.store import files

T = TypeVar("T")


def load(path: Path) -> dict[str, Any]:
    """Return the object in a file, or an empty one."""
    return load_as(path, dict) or {}


def load_as(path: Path, parse: Callable[[Any], T]) -> T | None:
    """Return what `parse` makes of a file's value, or None if the file is missing or of another shape."""
    try:
        return parse(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError, LookupError, AttributeError):
        return None


def save(path: Path, value: object, *, durable: bool = False) -> None:
    """Replace a file whole. Raises OSError."""
    files.replace(path, json.dumps(value).encode(), durable=durable)


def try_save(path: Path, value: object) -> None:
    """Replace a file whole, unless nothing can be written here."""
    with suppress(OSError):
        save(path, value)
