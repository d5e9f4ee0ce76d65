"""Where an equation may be broken."""

import re
from collections.abc import Iterator

_SHORTEST_LINE = 24  # characters of LaTeX


def pieces(latex: str) -> Iterator[str]:
    """A long formula in pieces, cut before a relation or a sum at its top level, so that a narrow page can
    wrap it."""
    depth, start = 0, 0
    for found in re.finditer(
        r"\\begin|\\end|\\left(?!a)|\\right(?!a)|[{}()\[\]]|\\q?quad| (?:=|\\approx|\+|-|\\;) ", latex
    ):
        depth += (found[0] in ("\\begin", "\\left", *"{([")) - (found[0] in ("\\end", "\\right", *"})]"))
        is_gap = found[0].endswith("quad")
        if not depth and (is_gap or found[0][0] == " ") and found.start() - start > _SHORTEST_LINE:
            yield latex[start : found.end() if is_gap else found.start()]
            start = found.end() if is_gap else found.start()
    yield latex[start:]
