"""Remarks on standard error, which leave standard output to the result."""

import sys
from contextlib import suppress


def warn(text: str) -> None:
    from regreport.render.text import printable  # which brings NumPy with it

    with suppress(OSError):
        print(printable(text), file=sys.stderr)
