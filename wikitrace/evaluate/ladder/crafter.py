"""An agent with no model, for crafting tasks. It tests the mechanics of memory, and nothing about models.

It does the same in every arm: follow what memory says, look at the proof if that fails and it may,
and then try items whose names are like the target's.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from random import Random

from wikitrace.errors import WikiError
from wikitrace.evaluate.ladder.protocol import Act, Reflection, Situation
from wikitrace.format.text import tokens

_CELLS = tuple(row + column for row in "ABC" for column in "123")
_FURNACE = "furnace"

Recipe = dict[str, str]  # the item for each cell, or for the furnace

_ITEM = r"(\w+) \[(\w+)\] quantity (\d+)"
_SHAPES = (_CELLS, ("A1", "A2", "B1", "B2"), ("A1", "B1", "C1", "B2", "C2", "C3"))
_SHELVES = [f"I{number}" for number in range(1, 37)]


class Crafter:
    name = "model-free"
    mechanics = True

    def __init__(self) -> None:
        self.tokens = 0

    def start(self, view: Situation) -> Callable[[], Act]:
        if not _inventory(view.history[0][1]):
            raise WikiError(
                "The model-free agent can only craft. For these tasks, pass --model or --command."
            )
        acts = _Crafting(view).acts()
        self.tokens += tokens(view.memory)

        def act() -> Act:
            self.tokens += tokens(view.history[-1][1])
            return next(acts, Act(""))

        return act

    def reflect(self, view: Situation, success: bool) -> Reflection | None:
        target, story = _target(view), "\n".join(f"{action}\n{text}" for action, text in view.history[-2:])
        if success:
            recipe = next(_recipes_shown(target, story), None)
            return _lesson(target, recipe) if recipe else None
        # As agents do, it blames the item, where the shape may have been at fault.
        placed = (item for slot, (item, _) in _inventory(view.history[-1][1]).items() if slot in _CELLS)
        item = next(placed, "")
        return (
            Reflection(f"Do not use {item} for {target}", f"{item} did not give {target}.") if item else None
        )

    def spoil(self, lesson: Reflection, others: Sequence[Reflection], random: Random) -> Reflection:
        """Mix up the furnace and the grid, give a wrong shape with an item short, or praise what failed.

        It never asks for more items than the true recipe, or the agent could not even try it.
        """
        target = lesson.title.split()[-1]
        recipe = next(_recipes_told(target, lesson.body), {_FURNACE: lesson.body.split()[0]})
        item, *rest = recipe.values()
        if not rest:
            return _lesson(target, {"B2" if _FURNACE in recipe else _FURNACE: item})
        return _lesson(target, dict(zip(random.sample(_CELLS, len(rest)), rest, strict=True)))


def _lesson(target: str, recipe: Recipe) -> Reflection:
    return Reflection(
        f"Turn {' and '.join(sorted(set(recipe.values())))} into {target}", _in_words(target, recipe)
    )


def _target(view: Situation) -> str:
    return view.goal.split()[-1]


class _Crafting:
    def __init__(self, view: Situation) -> None:
        self._view, self._target = view, _target(view)
        self._stock = _inventory(view.history[0][1])
        self._tried: list[Recipe] = []

    def acts(self) -> Iterator[Act]:
        for act in self._ideas():
            yield act
            if not act.action.startswith("descend"):
                self._stock = _inventory(self._view.history[-1][1]) or self._stock
            if self._stock.get("0", ("", 0))[0] == self._target:
                yield Act(f"move: from [0] to [{self._shelf()}] with quantity {self._stock['0'][1]}")

    def _ideas(self) -> Iterator[Act]:
        view, target = self._view, self._target
        yield from map(Act, re.findall(r"(?m)^\d+\. (\w+: .*)$", view.memory))
        for recipe in (*_recipes_told(target, view.memory), *_recipes_shown(target, view.memory)):
            yield from self._make(recipe)
        if view.descends and (page := re.search(rf"(?m)^(\S+)  Turn .* into {target}\b", view.memory)):
            yield Act(f"descend {page[1]}")
            for recipe in _recipes_shown(target, view.history[-1][1]):
                yield from self._make(recipe)
        items = self._likely()
        for item in items:
            yield from self._make({_FURNACE: item}, f"I'll use {item} to get {target}.")
            other = view.random.choice(items[:3])
            pair = {"A1": item, "A2": other}
            shape = view.random.choice(_SHAPES)[: self._held(item)]
            yield from self._make(pair if view.random.random() < 0.25 else dict.fromkeys(shape, item))

    def _likely(self) -> list[str]:
        memory, target, random = self._view.memory, self._target, self._view.random

        def promise(item: str) -> float:
            praised = f"use {item} to get {target}" in memory
            blamed = f" {item} did not give {target}." in memory
            hint = praised / 4 - blamed
            return SequenceMatcher(None, item, target).ratio() + hint + random.random() / 4

        return sorted(sorted({item for item, _ in self._stock.values()}), key=promise, reverse=True)

    def _make(self, recipe: Recipe, said: str = "") -> Iterator[Act]:
        needed = list(recipe.values())
        if recipe in self._tried or any(self._held(item) < needed.count(item) for item in needed):
            return
        self._tried.append(recipe)
        if _FURNACE in recipe:
            source = self._source(recipe[_FURNACE], {})
            yield Act(f"smelt: from [{source}] to [{self._shelf()}] with quantity 1", said)
            return
        for cell in _CELLS:
            if (there := self._stock.get(cell)) and there[0] != recipe.get(cell):
                yield Act(f"move: from [{cell}] to [{self._shelf()}] with quantity {there[1]}")
        for cell, item in recipe.items():
            if cell not in self._stock and (source := self._source(item, recipe)):
                yield Act(f"move: from [{source}] to [{cell}] with quantity 1")

    def _held(self, item: str) -> int:
        return sum(quantity for slot, (name, quantity) in self._stock.items() if name == item and slot != "0")

    def _source(self, item: str, placed: Recipe) -> str:
        spare = (slot for slot, (name, n) in self._stock.items() if name == item and n > (slot in placed))
        return next((slot for slot in spare if slot != "0"), "")

    def _shelf(self) -> str:
        return next((slot for slot in _SHELVES if slot not in self._stock), _SHELVES[0])


def _inventory(observation: str) -> dict[str, tuple[str, int]]:
    return {slot: (item, int(quantity)) for item, slot, quantity in re.findall(_ITEM, observation)}


def _in_words(target: str, recipe: Recipe) -> str:
    if _FURNACE in recipe:
        return f"To get {target}, smelt {recipe[_FURNACE]}."
    return f"To get {target}, place {', '.join(f'{item} at {cell}' for cell, item in recipe.items())}."


def _recipes_told(target: str, text: str) -> Iterator[Recipe]:
    """Yield the recipes for a target that lessons give."""
    for smelted, placed in re.findall(rf"To get {target}, (?:smelt (\w+)|place ([\w ,]+))\.", text):
        grid = {cell: item for item, cell in re.findall(r"(\w+) at (\w+)", placed)}
        yield {_FURNACE: smelted} if smelted else grid


def _recipes_shown(target: str, text: str) -> Iterator[Recipe]:
    """Yield the recipes that steps show: a grid that gave the target, or a smelt that did."""
    for grid in re.findall(rf"\b{target} \[0\] quantity \d+((?:[\s-]+\w+ \[[ABC]\d\] quantity \d+)+)", text):
        yield {cell: item for cell, (item, _) in _inventory(grid).items()}
    for smelt in re.finditer(r"smelt: from \[(\w+)\] to \[(\w+)\]", text):
        after = re.split(r"(?:smelt|move): from", text[smelt.end() :])[0]
        before = _inventory(text[: smelt.start()]).get(smelt[1])
        if before and re.search(rf"\b{target} \[{smelt[2]}\]", after):
            yield {_FURNACE: before[0]}
