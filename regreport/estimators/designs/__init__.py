"""Fits of something other than the mean: with instruments, of differences in differences, of quantiles."""
