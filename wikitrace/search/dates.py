"""A run's day as words, so that a query can name it."""

import re

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905


def date_words(stamp: str) -> str:
    """From text that starts with an ISO date."""
    found = re.match(r"(\d{4})-(0[1-9]|1[0-2])-(\d\d)", stamp)
    return f"{int(found[3])} {_MONTHS[int(found[2]) - 1]} {found[1]}" if found else ""
