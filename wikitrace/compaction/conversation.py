"""Reads OpenAI and Anthropic messages into parts, each of which is one step and can be cut by itself.

Adding a message costs the same however many there are.
"""

import json
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from wikitrace.compaction.outdated import PastAttempt
from wikitrace.compaction.receipts import is_receipt, values_in, worth_keeping
from wikitrace.compaction.view import Item, Place, size_of_json
from wikitrace.errors import WikiError
from wikitrace.format.steps import as_json, leaves
from wikitrace.importing.readers import chat
from wikitrace.importing.readers.drafts import MISSHAPEN, Draft, dig, other, without

_FIELD = re.compile(r'"[A-Za-z_]{1,40}[0-9]?":')
_MODELS_KINDS = ("assistant", "thought", "call")

# Agents that call tools in plain text get the output back as a user's message.
_OBSERVATION = re.compile(
    r"\s*(?:<returncode>(-?\d{1,9})<|<tool_response>|<observation>|OBSERVATION:|Observation:|\[cut )"
)


class _Content(NamedTuple):
    """A part as it is read, before it has a number."""

    step: Draft  # A call has its `id`, and a result has that id in `call`.
    place: Place = ()


@dataclass(slots=True)
class MessagePart:
    """A text, thought, call or result of a message."""

    index: int
    message: int
    place: Place  # Empty if the provider would refuse a change to it.
    step: Draft  # A result has its call's index in `call`.
    values: list[str] = field(default_factory=list)  # what its receipt would keep

    @property
    def kind(self) -> str:
        return str(self.step["kind"])

    @property
    def text(self) -> str:
        return "\n".join(leaves(self.step.get("input") or self.step.get("text")))


class MessageLog:
    """The messages so far, with their sizes, parts and attempts."""

    def __init__(self) -> None:
        self.items: list[Item] = []
        self.sizes: list[int] = []
        self.size = 1  # of the whole list as JSON
        self.parts: list[MessagePart] = []
        self.by_message: list[list[MessagePart]] = []
        self.attempts: list[PastAttempt] = []
        self._open: defaultdict[str, deque[MessagePart]] = defaultdict(deque)
        self._known: set[str] = set()  # values that an earlier text or receipt shows

    def steps(self, start: int) -> list[Draft]:
        return [part.step for part in self.parts[start:]]

    def by_model(self, message: int) -> bool:
        parts = self.by_message[message]
        return parts[0].kind in _MODELS_KINDS if parts else self.items[message].get("role") == "assistant"

    def turn_start(self) -> int:
        """Return the message after the last one that a person sent."""
        for number in reversed(range(len(self.items))):
            kinds = {part.kind for part in self.by_message[number]}
            if self.items[number].get("role") == "user" and "result" not in kinds:
                return number + 1
        return 0

    def reply_start(self) -> int:
        """Return the first message of the model's latest reply."""
        number = len(self.items)
        while number and not self.by_model(number - 1):
            number -= 1
        while number and self.by_model(number - 1):
            number -= 1
        return number

    def start_of_last(self, results: int) -> int:
        """Return the message that asked for the first of the last so many results."""
        return self.parts[self.attempts[-results].call].message if len(self.attempts) >= results else 0

    def extend(self, messages: list[Any]) -> None:
        for given in messages:
            number = len(self.items)
            message, size, contents = self._read(given, number)
            self.items.append(message)
            self.sizes.append(size)
            self.size += size
            self.by_message.append([self._add(content, number) for content in contents])

    def follows(self, messages: list[Any]) -> bool:
        """Tell whether these begin with ours. Cache markers may have moved, and are taken over."""
        if len(messages) < len(self.items):
            return False
        for number, (ours, given) in enumerate(zip(self.items, messages, strict=False)):
            if ours != given:
                message, size, _ = self._read(given, number)
                if _unmarked(message) != _unmarked(ours):
                    return False
                self.size += size - self.sizes[number]
                self.items[number], self.sizes[number] = message, size
        return True

    def _read(self, given: Any, number: int) -> tuple[Item, int, list[_Content]]:
        text = as_json(given)
        message = json.loads(text)
        if not isinstance(message, dict) or not ("role" in message or isinstance(message.get("type"), str)):
            raise WikiError(
                f"Message {number + 1} has no `role` or `type`. Pass OpenAI or Anthropic messages."
            )
        before = self.by_message[number - 1] if number else []
        try:
            contents = list(_contents(message, bool(before) and before[-1].kind == "assistant"))
        except MISSHAPEN as error:
            raise WikiError(
                f"Message {number + 1} has neither provider's shape ({error!r}). Mend or remove it."
            ) from None
        return message, size_of_json(text) + 1, contents

    def _add(self, content: _Content, message: int) -> MessagePart:
        part = MessagePart(len(self.parts), message, content.place, without(content.step, "id", "call"))
        if part.kind == "call":
            self._open[str(content.step["id"])].append(part)
        elif part.kind == "result":
            self._pair(part, str(content.step["call"]))
        self.parts.append(part)
        text = part.text
        if part.kind in ("result", "call") and not is_receipt(text):
            part.values = worth_keeping(_without_names(text), self._known)
            self._known.update(part.values)
        elif part.kind != "thought":
            part.values = [value for value in values_in(text) if value not in self._known]
            self._known.update(part.values)
        return part

    def _pair(self, result: MessagePart, id: str) -> None:
        """Join a result to the oldest open call with its id, since ids repeat within some runs."""
        call = result
        if self._open[id]:
            call = self._open[id].popleft()
            result.step["call"] = call.index
        elif self.parts and self.parts[-1].kind == "assistant":
            call = self.parts[-1]
        asked = {"kind": "call", "input": result.index} if call is result else call.step
        self.attempts.append(PastAttempt(call.index, asked, result.index, result.step))


