"""Makes long runs small by rules. Each cut leaves a receipt that opens the original. No model is called."""

from wikitrace.compaction.compactor import Compacted, Compactor, compact
from wikitrace.compaction.receipts import recover
from wikitrace.compaction.view import Receipt

__all__ = ["Compacted", "Compactor", "Receipt", "compact", "recover"]
