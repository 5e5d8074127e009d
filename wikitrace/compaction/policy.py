"""What may be cut from a conversation, in the order in which it is missed least.

Never offered: the system prompt, a person's words, the newest results, the latest plan, a short failure that
is still unresolved, and the thinking of the turn in progress, which the provider checks.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from wikitrace.compaction.conversation import Conversation, Piece
from wikitrace.compaction.exchanges import Exchange, outdated
from wikitrace.compaction.receipts import is_receipt
from wikitrace.compaction.shrinking import LONG, LONG_FAILURE

RECENT = 2  # results that stay whole, whatever they are
IN_VIEW = 10  # For this many results a file's text stays, since an edit must quote it.
IN_WORK = 10  # and for this many, if the file has been edited within IN_VIEW


@dataclass
class Offers:
    outdated: list[tuple[Piece, str]] = field(default_factory=list)  # with the reason
    old: list[Piece] = field(default_factory=list)
    recent: list[Piece] = field(default_factory=list)  # only if a budget leaves no choice
    newest: list[Piece] = field(default_factory=list)  # and these only in part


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


def offers(talk: Conversation) -> Offers:
    found, exchanges = Offers(), talk.exchanges
    reasons, newest, turn = outdated(exchanges), reply_start(talk), turn_start(talk)
    plan = next((this for this in reversed(exchanges) if this.is_plan and not this.failed), None)
    in_work = {file for this in exchanges[-IN_VIEW:] for file in this.writes}
    for age, this in zip(range(len(exchanges), 0, -1), exchanges, strict=True):
        call, result = talk.pieces[this.call], talk.pieces[this.result]
        if this is plan or this.from_user:
            continue
        if result.message >= newest:
            found.newest += [result] if result.path else []
            continue
        files = this.reads + this.writes
        stays = RECENT if not files else IN_WORK if in_work.intersection(files) else IN_VIEW
        later = found.old if age > stays else found.recent
        if call.kind == "call" and call.path and len(call.text) > LONG:
            later.append(call)
        if not result.path or is_receipt(this.text):
            continue
        if this.result in reasons:
            found.outdated += [(result, reasons[this.result])] if len(this.text) > LONG // 3 else []
        elif _is_long(this, result):
            (later if this.reads or age <= RECENT else found.old).append(result)
    recent = talk.pieces[exchanges[-RECENT:][0].call].message if exchanges else newest
    found.old += _by_model(talk, min(recent, newest), turn)
    found.old.sort(key=lambda piece: piece.index)
    return found


def _is_long(this: Exchange, result: Piece) -> bool:
    return len(this.text) > (LONG_FAILURE if this.failed else LONG) or bool(result.step.get("images"))


def _by_model(talk: Conversation, recent: int, turn: int) -> Iterator[Piece]:
    for piece in talk.pieces:
        quotes_code = piece.kind == "assistant" and piece.message < recent and "```" in piece.text
        if piece.path and (quotes_code or (piece.kind == "thought" and piece.message < turn)):
            yield piece
