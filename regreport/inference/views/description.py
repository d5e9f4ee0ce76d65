"""Plain summaries of columns and of errors."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from regreport.core.arrays import Floats, Ints, Mask
from regreport.inference.fit import Fit


@dataclass(frozen=True)
class Moments:
    mean: Floats
    deviation: Floats  # the standard deviation


def moments_of(values: Floats, cases: Floats, spent: int = 1) -> Moments:
    """Of each column, with each row counting for its `cases`. The divisor is their total less `spent`."""
    total = float(cases.sum())
    mean = cases @ values / (total or math.nan)
    return Moments(
        mean, np.sqrt(cases @ (values - mean) ** 2 / (total - spent if total > spent else math.nan))
    )


def share_of(is_so: Mask, cases: Floats | None = None) -> float:
    return float(np.average(is_so, weights=cases)) if len(is_so) else math.nan


def range_and_median(values: Floats) -> list[float]:
    """The least, the median and the greatest."""
    return [float(value) for value in np.quantile(values, [0, 0.5, 1])]


def miss_quantiles(observed: Floats, predicted: Floats) -> list[float]:
    """The distances within which half of the rows, and nine in ten, are predicted."""
    return [float(size) for size in np.quantile(np.abs(observed - predicted), [0.5, 0.9], method="higher")]


def median_miss(fit: Fit, without: tuple[int, ...]) -> float:
    """In the response column's own units, among the sample's other rows."""
    observed, fitted = map(fit.outcome.original, (fit.problem.sample.y, fit.means))
    misses = np.abs(observed - fitted)[~fit.dataset.sample.index.isin(without)]
    return 0.0 if fit.statistics.perfect_fit else float(np.median(misses))


def column_spreads(fit: Fit) -> Floats:
    """The standard deviation of each column of the design, as a penalty weighs the rows; 0 for a constant."""
    x = fit.sample.x
    return np.where(np.ptp(x, axis=0) > 0, moments_of(x, fit.sample.weight, spent=0).deviation, 0)


def column_steps(fit: Fit, deviations: float) -> Floats:
    """A comparable move of each column: from 0 to 1 for an indicator, else this many standard deviations."""
    x = fit.problem.sample.x
    low, high = x.min(axis=0), x.max(axis=0)
    is_indicator = np.isin(x, (0, 1)).all(axis=0) | (
        (high - low == 1) & ((x == low) | (x == high)).all(axis=0)
    )
    return np.where(is_indicator, 1.0, deviations * x.std(axis=0)) * ~fit.design.baselines


def median_width_ratio(fit: Fit, other: Fit, places: Ints) -> float:
    """Of these coefficients' intervals, over the other fit's; NaN if it has none."""
    own, theirs = (np.array([c.conf_high - c.conf_low for c in f.coefficients])[places] for f in (fit, other))
    return float(np.median(own[theirs > 0] / theirs[theirs > 0])) if (theirs > 0).any() else math.nan


def standardized(fit: Fit) -> list[dict[str, Any]]:
    """Each coefficient times its column's standard deviation; for least squares, over the response's too."""
    sample, size, shown = fit.problem.sample, len(fit.design.names), {c.term for c in fit.reported}

    response = moments_of(sample.y, sample.cases).deviation if fit.family.least_squares else 1.0
    factors = moments_of(sample.x, sample.cases).deviation / (response or np.nan) * ~fit.design.baselines
    return [
        {"term": c.heading if c.class_ else c.term}
        | {name: getattr(c, name) * factors[place % size] for name in ("estimate", "conf_low", "conf_high")}
        for place, c in enumerate(fit.coefficients)
        if factors[place % size] > 0 and c.term != "Intercept" and c.term in shown
    ]
