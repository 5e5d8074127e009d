"""Recipes, as the model-free agent writes them in a lesson and reads them in any text."""

import re
from collections.abc import Iterator

CELLS = tuple(row + column for row in "ABC" for column in "123")
FURNACE = "furnace"

Recipe = dict[str, str]  # the item for each cell, or for the furnace

_ITEM = r"(\w+) \[(\w+)\] quantity (\d+)"


def stock(observation: str) -> dict[str, tuple[str, int]]:
    return {slot: (item, int(quantity)) for item, slot, quantity in re.findall(_ITEM, observation)}


def worded(target: str, recipe: Recipe) -> str:
    if FURNACE in recipe:
        return f"To get {target}, smelt {recipe[FURNACE]}."
    return f"To get {target}, place {', '.join(f'{item} at {cell}' for cell, item in recipe.items())}."


def told(target: str, text: str) -> Iterator[Recipe]:
    """What lessons say."""
    for smelted, placed in re.findall(rf"To get {target}, (?:smelt (\w+)|place ([\w ,]+))\.", text):
        yield (
            {FURNACE: smelted}
            if smelted
            else {cell: item for item, cell in re.findall(r"(\w+) at (\w+)", placed)}
        )


def witnessed(target: str, text: str) -> Iterator[Recipe]:
    """What steps show: a grid that gave the target, or a smelt after which it was there."""
    for grid in re.findall(rf"\b{target} \[0\] quantity \d+((?:[\s-]+\w+ \[[ABC]\d\] quantity \d+)+)", text):
        yield {cell: item for cell, (item, _) in stock(grid).items()}
    for smelt in re.finditer(r"smelt: from \[(\w+)\] to \[(\w+)\]", text):
        after = re.split(r"(?:smelt|move): from", text[smelt.end() :])[0]
        before = stock(text[: smelt.start()]).get(smelt[1])
        if before and re.search(rf"\b{target} \[{smelt[2]}\]", after):
            yield {FURNACE: before[0]}
