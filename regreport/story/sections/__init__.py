"""The sections of a fit's report."""
