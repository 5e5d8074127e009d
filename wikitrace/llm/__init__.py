"""Model back ends. Which one, and where it is, comes only from the user's own settings."""

from wikitrace.llm.config import compiles_after_session

__all__ = ["COMPILER_MARK", "compiles_after_session"]

COMPILER_MARK = "[wikitrace-compiler]"  # opens a prompt to an agent client, so the importer skips its session
