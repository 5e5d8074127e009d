"""What every back end is: a function from a prompt to a reply. It is given no tools, and tries once."""

from collections.abc import Callable
from typing import Any, NamedTuple

from wikitrace.errors import WikiError


class Reply(NamedTuple):
    text: str
    tokens_in: int = 0  # 0 where the back end does not say
    tokens_out: int = 0
    cut_off: bool = False
    declined: str = ""  # why the model or its provider would not answer


class ModelError(WikiError):
    """The model gave no reply. `wait` is set if it is worth asking again after that many seconds."""

    def __init__(self, message: str, wait: float | None = None, *, billed: bool = False) -> None:
        super().__init__(message)
        self.wait = wait
        self.billed = billed  # the model may have done the work all the same


Backend = Callable[[str, dict[str, Any]], Reply]  # the prompt, and the JSON schema of the reply
