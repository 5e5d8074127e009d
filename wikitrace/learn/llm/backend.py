"""What every back end is: a function from a prompt to a reply. It is given no tools, and tries once."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from wikitrace.errors import WikiError

if TYPE_CHECKING:
    from wikitrace.learn.llm.config import Config


class Reply(NamedTuple):
    text: str
    tokens_in: int = 0  # 0 where the back end does not say
    tokens_out: int = 0
    cut_off: bool = False


class ModelError(WikiError):
    """The model gave no reply. `wait` is set if it is worth asking again after that many seconds."""

    def __init__(self, message: str, wait: float | None = None, *, billed: bool = False) -> None:
        super().__init__(message)
        self.wait = wait
        self.billed = billed  # the model may have done the work all the same


Backend = Callable[[str, dict[str, Any]], Reply]  # the prompt, and the JSON schema of the reply

_MODULES = {"openai": "openai_api", "anthropic": "anthropic_api", "command": "command"}


def open_backend(config: "Config") -> Backend:
    try:
        module = import_module(f"wikitrace.learn.llm.{_MODULES[config.provider]}")
    except ModuleNotFoundError as error:
        raise WikiError(
            f"This model needs the {config.provider} package. Install WikiTrace with its `{config.provider}` "
            f"extra, or run `pip install {config.provider}` where it is installed."
        ) from error
    backend: Backend = module.connect(config)
    return backend
