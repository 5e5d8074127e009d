"""Words that no person would spell. With no name or place to go by, only shared text is searched for them."""

from collections.abc import Iterator

from wikitrace.redact.spans import Span, rx

_SHORTEST = 12
_PIECE = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+"
_WORD = (
    r"[A-Z]{2,}|(?i:id|by|to|is|of|in|on|at|as|if|no|or|up|go|db|ui|ok|an|be|do|it|my"
    r"|(?=.{3})(?!.*[^aeiouy]{5})(?!.*(?:q[^ul]|[jvz][^aeiouy])).*[aeiouy].*)"
)
_COMMIT_OR_DIGEST = (40, 64)  # hex digits


def is_random(word: str) -> bool:
    """Tell whether letters and digits change often, and make pieces that are no words or acronyms."""
    pieces = rx(_PIECE).findall(word[:200])
    letters = sum(len(piece) for piece in pieces if not piece.isdigit())
    if len(word) < _SHORTEST or len(pieces) < 5 or letters < 5:
        return False
    words = [piece for piece in pieces if rx(_WORD).fullmatch(piece)]
    odd = len(pieces) - len(words)
    spoken = sum(len(piece) for piece in words if not piece.isupper())
    if spoken * 4 > letters * 3:
        return False
    return odd >= 4 or (odd >= 2 and spoken * 2 < letters)


def find(text: str) -> Iterator[Span]:
    """Yield the spans of random words, but not of commits, digests, UUIDs or run ids."""
    for token in rx(r"[A-Za-z0-9][\w+/-]{11,}={0,2}").finditer(text):
        parts = list(rx(r"[A-Za-z0-9]+").finditer(text, *token.span()))
        mixed = [part for part in parts if not (part[0].islower() or part[0].isupper() or part[0].isdigit())]
        joined = mixed and text[mixed[0].start() : mixed[-1].end()]
        if joined and len(mixed) > 1 and len(joined) >= 20 and is_random(joined):  # base64 has separators
            yield mixed[0].start(), token.end()
        else:
            yield from (part.span() for part in parts if _is_key(part[0]))


def _is_key(word: str) -> bool:
    if rx(r"[0-9a-f]+|[0-9A-F]+").fullmatch(word):
        return len(word) >= 32 and len(word) not in _COMMIT_OR_DIGEST and not word.isdigit()
    return is_random(word)
