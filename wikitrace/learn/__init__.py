"""Runs in, summaries and pages out. `compiling` is the way in."""
