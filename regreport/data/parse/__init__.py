"""From cells to values: numbers, dates and levels, and the choice among them."""
