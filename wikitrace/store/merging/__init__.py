"""Two versions of a file made one. It serves sync, and any writer that finds a merge left unfinished."""
