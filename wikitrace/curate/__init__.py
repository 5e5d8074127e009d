"""Keeping the wiki sound and tidy, and people in charge of it."""
