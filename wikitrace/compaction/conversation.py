"""The messages so far, with what is known of each part. Adding one costs the same however many there are."""

import json
import re
from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import Any

from wikitrace.compaction.exchanges import Exchange, exchange
from wikitrace.compaction.parts import Part, Path, parts_of
from wikitrace.compaction.receipts import is_receipt, values_in, worth_keeping
from wikitrace.compaction.sizes import Item, size_of_json
from wikitrace.errors import WikiError
from wikitrace.format.steps import as_json, leaves
from wikitrace.importing.readers.drafts import MISSHAPEN, Draft, without

_FIELD = re.compile(r'"[A-Za-z_]{1,40}[0-9]?":')
_MODELS = ("assistant", "thought", "call")


@dataclass(slots=True)
class Piece:
    """A part in its conversation."""

    index: int
    message: int
    path: Path
    step: Draft  # A result has its call's index in `call`.
    values: list[str] = field(default_factory=list)  # what its receipt would keep

    @property
    def kind(self) -> str:
        return str(self.step["kind"])

    @property
    def text(self) -> str:
        return "\n".join(leaves(self.step.get("input") or self.step.get("text")))


class Conversation:
    def __init__(self) -> None:
        self.items: list[Item] = []
        self.sizes: list[int] = []
        self.size = 1  # of the whole list as JSON
        self.pieces: list[Piece] = []
        self.by_message: list[list[Piece]] = []
        self.exchanges: list[Exchange] = []
        self._open: defaultdict[str, deque[Piece]] = defaultdict(deque)
        self._known: set[str] = set()  # values that an earlier text or receipt shows

    def steps(self, start: int) -> list[Draft]:
        return [piece.step for piece in self.pieces[start:]]

    def by_model(self, message: int) -> bool:
        pieces = self.by_message[message]
        return pieces[0].kind in _MODELS if pieces else self.items[message].get("role") == "assistant"

    def extend(self, messages: list[Any]) -> None:
        for given in messages:
            number = len(self.items)
            message, size, parts = self._read(given, number)
            self.items.append(message)
            self.sizes.append(size)
            self.size += size
            self.by_message.append([self._place(part, number) for part in parts])

    def follows(self, messages: list[Any]) -> bool:
        """Whether these begin with ours. Cache markers may have moved, and are taken over."""
        if len(messages) < len(self.items):
            return False
        for number, (ours, given) in enumerate(zip(self.items, messages, strict=False)):
            if ours != given:
                message, size, _ = self._read(given, number)
                if _unmarked(message) != _unmarked(ours):
                    return False
                self._swap(number, message, size)
        return True

    def _swap(self, number: int, message: Item, size: int) -> None:
        self.size += size - self.sizes[number]
        self.items[number], self.sizes[number] = message, size

    def _read(self, given: Any, number: int) -> tuple[Item, int, list[Part]]:
        text = as_json(given)
        message = json.loads(text)
        if not isinstance(message, dict) or not ("role" in message or isinstance(message.get("type"), str)):
            raise WikiError(
                f"Message {number + 1} has no `role` or `type`. Pass OpenAI or Anthropic messages."
            )
        before = self.by_message[number - 1] if number else []
        try:
            parts = list(parts_of(message, bool(before) and before[-1].kind == "assistant"))
        except MISSHAPEN as error:
            raise WikiError(
                f"Message {number + 1} has neither provider's shape ({error!r}). Mend or remove it."
            ) from None
        return message, size_of_json(text) + 1, parts

    def _place(self, part: Part, message: int) -> Piece:
        piece = Piece(len(self.pieces), message, part.path, without(part.step, "id", "call"))
        if piece.kind == "call":
            self._open[str(part.step["id"])].append(piece)
        elif piece.kind == "result":
            self._pair(piece, str(part.step["call"]))
        self.pieces.append(piece)
        text = piece.text
        if piece.kind in ("result", "call") and not is_receipt(text):
            piece.values = worth_keeping(_without_names(text), self._known)
            self._known.update(piece.values)
        elif piece.kind != "thought":
            piece.values = [value for value in values_in(text) if value not in self._known]
            self._known.update(piece.values)
        return piece

    def _pair(self, result: Piece, id: str) -> None:
        """Ids repeat within some runs, so a result answers the oldest open call that has its id."""
        call = result
        if self._open[id]:
            call = self._open[id].popleft()
            result.step["call"] = call.index
        elif self.pieces and self.pieces[-1].kind == "assistant":
            call = self.pieces[-1]
        asked = {"kind": "call", "input": result.index} if call is result else call.step
        self.exchanges.append(exchange(call.index, asked, result.index, result.step))


def _without_names(text: str) -> str:
    """The names of JSON's fields are in the tool's description, but one with a number in it is an id."""
    return _FIELD.sub("", text) if text.startswith(("{", "[")) else text


def _unmarked(message: Item) -> Item:
    """A marker needs a block, so callers turn a text into one and back. Such a message is read again."""
    content = message.get("content")
    if isinstance(content, list):
        blocks = [without(block, "cache_control") if isinstance(block, dict) else block for block in content]
        message = {**message, "content": blocks}
    return without(message, "cache_control")
