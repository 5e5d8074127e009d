"""Memory inside real agents: their hooks, the worker that captures their sessions, and setting those up."""

CHILD = "WIKITRACE_CHILD"  # set to 1 in what we start, so that its hooks do nothing
