"""WikiTrace: memory for AI agents that can be checked instead of trusted.

The names in `__all__` are public, and keep working in every later release. Every submodule is
private. Names load on first use, because a hook that runs on each tool call imports this file.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wikitrace.errors import Busy, NotFound, WikiError
    from wikitrace.learn.live import flush
    from wikitrace.sdk.tools import Tools
    from wikitrace.sdk.wrappers import langchain_middleware, wrap_anthropic, wrap_langchain, wrap_openai
    from wikitrace.wiki import Wiki

__version__ = "0.1.0"
__all__ = [
    "Busy",
    "NotFound",
    "Tools",
    "Wiki",
    "WikiError",
    "flush",
    "langchain_middleware",
    "wrap_anthropic",
    "wrap_langchain",
    "wrap_openai",
]

_HOMES = {
    "Busy": "errors",
    "NotFound": "errors",
    "Tools": "sdk.tools",
    "Wiki": "wiki",
    "WikiError": "errors",
    "flush": "learn.live",
    "langchain_middleware": "sdk.wrappers",
    "wrap_anthropic": "sdk.wrappers",
    "wrap_langchain": "sdk.wrappers",
    "wrap_openai": "sdk.wrappers",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'wikitrace' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"wikitrace.{_HOMES[name]}"), name)
