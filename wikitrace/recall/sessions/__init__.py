"""Lists sessions, and traces a line, a commit or a symbol to the sessions that made it."""
