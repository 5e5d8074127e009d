"""Overhearing a reply. The caller gets the SDK's own object, and each piece of a stream as it comes."""

import json
import re
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from typing import Any

from wikitrace.sdk.apis import Api
from wikitrace.sdk.memory import Reply, Turn

_LAST_WORD = re.compile(rb'"(?:finish|stop)_reason": ?"\w|"type": ?"response\.(?:completed|incomplete)"')
_unclosed: set["_Tap"] = set()


def listen(result: Any, api: Api, turn: Turn) -> None:
    """End the turn once `result` is read: a parsed reply, a stream, or a raw response."""
    if hasattr(result, "model_dump"):
        turn.end(lambda: api.reply(result.model_dump(mode="json", exclude_none=True, warnings=False)))
        return
    response = getattr(result, "http_response", None) or result.response
    if response.is_closed:
        turn.end(lambda: _read(api, response.content))
    else:
        _Tap(lambda content: turn.end(lambda: _read(api, content))).attach(response)


def _read(api: Api, content: bytes) -> Reply | None:
    """Return the reply in a body. A stream that was cut short gives what had come by then."""
    if content.lstrip().startswith(b"{"):
        return api.reply(json.loads(content))
    events = []
    for line in content.splitlines():
        with suppress(ValueError):
            events += [json.loads(line[5:])] if line.startswith(b"data:") else []
    failed = any(event.get("error") or event.get("type") == "error" for event in events)
    whole = None if failed or not events else api.join(events)
    return api.reply(whole) if whole else None


class _Tap:
    """A copy of a response's bytes. Every way to read one goes through `iter_bytes` and ends with `close`."""

    def __init__(self, done: Callable[[bytes], None]) -> None:
        self._done: Callable[[bytes], None] | None = done
        self._content = bytearray()
        self._complete = False
        self._lock = threading.Lock()

    def attach(self, response: Any) -> None:
        read, aread = response.iter_bytes, response.aiter_bytes
        close, aclose = response.close, response.aclose

        def iter_bytes(*args: Any, **kwargs: Any) -> Iterator[bytes]:
            for piece in read(*args, **kwargs):
                yield self._hear(piece)

        async def aiter_bytes(*args: Any, **kwargs: Any) -> AsyncIterator[bytes]:
            async for piece in aread(*args, **kwargs):
                yield self._hear(piece)

        def closing() -> None:
            self.finish()
            close()

        async def aclosing() -> None:
            self.finish()
            await aclose()

        vars(response).update(iter_bytes=iter_bytes, aiter_bytes=aiter_bytes, close=closing, aclose=aclosing)

    def _hear(self, piece: bytes) -> bytes:
        self._content += piece
        self._complete |= bool(_LAST_WORD.search(self._content[-len(piece) - 50 :]))
        if self._done and self._complete and piece.endswith((b"\n\n", b"\n\r\n")):
            _unclosed.add(self)
        return piece

    def finish(self) -> None:
        with self._lock:
            done, self._done = self._done, None
            if done:
                done(bytes(self._content))
            _unclosed.discard(self)


def finish_open_streams() -> None:
    """Record the streams that their callers read to the last word and never closed."""
    for tap in _unclosed.copy():
        tap.finish()
