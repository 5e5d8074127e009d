"""Frontmatter, read as text and patched in place, so that what a person wrote keeps its bytes."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

Value = str | int | bool | list[str]

_LARGEST = 64_000
_OPENING = re.compile(r"\ufeff?---[ \t]*\r?\n")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)", re.MULTILINE)
_PLAIN = r"[^\W_](?:[^:#\s]|:(?=\S)| (?=[^#\s])|(?<=\S)#)*"
_QUOTED = r'"(?:[^"\\\x00-\x1f]|\\["\\nt])*"'
_SIMPLE = re.compile(rf"([a-z_]+): (?:({_PLAIN})|({_QUOTED}|\[{_QUOTED}(?:, {_QUOTED})*\]))")


class Front(NamedTuple):
    fields: dict[str, Any]  # scalars stay text: `no` and `01234` are what they look like
    start: int  # the range of the lines between the fences
    end: int
    body: int  # where the text after the frontmatter starts
    problem: tuple[int, str] | None = None  # a line number and what is wrong there

    def text(self, key: str) -> str:
        value = self.fields.get(key, "")
        return value if isinstance(value, str) else ", ".join(map(str, value))

    def items(self, key: str) -> list[str]:
        """Return a list, whether it was written as one or with commas."""
        value = self.fields.get(key, [])
        items = value.split(",") if isinstance(value, str) else value
        return [str(item).strip() for item in items if item]

    def number(self, key: str) -> int:
        value = self.text(key)
        return int(value) if value.isdecimal() and len(value) < 12 else 0


def parse_front(text: str) -> Front:
    bom = int(text.startswith("\ufeff"))
    if not (opening := _OPENING.match(text)):
        return Front({}, bom, bom, bom)
    start = opening.end()
    if not (closing := _CLOSING.search(text, start)):
        return Front({}, start, start, start, (1, "the frontmatter is never closed: add a line with ---"))
    block = text[start : closing.start()]
    fields, problem = _simple(block), None
    if fields is None:
        fields, problem = _yaml(block)
    return Front(fields, start, closing.start(), closing.end(), problem)


def _simple(block: str) -> dict[str, Any] | None:
    """Parse the subset that we write ourselves. Loading PyYAML would cost a read half its time."""
    fields: dict[str, Any] = {}
    for line in block.splitlines():
        match = _SIMPLE.fullmatch(line)
        if not match or match[1] in fields or not line.isprintable():
            return None
        fields[match[1]] = match[2] or json.loads(match[3])
    return fields


def _yaml(block: str) -> tuple[dict[str, Any], tuple[int, str] | None]:
    import yaml

    if len(block) > _LARGEST:
        return {}, (2, f"the frontmatter is over {_LARGEST:,} characters: move the text below it")
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        depth = 0
        for event in yaml.parse(block, loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if isinstance(event, yaml.AliasEvent) or depth > 20:
                return {}, (2, "the frontmatter uses a YAML alias or deep nesting: write the value out")
        fields = yaml.load(block, loader) or {}
    except (yaml.YAMLError, UnicodeError) as error:
        mark = getattr(error, "problem_mark", None)
        line = min(mark.line if mark else 0, block.count("\n") - 1) + 2
        reason = getattr(error, "problem", None) or "an unreadable character"
        return {}, (line, f"the frontmatter is not valid YAML ({reason}): put quotes round the value")
    if not isinstance(fields, dict):
        return {}, (2, "the frontmatter is not a set of `key: value` lines")
    seen = set()
    for number, row in enumerate(block.split("\n"), 2):
        if (key := row.partition(":")[0]) in seen:
            return fields, (number, f"`{key}` stands twice in the frontmatter: keep one")
        if key in fields:
            seen.add(key)
    return fields, None


def _field(key: str, value: Value) -> str:
    plain = type(value) is int or (
        isinstance(value, str)
        and re.fullmatch(_PLAIN, value)
        and value.isprintable()
        and value[0].isalpha()
        and value.lower() not in ("y", "n", "yes", "no", "on", "off", "true", "false", "null")
    )
    return f"{key}: {value if plain else _quoted(value)}"


def _quoted(value: Value) -> str:
    """Return a value as JSON that is YAML too, which refuses more characters than JSON does."""
    text = re.sub("[\ud800-\udfff]", "\ufffd", json.dumps(value, ensure_ascii=False))
    return re.sub("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda m: f"\\u{ord(m[0]):04x}", text)


def render_front(fields: Mapping[str, Value]) -> str:
    """Return frontmatter with the fields that are not empty."""
    return "---\n" + "".join(_field(key, value) + "\n" for key, value in fields.items() if value) + "---\n"


def newline_of(text: str) -> str:
    return "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"


def set_field(text: str, key: str, value: Value | None) -> str:
    """Set or remove one field and touch nothing else. Broken frontmatter is left alone."""
    front, newline = parse_front(text), newline_of(text)
    line = "" if value is None else _field(key, value) + newline
    if front.problem or (value is None and key not in front.fields):
        return text
    if front.body == front.start:
        return f"{text[: front.start]}---{newline}{line}---{newline}{text[front.start :]}"
    old = re.compile(rf"^(['\"]?){re.escape(key)}\1[ \t]*:(.*)\n(?:(?:[ \t]+[^#\s]|- ).*\n)*", re.MULTILINE)
    if found := old.search(text, front.start, front.end):
        comment = re.search(r"[ \t]+#[^'\"\r]*(?=\r?$)", found[2])
        if comment and line:
            line = line.removesuffix(newline) + comment[0] + newline
        patched = text[: found.start()] + line + text[found.end() :]
    else:
        patched = text[: front.end] + line + text[front.end :]
    return text if parse_front(patched).problem else patched
