"""What a report adds for instruments, differences in differences and quantiles."""
