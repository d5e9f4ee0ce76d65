"""What kind of thing a response is that least squares took for a measurement."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from regreport.core.arrays import Floats, Ints
from regreport.design.expressions import Call, walk
from regreport.diagnostics.thresholds import IMPOSSIBLE, LARGE_PILE, OVERRUN, SMALL_PILE
from regreport.inference.fit import Fit, critical_value

MOST_RATINGS, FEW_RATINGS, LEAST_ROWS = 7, 4, 20
PILE_LEAD = 3  # a pile holds this many times the rows of any value near it
PERCENT, YEAR = 100, 366


@dataclass(frozen=True)
class ResponseKind:
    name: Literal["count", "share", "rating", "zeros", "censored", "binary"]
    limit: float  # where rows pile up
    pile: float  # their share
    outside: float  # the share of predictions that the response cannot take
    impossible: float  # the share of 95% ranges that reach such values
    unit: float = 1.0  # the upper limit of a share

    @property
    def matters(self) -> bool:
        is_overrun = self.name in ("count", "share") and self.outside >= OVERRUN
        return (self.pile >= LARGE_PILE or is_overrun) and self.impossible >= 2 * IMPOSSIBLE


def response_kind(fit: Fit) -> ResponseKind | None:
    """None for a measurement, and for whatever least squares serves as well, such as large counts."""
    y = fit.problem.sample.y
    if len(y) < LEAST_ROWS or not fit.scale > 0:
        return None
    values, sizes = np.unique(y, return_counts=True)
    reach = critical_value(0.95, np.inf) * np.sqrt(
        fit.statistics.dispersion
        * fit.solution.noise.variances(fit.problem.sample.x, fit.problem.sample.driver)
        / fit.problem.sample.precision
    )

    def bounded(name: Any, low: float, high: float, slack: float = 0.0, unit: float = 1.0) -> ResponseKind:
        piles = [float(np.mean(y == end)) for end in (low, high)]
        outside, impossible = (
            float(np.mean((fit.means - by < low - slack) | (fit.means + by > high + slack)))
            for by in (0, reach)
        )
        return ResponseKind(name, (low, high)[piles[1] > piles[0]], max(piles), outside, impossible, unit)

    low, high, whole, is_plain = float(values[0]), float(values[-1]), not np.any(values % 1), _is_plain(fit)
    found, is_short = None, whole and is_plain and high - low < MOST_RATINGS
    if len(values) == 2:
        found = replace(bounded("binary", low, high), pile=0.0)
    elif is_short and (low != 0 or sizes.argmax() > 1 or _stops(sizes)):
        rating = bounded("rating", low, high)
        # The ends of any short scale hold many rows. Few steps, or a crowded end, is what misleads.
        crowded = len(values) <= FEW_RATINGS or rating.pile >= 2 * LARGE_PILE
        return rating if crowded else replace(rating, pile=0.0) if rating.impossible >= IMPOSSIBLE else None
    elif (
        is_plain
        and low >= 0
        and ((high <= 1 and (low == 0 or np.quantile(y, 0.9) > 0.5)) or _is_percentage(fit, y))
    ):
        found = bounded("share", 0, unit := 1 if high <= 1 else 100, unit=unit)
    elif is_plain and whole and low == 0 and high <= YEAR and _is_pile(sizes) and _is_pile(sizes[::-1]):
        found = bounded("share", 0, high, unit=high)  # such as weeks of a year
    elif is_plain and low >= 0 and whole and np.median(y[y > 0]) < 10 * MOST_RATINGS and low <= 1:
        found = bounded("count", 0, np.inf, slack=0.5)
    elif is_plain and low == 0 and _is_pile(sizes):
        found = bounded("zeros", 0, np.inf)
    if found and found.impossible >= IMPOSSIBLE and (found.name != "share" or found.pile or found.outside):
        return found
    if not found and len(values) > 2 * MOST_RATINGS and (_is_pile(sizes) or _is_pile(sizes[::-1])):
        return bounded("censored", *((-np.inf, high) if _is_pile(sizes[::-1]) else (low, np.inf)))
    return None


def _is_plain(fit: Fit) -> bool:
    """A column as it stands, or arithmetic on several, such as `I(deaths / total)`."""
    if scale := fit.outcome.scale:
        return not scale.steps
    calls = (part for part in walk(fit.design.formula.response) if isinstance(part, Call))
    return all(call.function in ("I", "+", "-", "*", "/") for call in calls)


def _stops(sizes: Ints) -> bool:
    """A count thins out, where a scale ends with many rows still at its top."""
    return bool(sizes[-1] >= max(LEAST_ROWS, sizes[-2] / PILE_LEAD))


def _is_pile(sizes: Ints) -> bool:
    """At the first of the sorted values."""
    return bool(sizes[0] >= max(SMALL_PILE * sizes.sum(), PILE_LEAD * sizes[1:4].max(), 5))


def _is_percentage(fit: Fit, y: Floats) -> bool:
    """Whole numbers that mostly lie far below 100 are more often counts, or amounts capped there."""
    has_sign = fit.dataset.columns[fit.dataset.roles.response[0]].unit == "%"
    is_low_count = not np.any(y % 1) and y.mean() < PERCENT / 2 and np.mean(y == PERCENT) < LARGE_PILE
    is_crowded = np.sum(y > 0.95 * PERCENT) >= max(SMALL_PILE * len(y), 3)
    return bool(
        y.max() <= PERCENT and (has_sign or (not is_low_count and (y.max() == PERCENT or is_crowded)))
    )
