"""Wald tests of linear restrictions, such as `a = b` or `a = 0, b + c = 1`."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from regreport.core.arrays import Floats
from regreport.core.errors import FormulaError, OptionError
from regreport.core.words import listing
from regreport.design.expressions import Constant, Expression, Variable, parse_expression
from regreport.families.linear import flatten
from regreport.inference.fit import Fit
from regreport.inference.margins import Margin, estimable_values

REDUNDANT = 1e-7  # of the largest singular value, below which a restriction repeats the others


@dataclass(frozen=True)
class Hypothesis:
    term: str
    kind: str  # "F", or "Wald" for χ²
    statistic: float
    df: tuple[float, ...]
    p_value: float


def wald_test(fit: Fit, name: str, gaps: Margin) -> Hypothesis:
    """That all the gaps g are zero: gᵀV⁻g on the rank of their covariance V."""
    factor = fit.covariance.joint_factor(gaps.gradient)
    errors, kind = np.linalg.norm(factor, axis=1), "Wald" if math.isinf(fit.covariance.degrees) else "F"
    used = errors != 0
    if not (used.any() and np.isfinite([errors, gaps.value]).all()):
        return Hypothesis(name, kind, math.nan, (), math.nan)
    solution, _, rank, _ = np.linalg.lstsq(
        factor[used] / errors[used, None], gaps.value[used] / errors[used], rcond=REDUNDANT
    )
    size, df = float(solution @ solution), int(rank)
    if 0 < fit.covariance.clusters <= df + 1:  # too few to estimate so many covariances
        size = math.nan
    kind, statistic, degrees, chance = fit.covariance.joint_test(gaps.gradient[used], size, df)
    return Hypothesis(name, kind, statistic, (df, degrees) if kind == "F" else (df,), chance)


def hypothesis_tests(fit: Fit) -> tuple[Hypothesis, ...]:
    if fit.options.hypotheses and not fit.solution.inference:
        raise OptionError("This kind of fit has no standard errors, so it cannot test a --hypothesis.")
    return tuple(_tested(fit, text) for text in fit.options.hypotheses)


def with_hypotheses_of(before: Fit, after: Fit) -> Fit:
    """`after`, with those hypotheses of `before` that ask the same question of it."""
    kept = tuple(text for text in before.options.hypotheses if _asks_the_same(before, after, text))
    return replace(after, problem=replace(after.problem, options=replace(after.options, hypotheses=kept)))


def _asks_the_same(before: Fit, after: Fit, text: str) -> bool:
    """Its coefficients are all there, no term of their variables has come or gone, and any number that it
    names is on the same scale."""
    try:
        rows, _ = _rows(before, text), _rows(after, text)
    except OptionError:
        return False
    used = set(np.flatnonzero(rows[:, :-1].any(axis=0)) % len(before.design.names))
    terms = [term for term in before.design.terms if used & set(term.columns)]
    variables = {name for term in terms for name in term.variables}
    was, now = ({t.name for t in fit.design.terms if variables & set(t.variables)} for fit in (before, after))
    scales = {(fit.outcome.name, fit.family.link_name) for fit in (before, after)}
    has_level = rows[:, -1].any() or not all(term.factors for term in terms)
    return after.solution.inference and was == now and (len(scales) == 1 or not has_level)


def _rows(fit: Fit, text: str) -> Floats:
    names = [f"[{k}] {name}" if k else name for name, _, k in fit.headings]
    return np.array(list(_restrictions(text, names)))


def _tested(fit: Fit, text: str) -> Hypothesis:
    rows = _rows(fit, text)
    if rows[:, :-1][:, ~fit.design.uses(fit.outcome.width).ravel("F")].any():
        raise OptionError(f'The hypothesis "{text}" names a term that its part of the model lacks.')
    if np.linalg.matrix_rank(rows) > np.linalg.matrix_rank(rows[:, :-1]) or not rows[:, :-1].any():
        raise OptionError(f'The hypothesis "{text}" restricts no coefficient, or contradicts itself.')
    gaps = Margin(rows @ np.append(flatten(fit.solution.coefficients), 1), rows[:, :-1])
    return wald_test(fit, text, replace(gaps, value=estimable_values(fit, gaps)))


def _restrictions(text: str, names: Sequence[str]) -> Iterator[Floats]:
    """Each as weights on the coefficients and on 1, whose sum should be zero."""
    places = {re.sub(r"[\s`]", "", name): place for place, name in enumerate(names)}
    spaced = (r"[\s`]*".join(map(re.escape, name)) for name in sorted(places, key=len, reverse=True))
    # Names hold brackets, commas and signs, so each gives way to a plain one before anything is parsed.
    plain = re.sub(
        rf"(?<![\w.])`?(?:{'|'.join(spaced)})`?(?![\w.\[(:])",
        lambda found: "coefficient_" + str(places[re.sub(r"[\s`]", "", found[0])]),
        text,
    )
    stand_ins: dict[str, Floats] = {
        f"coefficient_{place}": row for place, row in enumerate(np.eye(len(names) + 1)[:-1])
    }
    refusal = OptionError(
        f'Cannot read the hypothesis "{text}". Write sums of coefficients and numbers, such as "a = 2*b". '
        f"The coefficients are {listing(names, 12)}."
    )

    def weights(node: Expression) -> Floats:
        if isinstance(node, Variable) and node.name in stand_ins:
            return stand_ins[node.name]
        if isinstance(node, Constant) and isinstance(node.value, float):
            return np.append(np.zeros(len(names)), node.value)
        match getattr(node, "function", ""), [weights(part) for part in getattr(node, "arguments", ())]:
            case ("+" | "-") as sign, [left, right]:
                return left + right if sign == "+" else left - right
            case ("negative" | "I") as sign, [only]:
                return only if sign == "I" else -only
            case "*", [left, right] if not (left[:-1].any() and right[:-1].any()):
                return np.asarray(left * right[-1] if left[:-1].any() else right * left[-1])
            case "/", [left, right] if right[-1] and not right[:-1].any():
                return np.asarray(left / right[-1])
        raise refusal

    for restriction in plain.split(","):
        try:
            sides = [weights(parse_expression(side, str)) for side in re.split("=+", restriction)]
        except FormulaError:
            raise refusal from None
        yield from [left - right for left, right in pairwise(sides)] or sides
