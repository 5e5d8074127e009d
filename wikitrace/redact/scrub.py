"""Strings that were erased and must never be stored again, remembered without keeping them.

A row is `{"salt": HEX, "forms": [{"length": N, "sketch": "0110…", "sha256": HEX}]}`, with a form for the
string and for each way that JSON escapes it. The salt sorts all characters into two halves, and the sketch
gives the half of the first twelve: a byte search finds the few places that are worth hashing.
"""

import json
import os
from collections.abc import Iterator, Mapping
from typing import Any

from wikitrace.errors import WikiError
from wikitrace.redact.spans import Span

_SKETCH = 12


def _digest(salt: str, text: str) -> str:
    from hashlib import sha256

    return sha256((salt + text).encode(errors="surrogatepass")).hexdigest()


def _halves(salt: str) -> bytes:
    return f"{int(_digest(salt, ''), 16):0256b}".encode()


def scrub_row(text: str) -> dict[str, Any]:
    """Return the record that keeps `text` out from now on."""
    if not text.strip():
        raise WikiError("There is no text to forget. Give the exact string.")
    salt = os.urandom(16).hex()
    forms = dict.fromkeys((text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]))
    return {
        "salt": salt,
        "forms": [
            {
                "length": len(form),
                "sketch": form[:_SKETCH].encode("ascii", "replace").translate(_halves(salt)).decode(),
                "sha256": _digest(salt, form),
            }
            for form in forms
        ],
    }


class Scrubbed:
    """One row, ready to search with."""

    def __init__(self, row: Mapping[str, Any]) -> None:
        try:
            self._salt = str(row["salt"])
            self._forms = [(int(f["length"]), f["sketch"].encode(), f["sha256"]) for f in row["forms"]]
        except (KeyError, TypeError, ValueError, AttributeError):
            raise WikiError(
                "A record of forgotten text is damaged. Restore it in records/, or remove its line."
            ) from None
        self._halves = _halves(self._salt)

    def find(self, text: str, data: bytes) -> Iterator[Span]:
        halves = data.translate(self._halves)
        for length, sketch, digest in self._forms:
            at = halves.find(sketch)
            while 0 <= at <= len(text) - length:
                if _digest(self._salt, text[at : at + length]) == digest:
                    yield at, at + length
                at = halves.find(sketch, at + 1)
