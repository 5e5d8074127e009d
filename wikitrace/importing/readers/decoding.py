"""Bytes as people really have them (gzip, UTF-16, a BOM), turned into chunks of plain UTF-8."""

import codecs
import re
import zlib
from collections.abc import Iterator
from itertools import chain

from wikitrace.errors import WikiError

MB = 1 << 20
CHUNK = MB
MAX_UNPACKED = 16_000 * MB
# Transcripts shrink about tenfold. Only a bomb comes near deflate's own limit of 1,032.
MAX_RATIO = 500
_FREE_OF_RATIO = 64 * MB


def _stray_bytes(error: UnicodeError) -> tuple[str, int]:
    """Bytes that are not UTF-8 are half of a surrogate pair, or else most likely Windows-1252."""
    assert isinstance(error, UnicodeDecodeError)
    three = error.object[error.start : error.start + 3]
    if re.fullmatch(rb"\xed[\xa0-\xbf][\x80-\xbf]", three):
        return three.decode(errors="surrogatepass"), error.start + 3
    return three[:1].decode("cp1252", "replace"), error.start + 1


LENIENT = "wikitrace.lenient"
codecs.register_error(LENIENT, _stray_bytes)


def check_unpacked(packed: int, unpacked: int) -> None:
    if unpacked > min(MAX_UNPACKED, max(_FREE_OF_RATIO, packed * MAX_RATIO)):
        raise WikiError(
            f"it unpacks to over {MAX_UNPACKED // MB:,} MB or {MAX_RATIO} times its size; "
            "if it really is a transcript, unpack it and import that"
        )


def _gunzip(chunks: Iterator[bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj(31)
    packed = unpacked = 0
    for chunk in chunks:
        while chunk:
            if inflater.eof:  # `cat a.gz b.gz` is a gzip file too, and tapes pad with zeros.
                if not (chunk := chunk.lstrip(b"\0")):
                    break
                inflater = zlib.decompressobj(31)
            try:
                data = inflater.decompress(chunk, CHUNK)
            except zlib.error as error:
                raise WikiError(f"its gzip data is damaged ({error}); copy the file again") from None
            rest = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
            packed, unpacked, chunk = packed + len(chunk) - len(rest), unpacked + len(data), rest
            check_unpacked(packed, unpacked)
            yield data
    yield inflater.flush()


def _wide_encoding(start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    zeros = "".join("x" if byte else "0" for byte in start[:4])
    return {"x0x0": "utf-16-le", "0x0x": "utf-16-be"}.get(zeros, "")


def utf8(chunks: Iterator[bytes]) -> tuple[Iterator[bytes], bool]:
    """The text as UTF-8, and whether that is the file byte for byte, so that offsets hold in both."""
    first = next(chunks, b"")
    if packed := first.startswith(b"\x1f\x8b"):
        chunks = _gunzip(chain([first], chunks))
        first = next(chunks, b"")
    chunks = chain([first], chunks)
    if encoding := _wide_encoding(first):
        return (text.encode() for text in codecs.iterdecode(chunks, encoding, "replace")), False
    return chunks, not packed
