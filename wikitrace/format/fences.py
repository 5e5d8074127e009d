"""Recognises fenced code: strictly in a Markdown file, and loosely in a message."""

import re
from collections.abc import Callable, Iterable, Iterator

_FENCE = r" {0,3}(`{3,}+(?!.*`)|~{3,})"


def mark_code(lines: Iterable[str]) -> Iterator[tuple[str, bool]]:
    """Yield each line of Markdown, and whether it is part of a code block. The fences are part of it."""
    opened = ""
    for line in lines:
        fence = re.match(_FENCE, line)
        yield line, bool(opened or fence)
        if fence and not opened:
            opened = fence[1]
        elif fence and fence[1].startswith(opened):
            opened = ""


def edit_outside_code(text: str, edit: Callable[[str], str]) -> str:
    """Return Markdown with `edit` applied to each line that is in no code block."""
    return "\n".join(line if is_code else edit(line) for line, is_code in mark_code(text.split("\n")))


def without_code(message: str, filler: str = "\n") -> str:
    """Replace each code block of a message. People open one in mid-line, and may never close it."""
    return re.sub(r"(?s)```.*?(?:```|\Z)", filler, message)
