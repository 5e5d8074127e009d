"""Secrets out, before anything is written or sent. Best effort: by shape, by name and by the user's rules."""

from wikitrace.redact.redactor import Redactor
from wikitrace.redact.scrub import scrub_row

__all__ = ["Redactor", "scrub_row"]
