"""Finds the names of code and of files in a text, and the lines that an edit changed.

Hooks load this on a prompt, so patterns are kept as text and compiled on first use.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

# Two or more words run together, which prose does not have: `parseDate`, `parse_date`, `HTTPServer`.
_JOINED = r"[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}|[^\W_]_+[^\W_]"
_PART = r"[A-Z]+(?![a-z])\d*|[A-Z]?[^\W_A-Z]+"
_DEFINED = (
    r"\b(?:def|class|func|function|fn|fun|type|struct|enum|interface|trait|module|const)"
    r" +(?:\([^)\n]*\) +)?(\w{3,})"
)
_PATH = r"(?<![\w./~@+-])[\w./~@+-]{0,300}\w\.[A-Za-z]\w{0,7}(?![\w/-]|\.\w)"
_TAIL = 3  # words at the end of a name that are enough to know it by
_NEW = ("new_string", "newString", "new_str", "content", "file_text", "new_source")
_OLD = ("old_string", "oldString", "old_str")


class Changed(NamedTuple):
    added: set[str]
    removed: set[str]


def symbols_in(text: str) -> list[str]:
    """Return the identifiers of several words in a text, in order and with repeats."""
    return [word for word in re.findall(r"\w{5,80}", text) if _is_joined(word)]


def defined_in(code: str) -> list[str]:
    """Return the names that a piece of code declares, those of one word too."""
    return re.findall(_DEFINED, code)


def paths_in(text: str) -> list[str]:
    """Return the words of a text that look like a file's name or path."""
    return re.findall(_PATH, text)


@lru_cache(maxsize=1 << 16)
def _is_joined(word: str) -> bool:
    return not word[0].isdigit() and bool(re.search(_JOINED, word))


@lru_cache(maxsize=1 << 16)
def names_of(symbol: str) -> tuple[str, ...]:
    """Return what a symbol is known by, whatever its case style: its whole name first, then its long endings.

    So `getCommitsReachableFromMain` is found under `reachable_from_main` too.
    """
    parts = [part.lower() for part in re.findall(_PART, symbol)] or [symbol]
    return tuple("".join(parts[start:]) for start in range(max(len(parts) - _TAIL + 1, 1)))


def changed_lines(given: dict[str, Any], shell_line: str = "") -> Changed:
    """Return the lines that an editing call adds and removes, without their indentation."""
    new = [shell_line]
    old: list[str] = []
    for edit in _edits(given):
        new += (edit[name] for name in _NEW if isinstance(edit.get(name), str))
        old += (edit[name] for name in _OLD if isinstance(edit.get(name), str))
    texts = (text for text in (shell_line, *given.values()) if isinstance(text, str))
    if patch := next((text for text in texts if "*** Begin Patch" in text), ""):
        new, old = re.findall(r"(?m)^\+(.*)", patch), re.findall(r"(?m)^-(.*)", patch)
    after, before = _lines(new), _lines(old)
    return Changed(after - before, before - after)


def _edits(given: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield given
    if isinstance(several := given.get("edits"), list):
        yield from (edit for edit in several if isinstance(edit, dict))


def _lines(texts: list[str]) -> set[str]:
    return set(map(str.strip, "\n".join(texts).split("\n"))) - {""}
