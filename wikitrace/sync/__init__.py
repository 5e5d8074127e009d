"""One memory for many machines, through any git remote. Reads import `fetch`, so nothing is loaded here."""
