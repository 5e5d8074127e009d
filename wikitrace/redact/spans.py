"""What every finder yields, and what takes its place."""

import re
from functools import cache

Span = tuple[int, int]

MARK = "[redacted:"
PLACEHOLDER = r"\[redacted:[0-9a-f]{2,8}\]"


@cache
def rx(pattern: str) -> re.Pattern[str]:
    """Compile on first use: a hook lives for one call and needs few of the patterns."""
    return re.compile(pattern, re.ASCII)


def placeholder(secret: str) -> str:
    """Return a secret's stand-in, the same on every machine. A guessable secret gives away one byte only."""
    from hashlib import sha256

    digest = sha256(b"wikitrace:" + secret.encode(errors="surrogatepass")).hexdigest()
    changes = len(rx(r"[A-Za-z][0-9]|[0-9][A-Za-z]|[a-z][A-Z]").findall(secret[:200]))
    return f"{MARK}{digest[: 8 if len(secret) >= 20 and changes >= 6 else 2]}]"


def merged(spans: list[Span]) -> list[Span]:
    """Return the spans in order, with overlaps joined, so that no secret is masked only in part."""
    out: list[Span] = []
    for start, end in sorted(spans):
        if out and start < out[-1][1]:
            out[-1] = out[-1][0], max(end, out[-1][1])
        elif start < end:
            out.append((start, end))
    return out
