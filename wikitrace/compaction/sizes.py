"""Sizes, in bytes of the JSON that is sent."""

import re
from typing import Any

from wikitrace.format.steps import as_json
from wikitrace.format.text import BYTES_PER_TOKEN

Item = dict[str, Any]  # a message, an item of the Responses API, or a typed event

# A provider charges for a picture by its area, not by the length of its encoding.
_PICTURE = "x" * int(1600 * BYTES_PER_TOKEN)
_ENCODED = re.compile(r'(?:"data":"|;base64,)[A-Za-z0-9+/=]{5600,}')


def size_of_json(text: str) -> int:
    if "base64" in text:
        text = _ENCODED.sub(_PICTURE, text)
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def size_of(value: object) -> int:
    return size_of_json(as_json(value))


def in_tokens(size: int) -> int:
    return -int(-size // BYTES_PER_TOKEN)
