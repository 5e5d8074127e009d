"""The user's own patterns."""

import re

from wikitrace.errors import WikiError


def compile_linear(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise WikiError(
            f"The redaction pattern {pattern!r} is not valid: {error}. Mend it in wikitrace.yaml."
        ) from None
