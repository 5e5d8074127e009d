"""The public face for LangChain and LangGraph, which imports without them."""

from typing import Any

from wikitrace.sdk.conversation import Failed
from wikitrace.sdk.extras import needing
from wikitrace.sdk.memory import Memory
from wikitrace.wiki import AnyPath, Wiki, root_of


def langchain_middleware(wiki: Wiki | AnyPath | None = None, *, failed: Failed | None = None) -> Any:
    """Memory for `create_agent(..., middleware=[...])`."""
    with needing("langchain"):
        from wikitrace.sdk.graphs import Middleware
    return Middleware(Memory(root_of(wiki), "langchain", failed=failed))


def wrap_langchain(model: Any, wiki: Wiki | AnyPath | None = None, *, failed: Failed | None = None) -> Any:
    """A chat model as a runnable with memory, for a node of your own graph. Bind its tools first."""
    with needing("langchain"):
        from wikitrace.sdk.graphs import remembering
    return remembering(model, Memory(root_of(wiki), "langchain", failed=failed))
