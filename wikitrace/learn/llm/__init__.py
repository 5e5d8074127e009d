"""Model back ends. Which one, and where it is, comes only from the user's own settings."""
