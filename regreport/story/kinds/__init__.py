"""The parts of a report that differ between a measurement and classes."""
