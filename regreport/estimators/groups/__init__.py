"""Models with an effect for each group: absorbed, or random."""
