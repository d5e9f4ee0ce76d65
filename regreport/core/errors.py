"""Errors for bad input. Each message names the cause and the fix."""


class RegreportError(Exception):
    """The root of every error that bad input raises."""


class DataError(RegreportError):
    """The data cannot be read, or cannot support the model."""


class FormulaError(RegreportError):
    """The formula is malformed, too large or calls something that it may not."""


class OptionError(RegreportError):
    """An option has a bad value or does not go with another."""


class OutputError(RegreportError):
    """A result cannot be written."""
