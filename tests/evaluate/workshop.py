"""A tiny crafting world in PlanCraft's words. No name hints at its recipe, so only memory or luck helps."""

import re

RECIPES = {
    "lamp": ("wax", 2),
    "boat": ("reed", 3),
    "coin": ("ore", 1),
    "drum": ("hide", 2),
    "sail": ("flax", 3),
}
ROW = ("A1", "A2", "A3")


class Workshop:
    rules = "Fill the grid from A1 on, then take what appears in [0]."

    def tasks(self, split):
        """The last test task is offered for training too."""
        ids = [f"{split}-{target}" for target in RECIPES] + ["test-sail"] * (split == "train")
        return [(id, f"Craft {id[-4:]}", "hard" if RECIPES[id[-4:]][1] == 3 else "easy") for id in ids]

    def reset(self, id):
        self.target = id[-4:]
        others = [item for item, _ in RECIPES.values()] * id.startswith("test")
        items = sorted({RECIPES[self.target][0], *others})
        self.slots = {f"I{n}": [item, 9] for n, item in enumerate(items, 1)}
        return self._seen()

    def step(self, action):
        if not (
            move := re.fullmatch(r"(move|smelt): from \[(\w+)\] to \[(\w+)\] with quantity (\d+)", action)
        ):
            return "That is no action.", False, False, True
        verb, source, place, quantity = move.groups()
        if source == "0" and self._made():
            return f"You hold the {self.target}.", True, True
        if verb == "move" and source in self.slots and place not in self.slots:
            self.slots[place] = [self.slots[source][0], int(quantity)]
            self.slots[source][1] -= int(quantity)
            self.slots = {slot: held for slot, held in self.slots.items() if held[1] > 0}
        return (self._seen(),)

    def solution(self, id):
        self.reset(id)
        item, size = RECIPES[self.target]
        source = next(slot for slot, held in self.slots.items() if held[0] == item)
        moves = [*((source, cell) for cell in ROW[:size]), ("0", "I9")]
        return [f"move: from [{one}] to [{other}] with quantity 1" for one, other in moves]

    def _made(self):
        item, size = RECIPES[self.target]
        grid = {slot: held[0] for slot, held in self.slots.items() if slot[0] != "I"}
        return grid == dict.fromkeys(ROW[:size], item)

    def _seen(self):
        slots = sorted(({"0": [self.target, 1]} if self._made() else {}).items()) + sorted(self.slots.items())
        rows = (f" - {item} [{slot}] quantity {quantity}" for slot, (item, quantity) in slots)
        return "\n".join([f"The order is for one {self.target}", *rows])
