"""Advice during a run: loops, repeated reads, and what a file is. No model is called."""
