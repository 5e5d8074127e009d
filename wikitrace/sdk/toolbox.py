"""The tools, ready for function calling, for an agent with no terminal."""

from collections.abc import Callable, Iterable
from typing import Any

from wikitrace.errors import WikiError
from wikitrace.format.text import strip_controls
from wikitrace.sdk.extras import needing
from wikitrace.sdk.memory import root_of
from wikitrace.sdk.tools import HABIT, TOOLS, call_tool
from wikitrace.wiki import AnyPath, Wiki

_PREFIX = "wt_"  # by which their output is known as ours, and never learned again
_USUAL = ("ls", "open", "descend", "recall", "note", "correct", "feedback")


class Tools:
    """Definitions in each API's shape, and `call` to run one. `only` picks the tools."""

    instructions = HABIT

    def __init__(self, wiki: Wiki | AnyPath | None = None, *, only: Iterable[str] = _USUAL) -> None:
        self._root = root_of(wiki)
        names = [name.removeprefix(_PREFIX) for name in ([only] if isinstance(only, str) else only)]
        if strange := [name for name in names if name not in TOOLS]:
            raise WikiError(f"No tool is called {strange[0]!r}. Choose from {', '.join(TOOLS)}.")
        self._tools = {_PREFIX + name: TOOLS[name] for name in names}

    def __contains__(self, name: object) -> bool:
        return name in self._tools

    def call(self, name: str, arguments: Any = None) -> str:
        """The text for the model. `arguments` is a dict or its JSON. A refusal starts with `Error:`."""
        if name not in self:
            return f"Error: No tool is called {name!r}. Choose from {', '.join(self._tools)}."
        try:
            return strip_controls(str(call_tool(self._root, name.removeprefix(_PREFIX), arguments)))
        except WikiError as error:
            return strip_controls(f"Error: {error}")

    def _defined(self, schema: str) -> list[dict[str, Any]]:
        return [{"name": name, "description": t.about, schema: t.schema} for name, t in self._tools.items()]

    def openai(self) -> list[Any]:
        """For Chat Completions."""
        return [{"type": "function", "function": tool} for tool in self._defined("parameters")]

    def responses(self) -> list[Any]:
        """For OpenAI's Responses, whose default would make every argument required."""
        return [{"type": "function", **tool, "strict": False} for tool in self._defined("parameters")]

    def anthropic(self) -> list[Any]:
        return self._defined("input_schema")

    def langchain(self) -> list[Any]:
        with needing("langchain"):
            from langchain_core.tools import StructuredTool

        def runner(name: str) -> Callable[..., str]:
            return lambda **arguments: self.call(name, arguments)

        return [StructuredTool(**tool, func=runner(tool["name"])) for tool in self._defined("args_schema")]
