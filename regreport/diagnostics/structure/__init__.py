"""What the rows are: learned once from the values, and carried to every repaired model."""
