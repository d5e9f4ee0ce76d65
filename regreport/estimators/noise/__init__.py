"""Errors that are unequal, serially correlated or heavy-tailed."""
