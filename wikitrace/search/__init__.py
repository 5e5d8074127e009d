"""The index, which is only a cache, and ranking."""
