"""Ways to turn a problem into a solution."""
