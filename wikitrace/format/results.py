"""Turns a command's result into the plain data of `--json` and the HTTP API."""

import dataclasses
from typing import Any


def to_json(value: object) -> Any:
    """Return a result as plain data. A field whose name starts with an underscore is private."""
    if dataclasses.is_dataclass(value):
        names = (field.name for field in dataclasses.fields(value) if field.name[0] != "_")
        return {name: to_json(getattr(value, name)) for name in names}
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    return [to_json(item) for item in value] if isinstance(value, list | tuple) else value
