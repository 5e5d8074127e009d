"""Model back ends. Which one, and where it is, comes only from the user's own settings."""

from wikitrace.llm.config import compiles_after_session

__all__ = ["compiles_after_session"]
