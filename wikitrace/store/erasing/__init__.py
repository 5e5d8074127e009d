"""The record of what was forgotten, and what it makes of a file."""
