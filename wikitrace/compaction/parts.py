"""A message as parts: each is one step, and knows where in the message its content sits."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from wikitrace.compaction.sizes import Item
from wikitrace.importing.readers import chat
from wikitrace.importing.readers.drafts import Draft, dig, other, without

Path = tuple[str | int, ...]
Edit = tuple[Path, Any]
DROP = object()  # as the value of an edit, it removes a content block

# Agents that call tools in plain text get the output back as a user's message.
_OBSERVATION = re.compile(
    r"\s*(?:<returncode>(-?\d{1,9})<|<tool_response>|<observation>|OBSERVATION:|Observation:|\[cut )"
)


class Part(NamedTuple):
    step: Draft  # A call has its `id`, and a result has that id in `call`.
    path: Path = ()  # Empty if the provider would refuse a change to it.


def parts_of(message: Item, answers_text: bool) -> Iterator[Part]:
    """`answers_text` says that the message before was the model's, and made no structured call."""
    role, content = message.get("role"), message.get("content")
    if role is None:
        yield _item(message)
    elif role in ("tool", "function"):
        flag = message.get("is_error", message.get("error"))
        yield _result(content, message.get("tool_call_id"), flag, ("content",))
    else:
        role = role if role in ("user", "assistant") else "system"
        if thought := message.get("reasoning_content"):
            yield Part({"kind": "thought", "text": str(thought)})
        if isinstance(content, list):
            for index, block in enumerate(content):
                yield _block(role, block, ("content", index), answers_text and not index)
        elif content:
            yield _text(role, str(content), ("content",) if isinstance(content, str) else (), answers_text)
        yield from _listed_calls(message)


def _text(role: str, text: str, path: Path, answers_text: bool) -> Part:
    if role == "user" and answers_text and (found := _OBSERVATION.match(text)):
        return Part(chat.exited(chat.result(text), found[1] and int(found[1])), path)
    kinds = [step["kind"] for step in chat.said(role, text)] if role == "user" else [role]
    kind = next((kind for kind in ("user", "system") if kind in kinds), kinds[0] if kinds else role)
    return Part({"kind": kind, "text": text}, path)


def _result(content: Any, id: Any, error: Any, path: Path) -> Part:
    step = chat.result(content, id, error)
    if isinstance(content, list) and len(content) - len(step["images"]) > 1:
        step["data"] = [block for block in content if not chat.image_of(block)]
    return Part(step, path if isinstance(content, str | list) else ())


def _block(role: str, block: Any, path: Path, answers_text: bool) -> Part:
    kind = dig(block, "type")
    if kind == "tool_use":
        return Part(chat.call(block["name"], block.get("input"), block.get("id")), (*path, "input"))
    if kind == "tool_result":
        return _result(
            block.get("content"), block.get("tool_use_id"), block.get("is_error"), (*path, "content")
        )
    if kind == "thinking":
        return Part({"kind": "thought", "text": str(block.get("thinking") or "")}, path)
    if kind == "redacted_thinking":
        return Part({"kind": "thought", "data": block}, path)
    if isinstance(text := dig(block, "text"), str):
        cited = block.get("citations") or block.get("annotations")
        return _text(role, text, () if cited else (*path, "text"), answers_text)
    if image := chat.image_of(block):
        return Part({"kind": role, "images": [image]})
    return Part({"kind": role, "data": without(block, "cache_control") if isinstance(block, dict) else block})


def _listed_calls(message: Item) -> Iterator[Part]:
    for index, given in enumerate(message.get("tool_calls") or ()):
        inner = next((name for name in ("function", "custom") if isinstance(given.get(name), dict)), None)
        named = given[inner] if inner else given
        field = next((name for name in ("arguments", "input", "args") if name in named), "arguments")
        path = ("tool_calls", index, inner, field) if inner else ("tool_calls", index, field)
        yield Part(chat.call(named.get("name"), named.get(field), given.get("id")), path)
    if given := message.get("function_call"):
        yield Part(chat.call(given.get("name"), given.get("arguments")), ("function_call", "arguments"))


def _item(item: Item) -> Part:
    """Only the caller's own tools can be cut. The provider's have shapes that it checks."""
    kind = item["type"]
    if kind in ("function_call_output", "custom_tool_call_output"):
        return _result(item.get("output"), item.get("call_id"), None, ("output",))
    if kind in ("function_call", "custom_tool_call"):
        field = "arguments" if kind == "function_call" else "input"
        return Part(chat.call(item.get("name"), item.get(field), item.get("call_id")), (field,))
    if kind == "reasoning" or kind.endswith(("_call", "_output")):
        return Part(next(iter(chat.item(item)), {"kind": "thought"}))
    return Part({**other(item), "kind": "system"})


def edited(message: Item, edits: list[Edit]) -> Item:
    """A copy that shares whatever did not change. Cache markers stay on their blocks."""
    for path, value in edits:
        message = _put(message, path, value)
    if isinstance(content := message.get("content"), list):
        return {**message, "content": [block for block in content if block is not DROP]}
    return {**message}


def _put(held: Any, path: Path, value: Any) -> Any:
    if not path:
        return value
    copy = held.copy()
    copy[path[0]] = _put(held[path[0]], path[1:], value)
    return copy
