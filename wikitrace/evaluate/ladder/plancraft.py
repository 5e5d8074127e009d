"""PlanCraft, from its own package: crafting in Minecraft. Its `val` split holds the test tasks."""

from collections.abc import Iterator
from functools import cache
from typing import Any
from unittest.mock import patch

from wikitrace.errors import WikiError
from wikitrace.evaluate.ladder.protocol import LadderTask, Observation

try:
    from plancraft.environment import env
    from plancraft.environment.planner import get_subplans
    from plancraft.environment.prompts import BASE_SYSTEM_PROMPT, BASE_SYSTEM_PROMPT_EXAMPLE
    from plancraft.simple import PlancraftGymWrapper, get_plancraft_examples
except ImportError as error:
    raise WikiError(
        "PlanCraft is not installed. Run `pip install 'wikitrace[plancraft]'`, name your own tasks with "
        "--env, or try `wt eval replay` on your history."
    ) from error

_GIVING_UP = "If it cannot be made, say `impossible: why`"
_SLOT = r"\[(0|[ABC][123]|I[1-3]?[0-9])\]"


class PlanCraft:
    rules = f"{BASE_SYSTEM_PROMPT}\n\n{BASE_SYSTEM_PROMPT_EXAMPLE}\n   - {_GIVING_UP}"
    pattern = f"(move|smelt): from {_SLOT} to {_SLOT} with quantity [1-9][0-9]?|impossible: [a-z ]{{1,40}}"

    def __init__(self) -> None:
        self._splits = {"train": get_plancraft_examples("train"), "test": get_plancraft_examples("val")}
        self._examples = {example.id: example for split in self._splits.values() for example in split}

    def tasks(self, split: str) -> list[LadderTask]:
        return [
            LadderTask(e.id, env.get_objective_str(e.target), e.complexity_split) for e in self._splits[split]
        ]

    def reset(self, id: str) -> str:
        self._game = self._open(id)
        return str(self._game.step()[0]["text"])

    def step(self, action: str) -> Observation:
        seen, reward, ended, cut, _ = self._game.step(action)
        refused = not (ended or cut) and "\ninventory:" not in seen["text"]
        return Observation(seen["text"], ended or cut, reward > 0, refused)

    def solution(self, id: str) -> list[str]:
        return [action for plan in get_subplans(self._open(id).step()[0])[0] for action in plan]

    def _open(self, id: str) -> Any:
        """Start a game that draws no picture and tries only recipes that could match, for speed."""
        with patch.object(env, "CraftingTableGUI", _Blind):
            game = PlancraftGymWrapper(self._examples[id].model_copy(deep=True), max_steps=10**6)
        game.environment.crafting_recipes = _Possible(game.environment)
        return game


class _Blind:
    frame = None

    def __init__(self, resolution: str) -> None:
        self.clear = self.add_item_to_slot = self.remove_item_from_slot = lambda *given: None


@cache
def _inputs(recipe: Any) -> set[str]:
    return set(recipe.inputs)


class _Possible:
    def __init__(self, environment: Any) -> None:
        self._environment, self._recipes = environment, environment.crafting_recipes

    def __iter__(self) -> Iterator[Any]:
        state = self._environment.state
        placed = {item["type"] for slot, item in state.items() if 0 < slot < 10 and item["quantity"] > 0}
        return (recipe for recipe in self._recipes if placed and placed <= _inputs(recipe))
