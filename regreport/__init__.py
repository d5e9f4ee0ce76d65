"""Fit a regression, find what is wrong with it, try the repairs and write one HTML report."""
