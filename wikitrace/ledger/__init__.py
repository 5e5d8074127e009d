"""The ledger: what each turn decided, required or ruled out, with its reason and its step."""

from wikitrace.ledger.book import add, entries
from wikitrace.ledger.decision import KINDS, Decision
from wikitrace.ledger.reading import from_steps

__all__ = ["KINDS", "Decision", "add", "entries", "from_steps"]
