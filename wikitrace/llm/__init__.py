"""Model back ends. Which one, and where it is, comes only from the user's own settings."""

COMPILER_MARK = "[wikitrace-compiler]"  # opens a prompt to an agent client, so the importer skips its session
