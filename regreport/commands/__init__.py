"""One module for each subcommand. Each imports the numerical code only when it runs."""
