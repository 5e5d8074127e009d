"""One part, made small."""

import re
from collections.abc import Callable
from typing import Any

from wikitrace.compaction.conversation import Piece
from wikitrace.compaction.exchanges import FENCED, Exchange
from wikitrace.compaction.receipts import lines_in, receipt
from wikitrace.format.steps import as_json, leaves
from wikitrace.format.text import clip, count, fitting, one_line
from wikitrace.model.failures import failure_lines

LONG = 160  # A text no longer than this is left alone: its receipt would save too little.
LONG_FAILURE = 1200
_OPENING = 80
_NUMBERED = re.compile(r"(?m)^ *(\d{1,9})[→\t](.*)")
_REPLACED = ("old_string", "old_str", "oldString", "old_text", "oldText")  # the text that an edit took away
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
            excerpt = _failure(text)
            what += " of a failure"
        elif not exchange.looks and "\n" in text:
            excerpt = _last_line(text)
    return receipt(what, ref, piece.values, excerpt)


def _failure(text: str) -> str:
    if len(text) <= LONG_FAILURE:
        return text
    lines = failure_lines(text)
    return "\n".join(dict.fromkeys([*fitting(lines, LONG_FAILURE // 2), *lines[-1:]]))


def exchange_line(exchange: Exchange, values: list[str], outdated: bool, ref: str) -> str:
    """A call and its result in a line of plain text, or in none if later steps say all that it did."""
    text, outcome = exchange.text.strip(), ""
    if exchange.from_user:
        outcome = text
    elif exchange.failed and not outdated:
        outcome = f"failed: {_failure(text)}"
    elif not outdated and not exchange.writes:
        outcome = text if len(text) <= _OPENING else "" if exchange.looks else _last_line(text)
    line = f"{exchange.label}: {outcome}" if outcome else ""
    line = " ".join(filter(None, [line, *(value for value in values if value not in line)]))
    return f"- {line} ({ref})" if line else ""


def _last_line(text: str) -> str:
    """Where a command says how it went."""
    line = text.rstrip().removesuffix("</output>").rstrip().rpartition("\n")[2]
    return one_line(line) if len(line) <= _OPENING else ""


def clipped_result(piece: Piece, ref: str, room: int) -> str:
    """For the newest output, of which the model should still see both ends."""
    return receipt(f"the middle of {lines_in(piece.text)}", ref, (), clip(piece.text, max(room, LONG)))


def bare_file(piece: Piece, ref: str) -> str:
    """A file's text without the numbers down its side, which the first edit puts out of date."""
    text = piece.text
    numbered = _NUMBERED.findall(text)
    if len(numbered) < 2 or int(numbered[-1][0]) - int(numbered[0][0]) != len(numbered) - 1:
        return text
    what = f"the numbers of lines {numbered[0][0]}-{numbered[-1][0]}"
    return receipt(what, ref, (), "\n".join(line for _, line in numbered))


def file_text(piece: Piece) -> str:
    """What a read showed or an edit wrote."""
    if piece.kind == "result":
        return _NUMBERED.sub(r"\2", piece.text)
    return "\n".join(leaves(_each_text(piece.step["input"], "", lambda name, t: t * (name not in _REPLACED))))


def small_call(piece: Piece, sent: Any, ref: str, *, replaced_only: bool) -> Any:
    """The same fields with the same types, so that the call still fits its tool's schema."""
    given, shorten = piece.step["input"], _shortener(piece, ref)
    shrunk = _each_text(
        given, "", lambda name, t: t if replaced_only and name not in _REPLACED else shorten(t)
    )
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
        opening = text.lstrip().partition("\n")[0][: _OPENING // 2]
        named = [value for value in left if value in text]
        for value in named:
            del left[value]
        return f"{opening} {receipt(lines_in(text), ref, (v for v in named if v not in opening))}"

    return shorten


def _each_text(value: Any, field: str, change: Callable[[str, str], str]) -> Any:
    if isinstance(value, dict):
        return {name: _each_text(item, name, change) for name, item in value.items()}
    if isinstance(value, list):
        return [_each_text(item, field, change) for item in value]
    return change(field, value) if isinstance(value, str) else value
