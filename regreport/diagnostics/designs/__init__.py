"""The measures and checks of instruments, differences in differences and quantiles."""
