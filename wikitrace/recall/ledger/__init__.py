"""The ledger: what each turn decided, required or ruled out, with its reason and its step."""

from wikitrace.recall.ledger.book import add, entries
from wikitrace.recall.ledger.decision import KINDS, Decision
from wikitrace.recall.ledger.reading import from_steps

__all__ = ["KINDS", "Decision", "add", "entries", "from_steps"]
