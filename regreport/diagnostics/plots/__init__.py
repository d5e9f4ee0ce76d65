"""Panels of residuals, shared by the checks and the report."""
