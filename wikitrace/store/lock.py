"""One writer at a time. The system frees the lock when its holder dies, so it is never stale."""

import os
import sys
import time
from _thread import get_ident
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wikitrace.errors import Busy, WikiError

if sys.platform == "win32":
    import msvcrt

    def _set(descriptor: int, locked: bool) -> None:
        os.lseek(descriptor, 0, os.SEEK_SET)
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK if locked else msvcrt.LK_UNLCK, 1)
else:
    import fcntl

    def _set(descriptor: int, locked: bool) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if locked else fcntl.LOCK_UN)


_held: dict[tuple[int, int, Path], int] = {}  # the descriptor of each writers' lock, by process and thread


@contextmanager
def file_lock(path: Path, timeout: float) -> Iterator[int]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = open(path, "ab")  # noqa: SIM115
    except OSError as error:
        raise WikiError(
            f"Cannot write to {path.parent.parent}: {error.strerror}. Nothing was changed. "
            "Run this where the wiki is writable."
        ) from error
    with file:
        _take(path, file.fileno(), time.monotonic() + timeout)
        try:
            yield file.fileno()
        finally:
            with suppress(OSError):
                _set(file.fileno(), False)  # closing is not enough if a fork has copied the descriptor


def _take(path: Path, descriptor: int, deadline: float) -> None:
    while True:
        try:
            return _set(descriptor, True)
        except (BlockingIOError, PermissionError):
            if time.monotonic() >= deadline:
                raise Busy(f"Another writer holds {path}. Try again when it has finished.") from None
            time.sleep(0.02)
        except OSError as error:
            raise WikiError(
                f"Cannot lock {path}: {error.strerror}. Keep the wiki on a file system that has locks."
            ) from error


@contextmanager
def writers_lock(path: Path, timeout: float) -> Iterator[bool]:
    """Hold the writers' lock, which its holder may take again. Yield whether this is the first time."""
    holder = (os.getpid(), get_ident(), path)
    if holder in _held:
        yield False
        return
    with file_lock(path, timeout) as descriptor:
        _held[holder] = descriptor
        try:
            yield True
        finally:
            del _held[holder]


def inherited() -> list[int]:
    """Return the held locks for a child's `pass_fds`, so that writers wait for a child that outlives us."""
    us = (os.getpid(), get_ident())
    return [] if sys.platform == "win32" else [fd for holder, fd in _held.copy().items() if holder[:2] == us]
