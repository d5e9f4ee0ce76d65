"""One model for each response, or for each level of a column."""
