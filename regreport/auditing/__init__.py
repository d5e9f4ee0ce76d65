"""Checks of a model, or of predictions, that someone else made."""
