"""Does memory help? Impact on real runs, a replay of history, and the ladder of kinds of memory."""
