"""A student's mathematics, in the data's own numbers."""
