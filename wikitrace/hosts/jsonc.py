"""Edits to JSON, comments allowed, that leave every other byte where it was. `remove` undoes `append`."""

import json
import re
from typing import Any, NamedTuple

_GAP = re.compile(r"(?:[\s\ufeff]|//[^\n]*|/\*.*?\*/)*", re.DOTALL)
_SCALAR = re.compile(r'"(?:[^"\\]|\\.)*"|[\w.+-]+')
_LINE_COMMENT = re.compile(r"[ \t]*//[^\r\n]*")


class Node(NamedTuple):
    value: Any
    start: int
    end: int
    members: list["Member"]


class Member(NamedTuple):
    key: str | None  # None in a list
    start: int
    node: Node
    comma: int | None  # where the comma after it stands


def parse(text: str) -> Node:
    """Return the root node, or raise `json.JSONDecodeError`, which knows the line."""
    root = _node(text, _skip(text, 0))
    if (end := _skip(text, root.end)) < len(text):
        raise json.JSONDecodeError("Extra data", text, end)
    return root


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _node(text: str, start: int) -> Node:
    closing = {"{": "}", "[": "]"}.get(text[start : start + 1])
    if closing is None:
        return _scalar(text, start)
    members: list[Member] = []
    at = _skip(text, start + 1)
    while not text.startswith(closing, at):
        if members and members[-1].comma is None:
            raise json.JSONDecodeError(f"Expecting ',' or '{closing}'", text, at)
        key, inside = _key(text, at) if closing == "}" else (None, at)
        node = _node(text, inside)
        after = _skip(text, node.end)
        comma = after if text.startswith(",", after) else None
        members.append(Member(key, at, node, comma))
        at = after if comma is None else _skip(text, after + 1)
    value = {m.key: m.node.value for m in members} if closing == "}" else [m.node.value for m in members]
    return Node(value, start, at + 1, members)


def _scalar(text: str, start: int) -> Node:
    match = _SCALAR.match(text, start)
    try:
        value = json.loads(match[0] if match else "")
    except ValueError:
        raise json.JSONDecodeError("Expecting a value", text, start) from None
    return Node(value, start, match.end() if match else start, [])


def _key(text: str, start: int) -> tuple[str, int]:
    key = _scalar(text, start)
    colon = _skip(text, key.end)
    if not isinstance(key.value, str) or not text.startswith(":", colon):
        raise json.JSONDecodeError("Expecting a name and ':'", text, start)
    return key.value, _skip(text, colon + 1)


def member(node: Node, key: str) -> Member | None:
    """Return the last member of that name, as a JSON reader would."""
    return next((found for found in reversed(node.members) if found.key == key), None)


def newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _margin(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _step(text: str) -> str:
    first = re.search(r'\n([ \t]+)"', text)
    return first[1] if first else "  "


def _render(text: str, value: object, margin: str) -> str:
    return json.dumps(value, indent=_step(text), ensure_ascii=False).replace("\n", newline(text) + margin)


def append(text: str, parent: Node, key: str | None, value: object) -> str:
    """Add a member, always last, since a host may know an approved hook by its place in the list."""
    name = "" if key is None else f"{json.dumps(key)}: "
    outer = _margin(text, parent.start)
    if not parent.members:
        at, margin = parent.start + 1, outer + _step(text)
        closing = newline(text) + outer if at + 1 == parent.end else ""
        return text[:at] + newline(text) + margin + name + _render(text, value, margin) + closing + text[at:]
    last = parent.members[-1]
    at = last.node.end if last.comma is None else last.comma + 1
    before, after = (",", "") if last.comma is None else ("", ",")
    comment = _LINE_COMMENT.match(text, at)
    end = comment.end() if comment else at
    if comment or "\n" in text[parent.start : last.start]:
        margin = _margin(text, last.start)
        entry = newline(text) + margin + name + _render(text, value, margin)
    else:
        entry = f" {name}{json.dumps(value, ensure_ascii=False)}"
    return text[:at] + before + text[at:end] + entry + after + text[end:]


def replace(text: str, old: Node, value: object) -> str:
    return text[: old.start] + _render(text, value, _margin(text, old.start)) + text[old.end :]


def remove(text: str, parent: Node, old: Member) -> str:
    head, tail = text[: old.start].rstrip(), text[old.node.end if old.comma is None else old.comma + 1 :]
    if "//" in head.rpartition("\n")[2] and "\n" in text[len(head) : old.start] and tail[:1] not in "\r\n":
        head = text[: old.start]  # what follows must not land in a comment
    elif len(parent.members) == 1 and len(head) == parent.start + 1 and tail.lstrip()[:1] in "]}":
        tail = tail.lstrip()
    if old.comma is None and len(parent.members) > 1 and (comma := parent.members[-2].comma) is not None:
        head = head[:comma] + head[comma + 1 :]
    return head + tail
