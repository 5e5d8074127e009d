"""Overhearing a reply. The caller gets the SDK's own object, and each piece of a stream as it comes."""

import json
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from typing import Any

from wikitrace.sdk.apis import Api
from wikitrace.sdk.memory import Reply, Turn


def listen(result: Any, api: Api, turn: Turn) -> None:
    """`result` is a parsed reply, a stream, or a raw response that may not have been read yet."""
    if hasattr(result, "model_dump"):
        turn.end(lambda: api.reply(result.model_dump(mode="json", exclude_none=True, warnings=False)))
        return
    response = getattr(result, "http_response", None) or result.response
    if response.is_closed:
        turn.end(lambda: _read(api, response.content))
    else:
        _tap(response, lambda content: turn.end(lambda: _read(api, content)))


def _read(api: Api, content: bytes) -> Reply | None:
    """A stream that was cut short gives what had come by then."""
    if content.lstrip().startswith(b"{"):
        return api.reply(json.loads(content))
    events = []
    for line in content.splitlines():
        with suppress(ValueError):
            events += [json.loads(line[5:])] if line.startswith(b"data:") else []
    failed = any(event.get("error") or event.get("type") == "error" for event in events)
    whole = None if failed or not events else api.join(events)
    return api.reply(whole) if whole else None


def _tap(response: Any, done: Callable[[bytes], None]) -> None:
    """Every way of reading a response goes through `iter_bytes`, and ends with `close`."""
    pieces: list[bytes] = []
    pending = [done]
    read, aread, close, aclose = response.iter_bytes, response.aiter_bytes, response.close, response.aclose

    def finish() -> None:
        if pending:
            pending.pop()(b"".join(pieces))
            pieces.clear()

    def iter_bytes(*args: Any, **kwargs: Any) -> Iterator[bytes]:
        for piece in read(*args, **kwargs):
            pieces.append(piece)
            yield piece

    async def aiter_bytes(*args: Any, **kwargs: Any) -> AsyncIterator[bytes]:
        async for piece in aread(*args, **kwargs):
            pieces.append(piece)
            yield piece

    def closing() -> None:
        finish()
        close()

    async def aclosing() -> None:
        finish()
        await aclose()

    vars(response).update(iter_bytes=iter_bytes, aiter_bytes=aiter_bytes, close=closing, aclose=aclosing)
