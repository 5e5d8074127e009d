"""Text as a terminal shows it. Colour codes stand between a name and its value, and even inside a value."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import accumulate

from wikitrace.redact.spans import Span, rx

_CODE = r"((?:\x1b|\\{1,8}(?:u001[bB]|x1[bB]|033))\[[0-9;]*[mK])"


def find_beneath(text: str, find: Callable[[str], list[Span]]) -> list[Span]:
    """Search the text without its colour codes, and return the spans as they lie in the text with them."""
    if "\x1b" not in text and not ("\\" in text and rx(r"\\(?:u001[bB]|x1[bB]|033)\[").search(text)):
        return find(text)
    pieces = rx(_CODE).split(text)
    shown, codes = pieces[::2], pieces[1::2]
    code_at = list(accumulate(map(len, shown[:-1])))
    skipped = list(accumulate(map(len, codes), initial=0))
    return [
        (start + skipped[bisect_right(code_at, start)], end + skipped[bisect_left(code_at, end)])
        for start, end in find("".join(shown))
    ]
