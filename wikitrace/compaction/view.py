"""What is sent in the place of a history, and its size in bytes of JSON."""

import re
from dataclasses import dataclass, field
from typing import Any

from wikitrace.format.steps import as_json
from wikitrace.format.text import BYTES_PER_TOKEN

Item = dict[str, Any]  # a message, an item of the Responses API, or a typed event
Place = tuple[str | int, ...]  # the keys that lead to a part's content in its message
Edit = tuple[Place, Any]
DROP = object()  # as the value of an edit, it removes a content block

# A provider charges for a picture by its area, not by the length of its encoding.
_PICTURE = "x" * int(1600 * BYTES_PER_TOKEN)
_ENCODED = re.compile(r'(?:"data":"|;base64,)[A-Za-z0-9+/=]{5600,}')


def size_of_json(text: str) -> int:
    """Return the bytes of a JSON text, with each picture at a flat rate."""
    if "base64" in text:
        text = _ENCODED.sub(_PICTURE, text)
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def size_of(value: object) -> int:
    return size_of_json(as_json(value))


def in_tokens(size: int) -> int:
    return -int(-size // BYTES_PER_TOKEN)


@dataclass(frozen=True, slots=True)
class Receipt:
    ref: str
    reason: str


@dataclass(frozen=True)
class View:
    """The cuts of one batch. Kept messages are held by number, so their cache markers can move."""

    covers: int = 0  # how many items there were; later ones follow as they are
    entries: list[int | Item] = field(default_factory=list)  # an item's number, or one of our own
    edits: dict[int, list[Edit]] = field(default_factory=dict)
    receipts: dict[int, list[Receipt]] = field(default_factory=dict)  # by the item where each cut begins
    saved: int = 0  # bytes

    def render(self, items: list[Item]) -> list[Item]:
        """Return the items to send."""
        return [self.shown(entry, items) for entry in self.entries] + items[self.covers :]

    def shown(self, entry: int | Item, items: list[Item]) -> Item:
        """Return one entry as it is sent."""
        if isinstance(entry, dict):
            return {**entry}
        return edited(items[entry], self.edits[entry]) if entry in self.edits else items[entry]


def edited(message: Item, edits: list[Edit]) -> Item:
    """Return an edited copy that shares whatever did not change. Cache markers stay on their blocks."""
    for place, value in edits:
        message = _put(message, place, value)
    if isinstance(content := message.get("content"), list):
        return {**message, "content": [block for block in content if block is not DROP]}
    return {**message}


def _put(held: Any, place: Place, value: Any) -> Any:
    if not place:
        return value
    copy = held.copy()
    copy[place[0]] = _put(held[place[0]], place[1:], value)
    return copy
