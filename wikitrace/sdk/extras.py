"""A clear error where an extra is not installed, or is too old."""

from collections.abc import Iterator
from contextlib import contextmanager

from wikitrace.errors import WikiError


@contextmanager
def needing(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        if (error.name or "").startswith("wikitrace"):
            raise
        raise WikiError(f"This needs an extra ({error}). Run `pip install 'wikitrace[{extra}]'`.") from error
