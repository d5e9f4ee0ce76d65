"""A saved model fitted to new rows, and what has changed."""
