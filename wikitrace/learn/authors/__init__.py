"""Lessons that an agent, a model or a person words: briefs, answers, notes, and the gate that all pass."""
