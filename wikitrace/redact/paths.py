"""Paths that are never recorded."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from wikitrace.redact.spans import rx

# What a call writes or says may mention a path without touching it.
_PROSE = {
    *("content", "contents", "file_text", "old_string", "new_string", "old_str", "new_str", "oldString"),
    *("newString", "description", "prompt", "todos", "plan", "justification"),
}


def _words(given: object) -> Iterator[str]:
    if isinstance(given, str):
        if "*** Begin Patch" in given:
            given = "\n".join(rx(r"\*\*\* (?:\w+ File|Move to): ([^\n]+)").findall(given))
        if len(given) < 1024:
            yield given
        for quoted in rx(r"\"([^\"\n]{1,1024})\"|'([^'\n]{1,1024})'").findall(given):
            yield "".join(quoted)
        yield from rx(r"[^\s\"'`;|&<>()=,:@]+").findall(given.replace("\\n", " "))
        yield from given.split()
    elif isinstance(given, dict):
        for name, item in given.items():
            if name not in _PROSE:
                yield from _words(item)
    elif isinstance(given, list):
        for item in given:
            yield from _words(item)


def names_any(given: object, globs: Sequence[str]) -> bool:
    """Tell whether a call's input names a path under a glob. A glob matches at any depth."""
    paths = {"/" + word.replace("\\", "/").lower() + "/" for word in _words(given) if len(word) < 4096}
    for glob in globs:
        glob = glob.replace("\\", "/").lower().removeprefix("~/").removeprefix("./").replace("**/", "")
        deep = glob.removesuffix("/**").strip("/")
        if any(fnmatchcase(path, f"*/{deep}/*") for path in paths):
            return True
    return False
