"""The read-only site. Text from runs and pages stays text, and nothing is loaded from outside."""

from wikitrace.serve.site.routing import routes

__all__ = ["routes"]
