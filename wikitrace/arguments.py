"""The arguments of an operation, declared once in its signature and read by every door.

A parameter annotated `Annotated[type, Help(...)]` becomes an option of the command and an argument of the
tool. One without a `Help` is for Python alone.
"""

import inspect
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from types import UnionType
from typing import Any, NamedTuple, get_args, get_origin


class Help(NamedTuple):
    """What the doors need to know of a parameter, beyond its name, type and default."""

    text: str
    metavar: str | None = None
    choices: str = ""  # `module:NAME`, so that a read does not load every operation's module
    flag: str = ""  # its option at the terminal, if that is not `--name`, or if Python takes it by position
    in_tools: bool = True


class Argument(NamedTuple):
    """A declared parameter."""

    name: str
    help: Help
    types: tuple[Any, ...]  # the members of its union, with `Sequence[str]` as `Sequence`
    required: bool
    keyword_only: bool

    @property
    def type(self) -> type:
        """Return `bool`, `int` (1 or more), `list` (of texts) or `str`."""
        if Sequence in self.types:
            return list
        return next((kind for kind in (bool, int) if kind in self.types), str)

    @property
    def choices(self) -> Sequence[str]:
        """Return the only values that it takes, or nothing if it takes any."""
        module, _, name = self.help.choices.partition(":")
        return getattr(import_module(module), name) if module else ()


@cache
def arguments_of(function: Callable[..., Any]) -> tuple[Argument, ...]:
    """Return the parameters of a function that have a `Help`."""
    arguments = []
    for name, parameter in inspect.signature(function).parameters.items():
        hint = parameter.annotation
        if isinstance(hint, str):  # `get_type_hints` would also need the result's class, which is not loaded
            hint = eval(hint, function.__globals__)
        match get_args(hint):
            case (declared, Help() as help):
                members = get_args(declared) if isinstance(declared, UnionType) else (declared,)
                types = tuple(get_origin(member) or member for member in members)
                required = parameter.default is parameter.empty
                arguments.append(
                    Argument(name, help, types, required, parameter.kind is parameter.KEYWORD_ONLY)
                )
    return tuple(arguments)


def first_paragraph(docstring: str | None) -> str:
    """Return the first paragraph of a docstring, on one line."""
    return " ".join(inspect.cleandoc(docstring or "").partition("\n\n")[0].split())
