"""From failed checks to refitted repairs, and one recommended model."""
