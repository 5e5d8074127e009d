"""Memory for agents written in Python: client wrappers, LangChain, and tools."""
