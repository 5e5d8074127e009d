"""The public wrappers: for OpenAI's and Anthropic's clients, and for LangChain, which is loaded on demand.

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
from wikitrace.sdk.extras import needing
from wikitrace.sdk.listening import finish_open_streams, listen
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
    """Return a copy of an `OpenAI` or `AsyncOpenAI` client whose chat and Responses calls have memory.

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
    """Return a copy of an `Anthropic` or `AsyncAnthropic` client with memory. Options: see `wrap_openai`."""
    return _wrap(client, Memory(root_of(wiki), "anthropic", budget, failed))


def langchain_middleware(wiki: Wiki | AnyPath | None = None, *, failed: Failed | None = None) -> Any:
    """Return memory for `create_agent(..., middleware=[...])`."""
    with needing("langchain"):
        from wikitrace.sdk.graphs import Middleware
    return Middleware(Memory(root_of(wiki), "langchain", failed=failed))


def wrap_langchain(model: Any, wiki: Wiki | AnyPath | None = None, *, failed: Failed | None = None) -> Any:
    """Return a chat model as a runnable with memory, for a node of your own graph. Bind its tools first."""
    with needing("langchain"):
        from wikitrace.sdk.graphs import remembering
    return remembering(model, Memory(root_of(wiki), "langchain", failed=failed))


class _ClientCall:
    def __init__(self, memory: Memory, api: Api, options: Any) -> None:
        self._memory, self._api, self.options = memory, api, options
        self._turn: Turn | None = None

    def begin(self) -> None:
        with self._memory.logging_faults():
            finish_open_streams()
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
            with self._memory.logging_faults():
                listen(result, self._api, self._turn)
        return result


def _wrap(client: Client, memory: Memory) -> Client:
    # Wrapping again replaces, and does not double.
    base: Any = getattr(client, "_wikitrace_base", type(client))
    packages = {kind.__module__.partition(".")[0] for kind in base.__mro__}
    if memory.host not in packages or not hasattr(base, "request"):
        raise WikiError(f"wrap_{memory.host} takes a client of `{memory.host}`, and got {client!r}.")

    def call_of(options: Any) -> _ClientCall | None:
        api = APIS[memory.host].get(options.url.partition("?")[0])
        return _ClientCall(memory, api, options) if api and options.method.lower() == "post" else None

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
