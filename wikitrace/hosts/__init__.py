"""Memory inside real agents: the loop that speaks to them, their hooks, and setting those up."""
