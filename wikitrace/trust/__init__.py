"""Whether to believe a page: its citations checked, its flags, its standing."""
