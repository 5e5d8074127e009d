"""The ladder: one agent on the same tasks, with only its memory varied."""
