"""One writer at a time. The system frees the lock when its holder dies, so it is never stale."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wikitrace.errors import Busy, WikiError

if sys.platform == "win32":
    import msvcrt

    def _try_lock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
else:
    import fcntl

    def _try_lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


@contextmanager
def file_lock(path: Path, timeout: float) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = open(path, "ab")  # noqa: SIM115
    except OSError as error:
        raise WikiError(
            f"Cannot write to {path.parent.parent}: {error.strerror}. Nothing was changed. "
            "Run this where the wiki is writable."
        ) from error
    with file:
        deadline = time.monotonic() + timeout
        while True:
            try:
                _try_lock(file.fileno())
                break
            except (BlockingIOError, PermissionError):
                if time.monotonic() >= deadline:
                    raise Busy(f"Another writer holds {path}. Try again when it has finished.") from None
                time.sleep(0.02)
        yield
