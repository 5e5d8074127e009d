"""Time in words: a run's day, so that a query can name it, and whether a text asks or tells when."""

import re

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_TELLS = (
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|(?:last|next|this|past) (?:week|month|year|night|morning|spring|summer|fall|autumn|winter)\w*"
    r"|20\d\d)\b"
)
_ASKS = r"(?i)^\W*(?:when|how long|(?:\w+ )?(?:what|which) (?:date|day|week|month|year|time))\b"


def date_words(stamp: str) -> str:
    """Return in words the ISO date with which a text starts."""
    found = re.match(r"(\d{4})-(0[1-9]|1[0-2])-(\d\d)", stamp)
    return f"{int(found[3])} {_MONTHS[int(found[2]) - 1]} {found[1]}" if found else ""


def tells_time(text: str) -> bool:
    return bool(re.search(_TELLS, text[:1000].lower()))


def asks_time(query: str) -> bool:
    return bool(re.match(_ASKS, query))
