"""What a response's distribution implies: one file for each family."""
