"""What a compaction reports."""

from dataclasses import dataclass
from typing import Any

from wikitrace.format.text import count


@dataclass(frozen=True, slots=True)
class Receipt:
    ref: str
    reason: str


@dataclass(frozen=True)
class Compacted:
    messages: list[dict[str, Any]]  # in the form that they were given in
    tokens_before: int
    tokens_after: int
    receipts: list[Receipt]
    over_budget: bool  # what must never be lost is itself larger than the budget

    def __str__(self) -> str:
        saved = 1 - self.tokens_after / (self.tokens_before or 1) if self.receipts else 0
        return (
            f"About {self.tokens_before:,} tokens became {self.tokens_after:,} ({saved:.0%} saved), "
            f"with {count(len(self.receipts), 'receipt')}."
        )
