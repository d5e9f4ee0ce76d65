"""The right of a formula, expanded into terms. formulaic does the algebra, on stand-in names."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

from regreport.core.errors import FormulaError
from regreport.core.limits import MAX_DESIGN_COLUMNS, MAX_EXPANSION, MAX_FORMULA_LENGTH
from regreport.design.baselines import is_period, is_stratum
from regreport.design.expressions import (
    Call,
    Expression,
    Variable,
    parse_expression,
    spell,
    unquote,
    variables_of,
)

TERM_OPERATORS = ("+", "-", "*", "/", ":", "^", "**", "%in%", "(", ")")
MAX_INTERACTION_ORDER = 12


def refuse_spaced_name(text: str, tokens: Sequence[re.Match[str]]) -> None:
    for first, second in pairwise(tokens):
        if {first.lastgroup, second.lastgroup} <= {"name", "number"}:
            raise FormulaError(
                f"The formula has no operator between {first.group()} and {second.group()}. Add a +, or "
                f"put backticks around a name, as in `{text[first.start() : second.end()]}`."
            )


def skeleton_of(
    text: str, tokens: Sequence[re.Match[str]], dot: Sequence[Variable], resolve: Callable[[str], str]
) -> tuple[str, list[Expression]]:
    """The right-hand side with `v0`, `v1`, ... for its factors."""
    refuse_spaced_name(text, tokens)
    factors: dict[Expression, str] = {}

    def stand_in(factor: Expression) -> str:
        if not (variables_of(factor) or is_period(factor)):
            raise FormulaError(f"The term {spell(factor)} names no column.")
        return factors.setdefault(factor, f"v{len(factors)}")

    pieces: list[str] = []
    remaining = iter(tokens)
    for token in remaining:
        piece = token.group()
        if token.lastgroup == "call":
            depth = 0
            for last in remaining:
                depth += (last.group() == "(") - (last.group() == ")")
                if depth == 0:
                    break
            parts = _each_stratum(parse_expression(text[token.start() : last.end()], resolve))
            piece = f"({' + '.join(map(stand_in, parts))})" if parts[1:] else stand_in(parts[0])
        elif token.lastgroup in ("name", "quoted"):
            piece = stand_in(Variable(resolve(unquote(piece))))
        elif piece == ".":
            if sum(map(len, pieces)) > MAX_FORMULA_LENGTH:
                raise _too_large()
            if not dot:
                raise FormulaError("The . stands for every other column, and the data has none.")
            piece = _balanced_sum([stand_in(variable) for variable in dot])
        elif piece not in TERM_OPERATORS and not (piece.isascii() and piece.isdigit() and len(piece) < 9):
            raise FormulaError(
                f"Cannot read {piece} in the formula. Arithmetic goes inside I(), as in I(x / 2.5), and "
                "a name with signs in it goes in `backticks`."
            )
        elif piece in ("^", "**") and pieces and pieces[-1].startswith("v"):
            base = spell(list(factors)[int(pieces[-1][1:])])
            raise FormulaError(
                f"Outside I(), ^ crosses terms. For a power write I({base}^2) or poly({base}, 2)."
            )
        pieces.append(piece)
        if len(pieces) > 4 * MAX_DESIGN_COLUMNS or len(factors) > MAX_DESIGN_COLUMNS:
            raise _too_large()
    return " ".join(pieces), list(factors)


def _each_stratum(factor: Expression) -> list[Expression]:
    """`strata(a, b)` is `strata(a) + strata(b)`."""
    if not (isinstance(factor, Call) and is_stratum(factor)):
        return [factor]
    return [Call("C", (part,), (), f"strata({spell(part)})") for part in factor.arguments]


def _balanced_sum(names: Sequence[str]) -> str:
    # formulaic copies its set of terms at each +, so a long chain would take quadratic time.
    if len(names) <= 8:
        return f"({' + '.join(names)})"
    return f"({_balanced_sum(names[: len(names) // 2])} + {_balanced_sum(names[len(names) // 2 :])})"


def expanded_terms(skeleton: str, text: str) -> list[list[str]]:
    from formulaic import Formula as Algebra
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    try:
        _bound_expansion(DefaultFormulaParser().get_ast(skeleton))
        parsed: Any = Algebra(skeleton)
        terms = [[factor.expr for factor in term.factors] for term in parsed]
        if all(re.fullmatch(r"1|v\d+", name) for term in terms for name in term):
            if len(terms) > MAX_DESIGN_COLUMNS:
                raise _too_large()
            return terms
    except (FormulaicError, ValueError, TypeError, AttributeError, StopIteration, SyntaxError):
        pass
    raise FormulaError(
        f'Cannot read the formula "{text.strip()}". Each of + - * : needs a term on both sides, and '
        "numbers other than 0 and 1 go inside I()."
    )


def _bound_expansion(root: Any) -> None:
    """Count the products that formulaic would form, without forming them."""
    order = [root]
    sizes: dict[int, int] = {}
    for node in order:
        order.extend(getattr(node, "args", ()))
    for node in reversed(order):
        operands = [sizes[id(argument)] for argument in getattr(node, "args", ())]
        size = sum(operands) or 1
        if len(operands) == 2 and node.operator.symbol in ("^", "**"):
            power = int(str(node.args[1]))
            if power > MAX_INTERACTION_ORDER:
                raise FormulaError(f"An interaction may join at most {MAX_INTERACTION_ORDER} predictors.")
            size = operands[0] ** power
        elif len(operands) == 2 and node.operator.symbol not in ("+", "-"):
            size = operands[0] * operands[1] + (0 if node.operator.symbol == ":" else size)
        if size > MAX_EXPANSION:
            raise _too_large()
        sizes[id(node)] = size


def _too_large() -> FormulaError:
    return FormulaError(
        f"The formula expands to too many terms (the limits are {MAX_DESIGN_COLUMNS:,} columns and "
        f"{MAX_EXPANSION:,} products). Use fewer predictors or lower-order interactions."
    )
