"""Hazard ratios and time ratios: of a move of one variable, and in each period where it has two."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from regreport.inference.effects import MOST_LEVELS, moving_with, power_of_ten, steps_of
from regreport.inference.fit import Fit
from regreport.inference.margins import Margin, Setting, estimable_values, half_width, linear_margins


@dataclass(frozen=True)
class Ratio:
    """NaN where it is not estimable."""

    variable: str
    start: Any
    end: Any
    levels: tuple[str, str] | None
    step: float | None  # of a number that enters as itself; the ratio is then for this increase
    value: float
    low: float
    high: float

    @property
    def sign(self) -> int:
        """Of the logarithm's whole interval; 0 if it holds no change."""
        return int(self.low > 1) - int(self.high < 1)

    def distance(self, other: "Ratio") -> float:
        """Between their logarithms, in the widths of their intervals."""
        widths = np.log([self.high / self.low, other.high / other.low])
        return float(abs(np.log(self.value / other.value)) / np.hypot(*widths))


def by_period(fit: Fit, moves: Margin) -> list[Margin]:
    """Changes of the linear terms as logarithms of ratios: one for all times, or one for each period. There
    is none between strata."""
    size, late = len(fit.design.names), np.flatnonzero(fit.design.late)
    if moves.gradient[..., :size][..., fit.design.baselines].any():
        return []
    if not moves.gradient[..., late].any():
        return [moves]
    early = moves.gradient.copy()
    early[..., late] = 0
    return [
        Margin(moves.value - moves.gradient[..., late] @ fit.solution.coefficients[late, 0], early),
        moves,
    ]


def ratios_between(
    fit: Fit, variable: str, start: Any, end: Any, levels: tuple[str, str] | None, as_hazard: bool = False
) -> list[Ratio]:
    """One for each period. Beside an interaction, its logarithm is the mean over the rows. `as_hazard` is for
    a family that `is_proportional`."""
    derived = moving_with(fit, variable)
    ends = linear_margins(fit, [Setting(variable, value, derived=derived) for value in (start, end)])
    step = power_of_ten(end - start) if not (levels or derived) and fit.design.is_straight(variable) else None
    found = []
    for logs in by_period(fit, (ends[1] - ends[0]) / ((end - start) / step if step else 1)):
        if as_hazard:
            sigma = fit.family.shape[0]
            logs = Margin(logs.value, np.column_stack([logs.gradient, -logs.value / sigma])) / -sigma
        centre, reach = estimable_values(fit, logs)[0], half_width(fit, logs.gradient)[0]
        numbers = [centre, centre - reach, centre + reach]
        found.append(Ratio(variable, start, end, levels, step, *np.exp(np.minimum(numbers, 700)).tolist()))
    return found


def ratios_of(fit: Fit, variable: str) -> list[list[Ratio]]:
    """For each level against the first, or from the lower quartile to the upper."""
    if fit.design.stratifies(variable):
        return []
    return [ratios_between(fit, variable, *step) for step in steps_of(fit, variable)[:MOST_LEVELS]]


def has_one_ratio(fit: Fit, variable: str | None = None) -> bool:
    """Whether the variable, or else every predictor, multiplies the hazard or the time alike throughout."""
    terms = (term for term in fit.design.terms if variable is None or variable in term.variables)
    return fit.family.kind == "events" and not any(
        fit.design.late[term.columns].any() or (variable and term.is_baseline) for term in terms
    )
