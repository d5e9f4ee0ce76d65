"""The command: one module for each subcommand, which imports the numerical code only when it runs."""

from regreport.cli.app import main, run

__all__ = ["main", "run"]
