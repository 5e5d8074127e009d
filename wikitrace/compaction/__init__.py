"""Long runs made small by rules. Each cut leaves a receipt that opens the original. No model is called."""

from wikitrace.compaction.archive import recover
from wikitrace.compaction.compactor import Compactor, compact
from wikitrace.compaction.results import Compacted, Receipt

__all__ = ["Compacted", "Compactor", "Receipt", "compact", "recover"]
