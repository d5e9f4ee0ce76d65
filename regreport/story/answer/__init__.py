"""The one answer of a report: its words, its rating, its caveats and its figure."""
