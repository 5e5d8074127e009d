"""One memory on many machines: sync, clone, and forgetting, which must reach every copy."""
