"""Whole files or nothing, and text that keeps its bytes."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def decode(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def write_new(path: Path, data: bytes, *, durable: bool = True) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "wb") as file:
        file.write(data)
        if durable:
            file.flush()
            os.fsync(file.fileno())


def replace(path: Path, data: bytes, *, durable: bool = True) -> None:
    """A reader sees the old bytes or the new ones, never a part."""
    temporary = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        write_new(temporary, data, durable=durable)
        os.replace(temporary, path)
    finally:
        with suppress(OSError):
            temporary.unlink()


def stamp(path: "str | os.PathLike[str]") -> int:
    """A number that changes whenever the file does, and is 0 when there is none."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return 0
    return status.st_mtime_ns + status.st_ctime_ns + status.st_size


def walk(folder: "str | Path", suffix: str, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each file's name below `folder`, less the suffix, and its path. Links may lead outside: skip them."""
    try:
        entries = [] if not prefix and os.path.islink(folder) else list(os.scandir(folder))
    except OSError:
        return
    for entry in entries:
        name = entry.name
        if name.endswith(suffix) and name[0] != "." and entry.is_file(follow_symlinks=False):
            yield prefix + name[: -len(suffix)], entry.path
        elif name[0] != "." and entry.is_dir(follow_symlinks=False):
            yield from walk(entry.path, suffix, f"{prefix}{name}/")
