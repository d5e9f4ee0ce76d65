"""From files and Python objects to named columns of untyped cells: one module a format."""
