"""What stands in the place of a cut: what was there, its ref, and the values that may still be needed."""

import re
from collections import Counter
from collections.abc import Iterable

from wikitrace.format.text import count, fitting

_WORD = re.compile(r"[\w./#@~+-]{4,200}")
_TELLING = re.compile(r"[\d_/@]|[a-z][A-Z]|\w\.[a-z]{1,4}$|^[A-Z]{6}$")
_ID = re.compile(r"(?:\d\D*){4}|\d[a-z]+\d|[A-Z]\d|\d[A-Z]|^[A-Z]{6}$")
_NOISE = re.compile(r"\d{4}|[\d.]+[mµn]?s|[\d-]{10}T\d\d")  # line numbers, durations and half a time
_RECEIPT = re.compile(r"\[(?:cut|folded) [^\n\]]{0,80}wt open [0-9a-f]{8}:\d")

_LEAST = 400  # characters of values that any receipt may keep
_SHARE = 16  # and a long text, one part in this many


def is_receipt(text: str) -> bool:
    return bool(_RECEIPT.match(text))


def is_id(value: str) -> bool:
    return "/" not in value and bool(_ID.search(value))


def values_in(text: str) -> Counter[str]:
    """Ids, paths and names: the words that cannot be guessed again."""
    found: Counter[str] = Counter()
    for word, times in Counter(_WORD.findall(text)).items():
        word = word.rstrip("./-").lstrip("+-")
        if len(word) >= 4 and _TELLING.search(word) and not _NOISE.fullmatch(word):
            found[word] += times
    return found


def worth_keeping(text: str, known: set[str]) -> list[str]:
    """The best of a text's values that are not `known` already, in the text's order."""
    new = {value: times for value, times in values_in(text).items() if value not in known}

    def rank(value: str) -> tuple[bool, float]:
        return not is_id(value), len(value) / new[value]

    kept = set(fitting(sorted(new, key=rank), max(_LEAST, len(text) // _SHARE)))
    return [value for value in new if value in kept]


def receipt(what: str, ref: str, values: Iterable[str] = (), excerpt: str = "") -> str:
    named = " ".join(value for value in values if value not in excerpt)
    return "\n".join(filter(None, [f"[cut {what}: wt open {ref}] {named}".rstrip(), excerpt]))


def lines_in(text: str) -> str:
    return "JSON" if text.startswith(('{"', '[{"')) else count(text.count("\n") + 1, "line")
