"""What a reader reads: the records of one file or stream. It can be read once."""

import codecs
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import IO, Any

from wikitrace.errors import WikiError
from wikitrace.importing.readers import parsing
from wikitrace.importing.readers.decoding import CHUNK, MB, utf8
from wikitrace.importing.readers.parsing import MAX_DOCUMENT, MAX_LINE, PADDING, Torn, parse_line

_HEAD_RECORDS = 40
_HEAD_BYTES = 8 * MB


class Source:
    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self.start = b""  # The first bytes, by which to know a format that is not JSON.
        self.offset = 0  # Where the last whole line ended, if the file is plain JSONL.
        # What reading on from `offset` needs to know. It is saved as JSON, so words from the source
        # belong under "text", which is redacted first.
        self.state: dict[str, Any] = {}
        self._records: Iterator[Any] = iter(())
        self._chunks: Iterator[bytes] = iter(())
        self._taken = 0
        self._fault: WikiError | None = None

    @classmethod
    def of(
        cls,
        file: IO[bytes],
        path: Path | None = None,
        offset: int = 0,
        taken: Callable[[int], None] | None = None,
    ) -> "Source":
        """The content of an open file, or only its lines from `offset` on."""
        source = cls(path)
        chunks = _chunks(file, taken)
        if offset:
            source.offset = file.seek(offset)
            source._records = source._jsonl(chunks, plain=True)
            return source
        chunks, plain = utf8(chunks)
        start = _two_lines(chunks)
        source._chunks = chunks = chain([start], chunks)
        source.start = start[:CHUNK].removeprefix(codecs.BOM_UTF8).lstrip()
        if _is_jsonl(start):
            source._records = source._jsonl(chunks, plain)
        elif source.start.startswith((b"{", b"[")):
            source._records = parsing.values(chunks)
        return source

    def _jsonl(self, chunks: Iterator[bytes], plain: bool) -> Iterator[Any]:
        """A torn line waits until a whole one follows it: its writer may not have finished."""
        torn: list[Torn] = []
        position = self.offset - 1
        for line in parsing.lines(chunks):
            position += len(line) + 1
            if not line.strip(PADDING):
                continue
            self._taken += len(line)
            record = parse_line(line)
            records = parsing.unglue(record) if isinstance(record, Torn) else [record]
            if not records:
                if len(torn) == 1000:
                    raise WikiError("1,000 lines in a row are not JSON; remove them and import it again")
                torn.append(record)
                continue
            if torn:
                yield from torn
                torn = []
            self.offset = position if plain else 0
            yield from records

    @cached_property
    def head(self) -> list[Any]:
        """The first few records, by which to know the format."""
        head = []
        try:
            for record in self._records:
                head.append(record)
                if len(head) == _HEAD_RECORDS or self._taken > _HEAD_BYTES:
                    break
        except WikiError as fault:
            if not head:
                raise
            self._fault = fault
        return head

    def has(self, *fields: str) -> bool:
        """Whether one of the first records is an object with all these fields."""
        return any(isinstance(record, dict) and all(f in record for f in fields) for record in self.head)

    def records(self) -> Iterator[Any]:
        yield from self.head
        if self._fault:
            raise self._fault
        yield from self._records

    def content(self) -> bytes:
        """The whole of a file that is not JSON."""
        held = bytearray()
        for chunk in self._chunks:
            held += chunk
            if len(held) > MAX_DOCUMENT:
                raise WikiError(f"it is larger than {MAX_DOCUMENT // MB} MB; split it")
        return bytes(held).removeprefix(codecs.BOM_UTF8)

    def beside(self, name: str) -> Any:
        """The JSON in a file next to this one, or None."""
        if self.path is None:
            return None
        try:
            with (self.path.parent / name).open("rb") as file:
                return next(Source.of(file).records(), None)
        except (OSError, WikiError):
            return None


def _chunks(file: IO[bytes], taken: Callable[[int], None] | None) -> Iterator[bytes]:
    try:
        while chunk := file.read(CHUNK):
            if taken:
                taken(len(chunk))
            yield chunk
    except OSError as error:
        raise WikiError(f"it cannot be read to its end ({error}); copy it again") from None


def _first_lines(start: bytes) -> list[bytes]:
    first, _, rest = start.removeprefix(codecs.BOM_UTF8).lstrip(PADDING).partition(b"\n")
    return [first.rstrip(), *rest.lstrip(b"\r\n").split(b"\n", 1)]


def _two_lines(chunks: Iterator[bytes]) -> bytes:
    held: list[bytes] = []
    ends = 0
    for chunk in chunks:
        held.append(chunk)
        ends += chunk.count(b"\n")
        if ends > 3 or len(held) > MAX_LINE // CHUNK:
            break
    return b"".join(held)


def _is_jsonl(start: bytes) -> bool:
    """Two lines or more, of which the first is a whole value, or is torn and the second is."""
    first, second, *rest = _first_lines(start)
    if not (second.strip() or any(rest)) or first in (b"{", b"["):
        return False
    if isinstance(parse_line(first), dict | list):
        return True
    return not first.startswith((b"[", b"#")) and second[:1] == b"{" and isinstance(parse_line(second), dict)
