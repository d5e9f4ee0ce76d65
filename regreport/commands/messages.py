"""Remarks on standard error, which leave standard output to the result."""

import sys

from regreport.render.text import printable


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr)
