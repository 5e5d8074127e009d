"""Writes a run's summary, and changes its outcome."""
