"""A conversation as it is sent. It holds kept messages by number, so their cache markers can move."""

from dataclasses import dataclass, field

from wikitrace.compaction.parts import Edit, edited
from wikitrace.compaction.results import Receipt
from wikitrace.compaction.sizes import Item


@dataclass(frozen=True)
class View:
    covers: int = 0  # how many items there were; later ones follow as they are
    entries: list[int | Item] = field(default_factory=list)  # an item's number, or one of our own
    edits: dict[int, list[Edit]] = field(default_factory=dict)
    receipts: dict[int, list[Receipt]] = field(default_factory=dict)  # by the item where each cut begins
    saved: int = 0  # bytes

    def render(self, items: list[Item]) -> list[Item]:
        edits = self.edits
        return [
            {**entry}
            if isinstance(entry, dict)
            else edited(items[entry], edits[entry])
            if entry in edits
            else items[entry]
            for entry in self.entries
        ] + items[self.covers :]
