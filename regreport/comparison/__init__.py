"""Choosing among models: the same rows for all, and test rows that only the winner meets."""
