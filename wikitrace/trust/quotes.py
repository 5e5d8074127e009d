"""Finding a quote in a step. Typography and white space may differ; nothing else may."""

import re
from collections.abc import Iterator

from wikitrace.format.steps import unescaped
from wikitrace.model.run import Run

_ALIKE = ("'‘’‚‛′", '"“”„‟″', "-‐‑‒–—−")
_FOLD = {ord(char): group[0] for group in _ALIKE for char in group[1:]}
# Colour codes and control characters are dropped or replaced when a quote is shown or stored.
_NOISE = "(\x1b\\[[0-9;]*m)|[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def _fold(text: str) -> str:
    """Fold typography, and keep each character's place. Colour codes become NULs, which a match skips."""
    text = re.sub(_NOISE, lambda match: "\0" * len(match[0]) if match[1] else "\ufffd", text)
    return text if text.isascii() else text.translate(_FOLD)


def find_quote(text: str, quote: str) -> tuple[int, int] | None:
    """Return the range of `text` that says `quote`."""
    if not quote.strip():
        return None
    if (start := text.find(quote)) >= 0:
        return start, start + len(quote)
    if (plain := unescaped(quote)) != quote and (place := find_quote(text, plain)):
        return place
    folded = _fold(text)
    wanted = _squeeze(_fold(quote))
    if not wanted or (start := _squeeze(folded).find(wanted)) < 0:
        return None
    blank, character = r"[\s\0]*+", r"(?:[\s\0]*+[^\s\0])"
    found = re.match(f"{character}{{{start}}}+{blank}({character}{{{len(wanted)}}}+)", folded)
    return found.span(1) if found else None


def search_words(text: str) -> list[bytes]:
    """Return the longest words of a text, longest first, as a stored step that holds the text has them."""
    words = sorted(re.findall(r"[^\W_]+", unescaped(text)), key=len, reverse=True)
    return [word.encode() for word in words[:3]]


def may_hold(data: bytes, words: list[bytes]) -> bool:
    """Tell whether stored bytes have all of `search_words`. JSON inside JSON may escape letters."""
    return all(word in data or (not word.isascii() and b"\\u" in data) for word in words)


def likely_steps(run: Run, text: str) -> Iterator[int]:
    """Yield, in order, the steps that may hold a text. No step is parsed to find out."""
    words = search_words(text)
    return (number for number, line in raw_steps(run) if may_hold(line, words))


def raw_steps(run: Run) -> Iterator[tuple[int, bytes]]:
    """Yield each step's number and stored line."""
    with open(run.path, "rb", 1 << 16) as file:
        yield from zip(range(1, len(run) + 1), file, strict=False)


def _squeeze(text: str) -> str:
    return "".join(text.split()).replace("\0", "")
