"""What each predictor does, in words, tables and curves."""
