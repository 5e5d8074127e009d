"""Finding a quote in a step. Typography and white space may differ; nothing else may."""

import re

from wikitrace.format.steps import unescaped

_ALIKE = ("'‘’‚‛′", '"“”„‟″', "-‐‑‒–—−")
_FOLD = {ord(char): group[0] for group in _ALIKE for char in group[1:]}
# Colour codes and control characters are dropped or replaced when a quote is shown or stored.
_NOISE = "(\x1b\\[[0-9;]*m)|[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def _fold(text: str) -> str:
    """Keeps every character's place. Colour codes become NULs, which a match passes over."""
    text = re.sub(_NOISE, lambda match: "\0" * len(match[0]) if match[1] else "\ufffd", text)
    return text if text.isascii() else text.translate(_FOLD)


def find_quote(text: str, quote: str) -> tuple[int, int] | None:
    """The range of `text` that says `quote`."""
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
    places = [match.start() for match in re.finditer(r"[^\s\0]", folded)]
    return places[start], places[start + len(wanted) - 1] + 1


def _squeeze(text: str) -> str:
    return "".join(text.split()).replace("\0", "")
