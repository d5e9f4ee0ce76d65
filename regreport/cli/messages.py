"""Remarks on standard error, which leave standard output to the result."""

import sys


def warn(text: str) -> None:
    from regreport.render.text import printable  # which brings NumPy with it

    print(printable(text), file=sys.stderr)
