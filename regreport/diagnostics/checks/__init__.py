"""Each check holds its measures against the thresholds, and says what it saw in numbers."""
