"""What the models of a time to an event share."""
