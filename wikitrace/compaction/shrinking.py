"""One part, made small."""

import re
from collections.abc import Callable
from typing import Any

from wikitrace.compaction.conversation import Piece
from wikitrace.compaction.exchanges import FENCED, Exchange, failure_lines
from wikitrace.compaction.receipts import fitting, lines_in, receipt
from wikitrace.compaction.sizes import as_json
from wikitrace.format.text import clip, count, one_line

LONG = 240  # A text no longer than this is left alone: its receipt would save too little.
LONG_FAILURE = 1200
_OPENING = 80
_WHAT = {
    "old": "output",
    "duplicate": "output, the same as a later call's",
    "superseded": "output, outdated by a later call",
    "resolved": "an error, since resolved",
}


def small_result(piece: Piece, exchange: Exchange, reason: str, ref: str) -> str:
    text, what, excerpt = exchange.text, _WHAT[reason], ""
    if reason == "old":
        images = piece.step.get("images")
        what = count(len(images), "image") if images and not text else lines_in(text)
        if exchange.failed:
            lines = failure_lines(text)
            excerpt = "\n".join(
                dict.fromkeys([*fitting(lines, LONG_FAILURE // 2), lines[-1]] if lines else ())
            )
            what += " of a failure"
        elif not exchange.looks and "\n" in text:
            excerpt = _last_line(text)
    return receipt(what, ref, piece.values, excerpt)


def _last_line(text: str) -> str:
    """Where a command says how it went."""
    line = text.rstrip().removesuffix("</output>").rstrip().rpartition("\n")[2]
    return one_line(line) if len(line) <= _OPENING else ""


def clipped_result(piece: Piece, ref: str, room: int) -> str:
    """For the newest output, of which the model should still see both ends."""
    return receipt(f"the middle of {lines_in(piece.text)}", ref, (), clip(piece.text, max(room, LONG)))


def small_call(piece: Piece, sent: Any, ref: str) -> Any:
    """The same fields with the same types, so that the call still fits its tool's schema."""
    given = piece.step["input"]
    shrunk = _each_text(given, _shortener(piece, ref))
    if shrunk == given:
        return sent
    return as_json(shrunk) if isinstance(sent, str) and not isinstance(given, str) else shrunk


def small_text(piece: Piece, ref: str) -> str:
    """The model's own words stay, as they hold its reasons. Only long code blocks go."""
    shorten = _shortener(piece, ref)

    def block(match: re.Match[str]) -> str:
        return match[0].replace(match[1], shorten(match[1])) if match[1] else match[0]

    return FENCED.sub(block, piece.text)


def small_thought(ref: str) -> dict[str, str]:
    """A signed block can be left out but not changed."""
    return {"type": "text", "text": receipt("thinking", ref)}


def _shortener(piece: Piece, ref: str) -> Callable[[str], str]:
    left = dict.fromkeys(piece.values)

    def shorten(text: str) -> str:
        if len(text) <= LONG or "wt open " in text[: _OPENING + 60]:
            return text
        opening = text.lstrip().partition("\n")[0][:_OPENING]
        named = [value for value in left if value in text]
        for value in named:
            del left[value]
        return f"{opening} {receipt(lines_in(text), ref, (v for v in named if v not in opening))}"

    return shorten


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {name: _each_text(item, change) for name, item in value.items()}
    if isinstance(value, list):
        return [_each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
