"""Statistics of a fit that the checks draw on."""
