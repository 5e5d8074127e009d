"""The survey: one brief for many sessions, of what keeps coming up in them and what was said."""
