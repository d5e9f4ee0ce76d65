"""The report of a penalized fit."""
