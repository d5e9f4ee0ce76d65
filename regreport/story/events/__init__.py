"""How a report tells a time to an event, or a censored measurement."""
