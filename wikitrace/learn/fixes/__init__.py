"""Finds what came of a failure within one run: the change that got past it, and what the agent said."""
