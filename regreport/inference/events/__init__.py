"""What follows from a model of the time to an event."""
