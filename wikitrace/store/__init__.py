"""The wiki on disk, and the one way to write it."""

from wikitrace.store.core import Store
from wikitrace.store.runs import Run

__all__ = ["Run", "Store"]