def _without_names(text: str) -> str:
    """Drop the names of JSON's fields, which the tool describes. One with a number in it is an id."""
    return _FIELD.sub("", text) if text.startswith(("{", "[")) else text


def _unmarked(message: Item) -> Item:
    """Return a message without its cache markers."""
    content = message.get("content")
    if isinstance(content, list):
        blocks = [without(block, "cache_control") if isinstance(block, dict) else block for block in content]
        message = {**message, "content": blocks}
    return without(message, "cache_control")


def _contents(message: Item, answers_text: bool) -> Iterator[_Content]:
    """Yield a message's parts. `answers_text` says that the one before was the model's, with no call."""
    role, content = message.get("role"), message.get("content")
    if role is None:
        yield _item(message)
    elif role in ("tool", "function"):
        flag = message.get("is_error", message.get("error"))
        yield _result(content, message.get("tool_call_id"), flag, ("content",))
    else:
        role = role if role in ("user", "assistant") else "system"
        if thought := message.get("reasoning_content"):
            yield _Content({"kind": "thought", "text": str(thought)})
        if isinstance(content, list):
            for index, block in enumerate(content):
                yield _block(role, block, ("content", index), answers_text and not index)
        elif content:
            yield _text(role, str(content), ("content",) if isinstance(content, str) else (), answers_text)
        yield from _listed_calls(message)


def _text(role: str, text: str, place: Place, answers_text: bool) -> _Content:
    if role == "user" and answers_text and (found := _OBSERVATION.match(text)):
        return _Content(chat.exited(chat.result(text), found[1] and int(found[1])), place)
    kinds = [step["kind"] for step in chat.said(role, text)] if role == "user" else [role]
    kind = next((kind for kind in ("user", "system") if kind in kinds), kinds[0] if kinds else role)
    return _Content({"kind": kind, "text": text}, place)


def _result(content: Any, id: Any, error: Any, place: Place) -> _Content:
    step = chat.result(content, id, error)
    if isinstance(content, list) and len(content) - len(step["images"]) > 1:
        step["data"] = [block for block in content if not chat.image_of(block)]
    return _Content(step, place if isinstance(content, str | list) else ())


def _block(role: str, block: Any, place: Place, answers_text: bool) -> _Content:
    kind = dig(block, "type")
    if kind == "tool_use":
        return _Content(chat.call(block["name"], block.get("input"), block.get("id")), (*place, "input"))
    if kind == "tool_result":
        return _result(
            block.get("content"), block.get("tool_use_id"), block.get("is_error"), (*place, "content")
        )
    if kind == "thinking":
        return _Content({"kind": "thought", "text": str(block.get("thinking") or "")}, place)
    if kind == "redacted_thinking":
        return _Content({"kind": "thought", "data": block}, place)
    if isinstance(text := dig(block, "text"), str):
        cited = block.get("citations") or block.get("annotations")
        return _text(role, text, () if cited else (*place, "text"), answers_text)
    if image := chat.image_of(block):
        return _Content({"kind": role, "images": [image]})
    return _Content(
        {"kind": role, "data": without(block, "cache_control") if isinstance(block, dict) else block}
    )


def _listed_calls(message: Item) -> Iterator[_Content]:
    for index, given in enumerate(message.get("tool_calls") or ()):
        inner = next((name for name in ("function", "custom") if isinstance(given.get(name), dict)), None)
        named = given[inner] if inner else given
        field = next((name for name in ("arguments", "input", "args") if name in named), "arguments")
        place = ("tool_calls", index, inner, field) if inner else ("tool_calls", index, field)
        yield _Content(chat.call(named.get("name"), named.get(field), given.get("id")), place)
    if given := message.get("function_call"):
        yield _Content(chat.call(given.get("name"), given.get("arguments")), ("function_call", "arguments"))


def _item(item: Item) -> _Content:
    """Read an item of the Responses API. Calls of the provider's own tools cannot be cut."""
    kind = item["type"]
    if kind in ("function_call_output", "custom_tool_call_output"):
        return _result(item.get("output"), item.get("call_id"), None, ("output",))
    if kind in ("function_call", "custom_tool_call"):
        field = "arguments" if kind == "function_call" else "input"
        return _Content(chat.call(item.get("name"), item.get(field), item.get("call_id")), (field,))
    if kind == "reasoning" or kind.endswith(("_call", "_output")):
        return _Content(next(iter(chat.item(item)), {"kind": "thought"}))
    return _Content({**other(item), "kind": "system"})
