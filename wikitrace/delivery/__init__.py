"""What memory says without being asked, and when. Hooks, wrappers, `context` and the replay all call this."""
