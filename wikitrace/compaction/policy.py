"""What may be cut from a conversation, in the order in which it is missed least.

Never offered: the system prompt, a person's words, the newest results, the latest plan, a short failure that
is still unresolved, and the thinking of the turn in progress, which the provider checks.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from ntpath import basename

from wikitrace.compaction.conversation import Conversation, Piece
from wikitrace.compaction.exchanges import FENCED, Exchange, latest_plan, outdated
from wikitrace.compaction.receipts import is_receipt
from wikitrace.compaction.shrinking import LONG, LONG_FAILURE

RECENT = 2  # results that stay whole, whatever they are
WHOLE = 25  # Calls older than this many results become lines of text.
IN_VIEW = 10  # results that a budget takes last
# An edit must quote a file's text, so that stays for as many results as its length goes into this many
# characters, and for longer while the file is in work.
_RENT = 40_000
_IN_WORK = 10
_LATELY = 5  # results
_LONGEST = 90


@dataclass
class Offers:
    outdated: list[tuple[Piece, str]] = field(default_factory=list)  # with the reason
    trimmable: list[Piece] = field(default_factory=list)  # a file's text stays, and what is round it can go
    old: list[Piece] = field(default_factory=list)
    recent: list[Piece] = field(default_factory=list)  # only if a budget leaves no choice
    newest: list[Piece] = field(default_factory=list)  # and these only in part

    def add(self, piece: Piece, this: Exchange, age: int, stays: int) -> None:
        (self.old if age > stays else self.recent).append(piece)
        if RECENT < age <= stays and not this.in_shell:
            self.trimmable.append(piece)


def turn_start(talk: Conversation) -> int:
    """The message after the last one that a person sent."""
    for number in reversed(range(len(talk.items))):
        kinds = {piece.kind for piece in talk.by_message[number]}
        if talk.items[number].get("role") == "user" and "result" not in kinds:
            return number + 1
    return 0


def reply_start(talk: Conversation) -> int:
    """The first message of the model's latest reply."""
    number = len(talk.items)
    while number and not talk.by_model(number - 1):
        number -= 1
    while number and talk.by_model(number - 1):
        number -= 1
    return number


def start_of_last(talk: Conversation, results: int) -> int:
    """The message that asked for the first of the last so many results."""
    return talk.pieces[talk.exchanges[-results].call].message if len(talk.exchanges) >= results else 0


def offers(talk: Conversation) -> Offers:
    found, exchanges = Offers(), talk.exchanges
    reasons, newest, turn = outdated(exchanges), reply_start(talk), turn_start(talk)
    plan = latest_plan(exchanges)
    work = _Work(talk)
    for age, this in zip(range(len(exchanges), 0, -1), exchanges, strict=True):
        call, result = talk.pieces[this.call], talk.pieces[this.result]
        if this is plan or this.from_user:
            continue
        if result.message >= newest:
            found.newest += [result] if result.path else []
            continue
        if call.kind == "call" and call.path and (length := len(call.text)) > LONG:
            found.add(call, this, age, work.stays(this, this.writes, length) if this.writes else RECENT)
        if not result.path or is_receipt(this.text):
            continue
        if this.result in reasons:
            found.outdated += [(result, reasons[this.result])] if len(this.text) > LONG // 3 else []
        elif _is_long(this, result):
            found.add(result, this, age, work.stays(this, this.reads, len(this.text)))
    recent = start_of_last(talk, RECENT) if exchanges else newest
    found.old += _by_model(talk, min(recent, newest), turn)
    found.old.sort(key=lambda piece: piece.index)
    return found


class _Work:
    """The files that are being edited or spoken of, which are those that the next edit is likely to quote."""

    def __init__(self, talk: Conversation) -> None:
        lately = talk.exchanges[-_LATELY:]
        self._edited = {file for this in lately for file in this.writes}
        pieces = talk.pieces[lately[0].call :] if lately else []
        said = "\n".join(piece.text for piece in pieces if piece.kind in ("user", "assistant", "thought"))
        self._named = set(re.findall(r"[\w.-]*\w", FENCED.sub("", said)))

    def stays(self, this: Exchange, files: tuple[str, ...], length: int) -> int:
        """For how many results a text stays whole. A shell's searches and diffs show files' text too."""
        rent, most = _RENT, WHOLE
        if not files and not (this.in_shell and this.looks):
            return RECENT
        if not this.in_shell and any(file in self._edited or basename(file) in self._named for file in files):
            rent, most = _RENT * _IN_WORK, _LONGEST
        return min(max(rent // (length + 1), RECENT), most)


def _is_long(this: Exchange, result: Piece) -> bool:
    return len(this.text) > (LONG_FAILURE if this.failed else LONG) or bool(result.step.get("images"))


def _by_model(talk: Conversation, recent: int, turn: int) -> Iterator[Piece]:
    for piece in talk.pieces:
        quotes_code = piece.kind == "assistant" and piece.message < recent and "```" in piece.text
        if piece.path and (quotes_code or (piece.kind == "thought" and piece.message < turn)):
            yield piece
