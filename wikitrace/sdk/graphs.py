"""LangChain and LangGraph. Memory is added to what the model is sent, and never to the graph's state."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, BaseMessage, convert_to_messages
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda

from wikitrace.sdk.apis import with_text
from wikitrace.sdk.memory import Memory, Reply, Request, Turn


def _plain(message: BaseMessage) -> dict[str, Any]:
    calls = [*getattr(message, "tool_calls", ()), *getattr(message, "invalid_tool_calls", ())]
    role = getattr(message, "role", None) or message.type.lower().removesuffix("messagechunk")
    return {
        "role": "user" if role == "human" else role,
        "content": message.content,
        "tool_calls": calls,
        "tool_call_id": getattr(message, "tool_call_id", None),
        "is_error": getattr(message, "status", "") == "error" or None,
    }


class _ModelCall:
    def __init__(self, memory: Memory, model: Any, messages: Sequence[Any], system: Any = None) -> None:
        self.messages = list(messages)
        self._turn: Turn | None = None
        with memory.logging_faults():
            name = getattr(model, "model_name", None) or getattr(model, "model", "")
            said = [_plain(message) for message in messages]
            turn = memory.begin(Request(said, system and system.content, str(name)))
            sent = list(messages)
            for at, text in turn.outgoing.added.items():
                sent[at] = sent[at].model_copy(update={"content": with_text(sent[at].content, text)})
            self.messages, self._turn = sent, turn

    def sending(self) -> AbstractContextManager[None]:
        return self._turn.calling() if self._turn else nullcontext()

    def heard(self, messages: Sequence[Any]) -> None:
        if self._turn:
            self._turn.end(lambda: _reply(messages))


def _reply(messages: Sequence[Any]) -> Reply:
    """Return the model's reply. Structured output that is no message counts as its words."""
    said = messages[0] if isinstance(messages[0], BaseMessage) else AIMessage(str(messages[0]))
    usage = getattr(said, "usage_metadata", None) or {}
    return Reply([_plain(said)], {**usage, "cached": usage.get("input_token_details", {}).get("cache_read")})


class Middleware(AgentMiddleware[Any, Any]):
    def __init__(self, memory: Memory) -> None:
        super().__init__()
        self._memory = memory

    @property
    def name(self) -> str:
        return "WikiTrace"

    def _begin(self, request: ModelRequest[Any]) -> _ModelCall:
        return _ModelCall(self._memory, request.model, request.messages, request.system_message)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        call = self._begin(request)
        with call.sending():
            response = handler(request.override(messages=call.messages))
        call.heard(response.result)
        return response

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        call = await asyncio.to_thread(self._begin, request)
        with call.sending():
            response = await handler(request.override(messages=call.messages))
        call.heard(response.result)
        return response


def remembering(model: Runnable[Any, Any], memory: Memory) -> Runnable[Any, Any]:
    def begin(given: Any) -> _ModelCall:
        listed = given.to_messages() if isinstance(given, PromptValue) else given
        return _ModelCall(memory, model, convert_to_messages([listed] if isinstance(listed, str) else listed))

    def invoke(given: Any, config: RunnableConfig, **options: Any) -> Any:
        call = begin(given)
        with call.sending():
            reply = model.invoke(call.messages, config, **options)
        call.heard([reply])
        return reply

    async def ainvoke(given: Any, config: RunnableConfig, **options: Any) -> Any:
        call = await asyncio.to_thread(begin, given)
        with call.sending():
            reply = await model.ainvoke(call.messages, config, **options)
        call.heard([reply])
        return reply

    return RunnableLambda(invoke, ainvoke, name="WikiTrace")
