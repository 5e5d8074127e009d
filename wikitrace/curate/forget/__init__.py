"""Forgetting. A tombstone is shared like any record, and every copy of the wiki carries it out for itself."""
