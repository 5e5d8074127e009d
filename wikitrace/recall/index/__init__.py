"""SQLite caches of the wiki's pages and sessions. Each is checked against the files, and can be deleted."""
