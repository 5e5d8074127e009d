"""The wiki on disk, and the one way to write it."""

from wikitrace.model.run import Run
from wikitrace.store.core import Store

__all__ = ["Run", "Store"]
