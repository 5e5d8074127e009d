"""What an environment and an agent must offer. Results are plain tuples, so that one's own need no import."""

import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from random import Random
from typing import Any, NamedTuple, Protocol

from wikitrace.errors import WikiError


class LadderTask(NamedTuple):
    id: str
    goal: str
    difficulty: str = ""


class Observation(NamedTuple):
    text: str
    done: bool = False
    success: bool = False
    error: bool = False  # the action was refused


class Environment(Protocol):
    """A set of tasks. A model is held to its `pattern`, a regular expression for actions, if it has one."""

    rules: str

    def tasks(self, split: str) -> Sequence[tuple[Any, ...]]:
        """Return the fields of each LadderTask in `train` or `test`."""

    def reset(self, id: str) -> str:
        """Start a task, and give the first observation."""

    def step(self, action: str) -> tuple[Any, ...]:
        """Take an action, and return the fields of an Observation."""

    def solution(self, id: str) -> Sequence[str]:
        """Return the actions that solve a task. Only the oracle needs it."""


class Situation(NamedTuple):
    """All that an agent has. `history` grows as the episode goes on."""

    goal: str
    memory: str
    descends: bool  # `descend REF` and `open REF` are actions too
    history: list[tuple[str, str]]  # each action and what came of it; the first has no action
    random: Random  # the same in every arm


class Act(NamedTuple):
    action: str  # nothing gives up
    said: str = ""


class Reflection(NamedTuple):
    title: str
    body: str


class Agent(Protocol):
    name: str
    mechanics: bool  # it has no model, so its results say nothing of what memory does for one
    tokens: int  # used so far

    def start(self, view: Situation) -> Callable[[], Act]:
        """Return the function that chooses each action."""

    def reflect(self, view: Situation, success: bool) -> Reflection | None: ...

    def spoil(self, lesson: Reflection, others: Sequence[Reflection], random: Random) -> Reflection:
        """Return wrong advice for the same task."""


def load(name: str) -> Any:
    """Call the `NAME` of `FILE.py:NAME` or `MODULE:NAME`."""
    place, _, attribute = name.rpartition(":")
    if not place:
        raise WikiError(f"{name!r} is not known. Name your own as FILE.py:CLASS or MODULE:CLASS.")
    if place.endswith(".py"):
        sys.path.insert(0, str(Path(place).resolve().parent))
        place = Path(place).stem
    try:
        factory = getattr(import_module(place), attribute)
    except (ImportError, AttributeError) as error:
        raise WikiError(
            f"Cannot load {name}: {error}. Check the file's path and the class's name."
        ) from error
    return factory()


def require(thing: object, name: str, *members: str) -> None:
    if missing := [member for member in members if not hasattr(thing, member)]:
        raise WikiError(f"{name} lacks {', '.join(missing)}. docs/measuring.md says what it must offer.")
