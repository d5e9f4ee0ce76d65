"""A script that repeats the fit without regreport."""
