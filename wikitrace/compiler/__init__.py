"""Runs in, summaries and pages out."""
