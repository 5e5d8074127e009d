"""`wrap_openai` and `wrap_anthropic`.

Every method of either SDK ends in the client's `request`, so a subclass that overrides it covers `create`,
`parse`, `stream`, raw responses and beta alike, and `with_options` keeps it.
"""

import inspect
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from typing import Any, TypeVar

from wikitrace.errors import WikiError
from wikitrace.sdk.apis import APIS, Api
from wikitrace.sdk.conversation import Failed
from wikitrace.sdk.listening import listen, settle
from wikitrace.sdk.memory import Memory, Turn
from wikitrace.wiki import AnyPath, Wiki, root_of

Client = TypeVar("Client")


def wrap_openai(
    client: Client,
    wiki: Wiki | AnyPath | None = None,
    *,
    budget: int | None = None,
    failed: Failed | None = None,
) -> Client:
    """A copy of an `OpenAI` or `AsyncOpenAI` client whose chat and Responses calls have memory.

    With `budget`, messages are compacted to about that many tokens. `failed(text)` marks a tool's result as
    an error where nothing else does.
    """
    return _wrap(client, Memory(root_of(wiki), "openai", budget, failed))


def wrap_anthropic(
    client: Client,
    wiki: Wiki | AnyPath | None = None,
    *,
    budget: int | None = None,
    failed: Failed | None = None,
) -> Client:
    """A copy of an `Anthropic` or `AsyncAnthropic` client with memory. The options are `wrap_openai`'s."""
    return _wrap(client, Memory(root_of(wiki), "anthropic", budget, failed))


class _Call:
    def __init__(self, memory: Memory, api: Api, options: Any) -> None:
        self._memory, self._api, self.options = memory, api, options
        self._turn: Turn | None = None

    def begin(self) -> None:
        with self._memory.harmless():
            settle()
            body, field = self.options.json_data, self._api.field
            if isinstance(body.get(field), Iterator):
                body[field] = list(body[field])
            turn = self._memory.begin(self._api.request(body))
            options = copy(self.options)
            options.json_data = self._api.body(body, turn.outgoing)
            self.options, self._turn = options, turn

    def sending(self) -> AbstractContextManager[None]:
        return self._turn.calling() if self._turn else nullcontext()

    def heard(self, result: Any) -> Any:
        if self._turn:
            with self._memory.harmless():
                listen(result, self._api, self._turn)
        return result


def _wrap(client: Client, memory: Memory) -> Client:
    # Wrapping again replaces, and does not double.
    base: Any = getattr(client, "_wikitrace_base", type(client))
    packages = {kind.__module__.partition(".")[0] for kind in base.__mro__}
    if memory.host not in packages or not hasattr(base, "request"):
        raise WikiError(f"wrap_{memory.host} takes a client of `{memory.host}`, and got {client!r}.")

    def call_of(options: Any) -> _Call | None:
        api = APIS[memory.host].get(options.url.partition("?")[0])
        return _Call(memory, api, options) if api and options.method.lower() == "post" else None

    def request(self: Any, cast_to: Any, options: Any, *args: Any, **kwargs: Any) -> Any:
        if (call := call_of(options)) is None:
            return base.request(self, cast_to, options, *args, **kwargs)
        call.begin()
        with call.sending():
            return call.heard(base.request(self, cast_to, call.options, *args, **kwargs))

    async def arequest(self: Any, cast_to: Any, options: Any, *args: Any, **kwargs: Any) -> Any:
        from anyio import to_thread

        if (call := call_of(options)) is None:
            return await base.request(self, cast_to, options, *args, **kwargs)
        await to_thread.run_sync(call.begin)
        with call.sending():
            return call.heard(await base.request(self, cast_to, call.options, *args, **kwargs))

    method = arequest if inspect.iscoroutinefunction(base.request) else request
    wrapped: Client = base.copy(client)
    wrapped.__class__ = type(base.__name__, (base,), {"request": method, "_wikitrace_base": base})
    return wrapped
