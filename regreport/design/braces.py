"""Braces in a formula, which make several formulas of one: `{1..4}` or `{a, b, c}`."""

import itertools
import math
import re
from collections.abc import Sequence

from regreport.core.errors import FormulaError, OptionError
from regreport.core.limits import MAX_FORMULA_LENGTH

# Quoted names and levels are matched too, so that the signs inside them stay as they are.
_QUOTED = r"""`[^`]*`|"[^"]*"|'[^']*'"""
_BRACES = re.compile(rf"{_QUOTED}|\{{([^{{}}]*)\}}")
_SIGNS = re.compile(rf"{_QUOTED}|[()\[\],~]")
_RANGE = re.compile(r"\s*(\d{1,6})\s*\.\.\s*(\d{1,6})\s*", re.ASCII)


def expand_braces(text: object, most: int) -> list[str]:
    """One formula for each value; several braces give every combination."""
    if not isinstance(text, str):
        raise FormulaError(f'A formula must be text such as "y ~ x", not {type(text).__name__}.')
    if len(text) > MAX_FORMULA_LENGTH:
        return [text]  # for the parser to refuse
    pieces: list[Sequence[object]] = []
    end = 0
    for found in _BRACES.finditer(text):
        if found[1] is not None:
            pieces += [[text[end : found.start()]], _values(found[1])]
            end = found.end()
    if math.prod(map(len, pieces)) > most:
        raise OptionError(f"The ranges in {text[:200]} give more than {most} models. Narrow them.")
    return ["".join(map(str, choice)).strip() for choice in itertools.product(*pieces, [text[end:]])]


def split_at(text: str, sign: str) -> list[str]:
    """At each comma, or each ~, that stands outside brackets and quotes."""
    depth, cuts = 0, [-1]
    for found in _SIGNS.finditer(text):
        depth += (found[0] in ("(", "[")) - (found[0] in (")", "]"))
        if found[0] == sign and not depth:
            cuts.append(found.start())
    return [text[start + 1 : end].strip() for start, end in itertools.pairwise([*cuts, len(text)])]


def _values(inside: str) -> Sequence[object]:
    if (span := _RANGE.fullmatch(inside)) and int(span[1]) <= int(span[2]):
        return range(int(span[1]), int(span[2]) + 1)
    if len(values := split_at(inside, ",")) > 1 and all(values):
        return values
    raise FormulaError(f"Cannot read {{{inside}}}. Write a rising range such as {{1..5}}, or {{a, b, c}}.")
