"""The words of a formula that shape a baseline hazard: `strata(g)`, and `after(90)` for a later period."""

from collections.abc import Iterable
from itertools import combinations

from regreport.core.errors import FormulaError
from regreport.design.expressions import Call, Constant, Expression, spell, walk

Factors = tuple[Expression, ...]


def is_stratum(factor: Expression) -> bool:
    """To all but the solver, `strata(g)` is `factor(g)`."""
    return isinstance(factor, Call) and factor.text.startswith("strata(") and factor.function == "C"


def is_period(factor: Expression) -> bool:
    """`after(t)` is 1 in every row. The columns that hold it count only once time t has passed."""
    return isinstance(factor, Call) and factor.function == "after"


def is_baseline(factors: Factors) -> bool:
    return all(is_stratum(factor) or is_period(factor) for factor in factors)


def period_of(terms: Iterable[Factors]) -> Call | None:
    factors = [factor for term in terms for factor in term]
    nested = (node for factor in factors for node in list(walk(factor))[:-1])
    if inner := next((node for node in nested if is_period(node) or is_stratum(node)), None):
        raise FormulaError(f"{spell(inner)} cannot stand inside another function.")
    found = list(dict.fromkeys(f for f in factors if isinstance(f, Call) and is_period(f)))
    if found[1:]:
        raise FormulaError(f"A model has two periods at most. Choose {found[0].text} or {found[1].text}.")
    return next(iter(found), None)


def period_start(period: Call) -> float:
    match period.arguments:
        case (Constant(float(start)),) if start > 0:
            return start
    raise FormulaError(f"{period.text} needs a time above zero, as in x + x:after(90).")


def with_strata_crossed(terms: tuple[Factors, ...]) -> tuple[Factors, ...]:
    """Each combination of strata has a baseline of its own. A period's belongs to the same terms."""
    strata = list(dict.fromkeys(factor for term in terms for factor in term if is_stratum(factor)))
    crossed = (part for size in range(len(strata)) for part in combinations(strata, size + 1))
    return (*crossed, *(term for term in terms if not is_baseline(term)))
