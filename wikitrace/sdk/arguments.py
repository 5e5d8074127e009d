"""The arguments of a tool or a route: their JSON Schema, and the check that they pass before any work."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from wikitrace.errors import WikiError
from wikitrace.format.text import one_line

_TYPES = {str: "string", int: "integer", bool: "boolean", list: "array"}
_WANTED = {str: "text", int: "a whole number, 1 or more", bool: "true or false", list: "a list of texts"}
_LARGEST = 10**9


class BadArguments(WikiError):
    """The caller's mistake, found before anything was done."""


class Argument(NamedTuple):
    name: str
    about: str
    type: type = str
    required: bool = False
    choices: Sequence[str] = ()

    @property
    def schema(self) -> dict[str, Any]:
        limits = {"enum": list(self.choices)} if self.choices else {"minimum": 1} if self.type is int else {}
        items = {"items": {"type": "string"}} if self.type is list else {}
        return {"type": _TYPES[self.type], "description": self.about, **limits, **items}

    def read(self, value: Any) -> Any:
        """Query strings and some models spell numbers and truth as text. JSON may come as an object."""
        if isinstance(value, str) and self.type is bool:
            value = {"true": True, "false": False}.get(value.lower(), value)
        elif isinstance(value, str) and self.type is int and value.isdecimal() and len(value) < 10:
            value = int(value)
        elif isinstance(value, dict) and self.about.startswith("JSON"):
            value = json.dumps(value)
        elif isinstance(value, str) and self.type is list:
            value = [value]
        fits = (type(value) is not int or 0 < value < _LARGEST) and type(value) is self.type
        fits = fits and (self.type is not list or all(isinstance(item, str) for item in value))
        if not fits or (self.choices and value not in self.choices):
            wanted = f"one of {', '.join(self.choices)}" if self.choices else _WANTED[self.type]
            raise BadArguments(f"`{self.name}` must be {wanted}, and is {one_line(repr(value), 60)}.")
        return value.encode(errors="replace").decode() if isinstance(value, str) else value


def schema_of(arguments: Sequence[Argument]) -> dict[str, Any]:
    required = [argument.name for argument in arguments if argument.required]
    properties = {argument.name: argument.schema for argument in arguments}
    return {"type": "object", "properties": properties, **({"required": required} if required else {})}


def checked(arguments: Sequence[Argument], given: Any) -> dict[str, Any]:
    """`given` is an object or its JSON. Null, or an optional text that is empty, counts as left out."""
    if isinstance(given, str | bytes):
        try:
            given = json.loads(given.strip() or "{}")
        except (ValueError, RecursionError) as error:
            raise BadArguments(f"The arguments are not JSON ({error}). Send one JSON object.") from None
    if not isinstance(given := {} if given is None else given, Mapping):
        raise BadArguments("The arguments must be one JSON object.")
    known = {argument.name: argument for argument in arguments}
    if strange := [one_line(str(name), 40) for name in given if name not in known]:
        raise BadArguments(f"No argument is called `{strange[0]}`. Choose from {', '.join(known)}.")
    given = {name: value for name, value in given.items() if value not in (None, "")}
    if missing := [argument for argument in arguments if argument.required and argument.name not in given]:
        raise BadArguments(f"`{missing[0].name}` is needed. {missing[0].about}")
    return {name: known[name].read(value) for name, value in given.items()}
