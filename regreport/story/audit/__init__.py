"""An audit's report."""
