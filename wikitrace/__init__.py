"""WikiTrace: memory for AI agents that can be checked instead of trusted."""
