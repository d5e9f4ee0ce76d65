"""A batch, told as one page."""
