"""Taking a leaked string out of a file, so that the file still reads and no step moves."""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any

from wikitrace.format.frontmatter import parse_front, set_field
from wikitrace.format.markup import escape, name_words
from wikitrace.format.steps import dump_line
from wikitrace.format.text import one_line
from wikitrace.redact.scrub import Scrubbed, scrub_row
from wikitrace.redact.spans import MARK, merged, placeholder
from wikitrace.store.records import Row

_STRUCTURE = ("kind", "id")
PAGE_FIELDS = ("ref", "page", "from", "to")
_TARGET = re.compile(r"(?<=\]\()((?:\.\./)+insights/[^()\s]+)")


def rows_for(text: str) -> list[Row]:
    """Return tombstone rows for a string, and for what a quote, a summary, a name and a key make of it."""
    forms = dict.fromkeys([text, one_line(text), escape(text)])
    unmarked = re.findall(r"[^\W_]+", text.lower().replace("'", ""))  # as in keys, and in older pages' names
    joined = (gap.join(words) for words in (name_words(text), unmarked) for gap in "- ")
    names = (name for name in dict.fromkeys(joined) if len(name) >= 8)
    return [*map(scrub_row, forms), *(scrub_row(name) | {"name": True} for name in names)]


def _as_name(secret: str) -> str:
    """Return a placeholder that is valid in a path and in plain YAML."""
    return "redacted-" + placeholder(secret)[len(MARK) : -1]


def _masked(text: str, rows: list[Scrubbed], mark: Callable[[str], str]) -> str:
    """Put a mark in place of each match. A quote is on one line, and must get the mark of its step."""
    data = text.encode("ascii", "replace")
    for start, end in reversed(merged([span for row in rows for span in row.find(text, data)])):
        text = text[:start] + mark(one_line(text[start:end])) + text[end:]
    return text


class Scrubber:
    """A name's form of the string may be an everyday word, so it is looked for in names alone."""

    def __init__(self, rows: list[Row]) -> None:
        self._all = [Scrubbed(row) for row in rows]
        self._exact = [Scrubbed(row) for row in rows if not row.get("name")]
        # JSON within JSON escapes a string twice, which shows only once a line is parsed.
        self._escapable = any(len(row["forms"]) > 1 for row in rows)

    def __bool__(self) -> bool:
        return bool(self._all)

    def plain(self, text: str) -> str:
        return _masked(text, self._exact, placeholder)

    def name(self, text: str) -> str:
        return _masked(text, self._all, _as_name)

    def unquoted(self, text: str) -> str:
        """Scrub settings and the like, where a bracket would change the meaning."""
        return _masked(text, self._exact, _as_name)

    def markdown(self, text: str) -> str:
        if self.name(text) == text:
            return text
        fields = parse_front(text).fields
        for name, clean in self._fields(fields.items()):
            if clean != fields[name]:
                text = set_field(text, name, clean)
        body = parse_front(text).body
        parts = _TARGET.split(text[body:])
        parts[::2], parts[1::2] = map(self.plain, parts[::2]), map(self.name, parts[1::2])
        return self.unquoted(text[:body]) + self.plain("".join(parts))

    def jsonl(self, text: str) -> str:
        if not self._escapable and self.name(text) == text:
            return text
        return "\n".join(map(self._line, text.split("\n")))

    def _line(self, line: str) -> str:
        if not (self._escapable and "\\" in line) and self.name(line) == line:
            return line
        try:
            row = json.loads(line)
            clean = dict(self._fields(row.items()))
        except (ValueError, AttributeError, RecursionError):
            return self.plain(line)
        return line if clean == row else dump_line(clean).decode()[:-1]

    def _fields(self, fields: Iterable[tuple[str, Any]]) -> Iterable[tuple[str, Any]]:
        for name, value in fields:
            if name in (*PAGE_FIELDS, "into", "key") and isinstance(value, str):
                yield name, self.name(value)
            else:
                yield name, value if name in _STRUCTURE else self._value(value)

    def _value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.plain(key): self._value(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._value(item) for item in value]
        if type(value) in (int, float) and (clean := self.plain(str(value))) != str(value):
            return clean
        return self.plain(value) if isinstance(value, str) else value
