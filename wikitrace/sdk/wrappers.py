"""The public wrappers: for OpenAI's and Anthropic's clients, and for LangChain, which is loaded on demand.

Every method of either SDK ends in the client's `request`, so a subclass that overrides it covers `create`,
`parse`, `stream`, raw responses and beta alike, and `with_options` keeps it.
"""

import inspect
from collections.abc import Iterator
from copy import copy
from typing import Any, TypeVar

from wikitrace.errors import WikiError
from wikitrace.sdk.apis import APIS, Api
from wikitrace.sdk.conversation import Failed, Outgoing
from wikitrace.sdk.extras import needing
from wikitrace.sdk.listening import finish_open_streams, listen
from wikitrace.sdk.memory import Memory, Request
from wikitrace.sdk.sending import ModelCall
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


def _begin(memory: Memory, api: Api, options: Any) -> ModelCall[Any]:
    body = options.json_data

    def read() -> Request:
        finish_open_streams()
        if isinstance(body.get(api.field), Iterator):
            body[api.field] = list(body[api.field])
        return api.request(body)

    def write(outgoing: Outgoing) -> Any:
        changed = copy(options)
        changed.json_data = api.body(body, outgoing)
        return changed

    call = ModelCall(memory, options, read, write)
    if api.counts:
        call.restore()
    else:
        call.begin()
    return call


def _wrap(client: Client, memory: Memory) -> Client:
    # Wrapping again replaces, and does not double.
    base: Any = getattr(client, "_wikitrace_base", type(client))
    packages = {kind.__module__.partition(".")[0] for kind in base.__mro__}
    if memory.host not in packages or not hasattr(base, "request"):
        raise WikiError(f"wrap_{memory.host} takes a client of `{memory.host}`, and got {client!r}.")

    def api_of(options: Any) -> Api | None:
        return (
            APIS[memory.host].get(options.url.partition("?")[0]) if options.method.lower() == "post" else None
        )

    def heard(result: Any, api: Api, call: ModelCall[Any]) -> Any:
        if call.turn:
            with memory.logging_faults():
                listen(result, api, call.turn)
        return result

    def request(self: Any, cast_to: Any, options: Any, *args: Any, **kwargs: Any) -> Any:
        def send(options: Any) -> Any:
            return base.request(self, cast_to, options, *args, **kwargs)

        if (api := api_of(options)) is None:
            return send(options)
        call = _begin(memory, api, options)
        return heard(call.send(send), api, call)

    async def arequest(self: Any, cast_to: Any, options: Any, *args: Any, **kwargs: Any) -> Any:
        from anyio import to_thread

        async def send(options: Any) -> Any:
            return await base.request(self, cast_to, options, *args, **kwargs)

        if (api := api_of(options)) is None:
            return await send(options)
        call = await to_thread.run_sync(_begin, memory, api, options)
        return heard(await call.asend(send), api, call)

    method = arequest if inspect.iscoroutinefunction(base.request) else request
    wrapped: Client = base.copy(client)
    wrapped.__class__ = type(base.__name__, (base,), {"request": method, "_wikitrace_base": base})
    return wrapped
