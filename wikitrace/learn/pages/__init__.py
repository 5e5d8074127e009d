"""Turns proposals into pages, whoever made them."""
