"""What in the rows may mislead: totals among them, missing-value codes, repeats."""
