"""Possible causes compete on one penalized likelihood, and the winners are the model's faults."""
