"""The prediction along one predictor: averaged over the other predictors, or with them held at typical
values."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats, Mask
from regreport.core.errors import DataError
from regreport.core.options import BY_FITTED
from regreport.core.words import ROUNDING
from regreport.data.sampling import is_factor
from regreport.inference.bands import bands_of
from regreport.inference.effects import moving_with, steps_of
from regreport.inference.fit import Fit, once_per_variable
from regreport.inference.margins import Setting, estimable_values, half_width, mean_margins, plotted_rows
from regreport.inference.predictor import Forecast, predictor_of
from regreport.inference.views.description import share_of

MOST_LEVELS = 12
PROFILE_POINTS, CURVE_POINTS = 36, 120
# Of the points at each end, and how many times the rest's range they must span to be left out of view.
CLIPPED, LONG_TAIL = 0.05, 3
PILE = 0.01  # of the rows


@dataclass(frozen=True)
class Profile:
    """Adjusted means, on the scale of the formula's response."""

    levels: list[str]  # none for a number
    values: list[Any]
    at: Floats  # those values on an axis
    places: Floats  # of the sample's rows on that axis; NaN for a level that is not shown
    means: Floats  # values × outputs
    low: Floats
    high: Floats

    def with_residuals(self, fit: Fit) -> Floats:
        """Each row's residual about the profile, in the response column's units. On the log scale a
        residual is a ratio, which keeps it above zero."""
        own, y = np.interp(self.places, self.at, self.means[:, 0]), fit.problem.sample.y
        with np.errstate(all="ignore"):
            return fit.outcome.original(
                own * y / fit.means if fit.family.link.multiplies else own + y - fit.means
            )

    def level_shares(self, is_so: Mask, cases: Floats) -> Floats:
        return np.array([share_of(is_so[rows := self.places == at], cases[rows]) for at in self.at])


def grid_over(values: Floats, points: int) -> Floats:
    """Even steps, and a third as many quantiles, so that a crowded stretch gets its share."""
    quantiles = np.quantile(values, np.linspace(0, 1, points // 3), method="nearest")
    return np.union1d(np.linspace(values.min(), values.max(), points), quantiles)


@once_per_variable
def profile_of(fit: Fit, variable: str) -> Profile | None:
    """None where the variable does not vary, or the model has no estimate at some of its values."""
    steps, seen, design = steps_of(fit, variable)[: MOST_LEVELS - 1], fit.dataset.sample[variable], fit.design
    if not steps:
        return None
    levels = {name: value for *ends, names in steps if names for name, value in zip(names, ends, strict=True)}
    levels, derived = {} if bands_of(fit, variable) else levels, moving_with(fit, variable)
    if levels:
        values, at = list(levels.values()), np.arange(float(len(levels)))
        places = pd.Index(values).get_indexer(seen.to_numpy()).astype(float)
        places[places < 0] = np.nan
    else:
        places = seen.to_numpy(float)
        at = grid_over(places, PROFILE_POINTS)
        if any(
            map(design.evaluator.is_factor, design.factors_of(variable))
        ):  # only values that were seen have a level
            at = np.unique(np.quantile(places, np.linspace(0, 1, PROFILE_POINTS), method="nearest"))
        values = at.tolist()
    # Levels are few, so they are averaged over every row, as in the tables.
    found = mean_margins(
        fit,
        [Setting(variable, value, derived=derived) for value in values],
        None if levels else plotted_rows(fit),
    )
    means, widths = estimable_values(fit, found), half_width(fit, found.gradient)
    if fit.solution.infinite is not None:  # the limit is a prediction, though it has no interval
        means, widths = found.value, widths * np.nan
    if not np.isfinite(means).all():
        return None
    return Profile(list(levels), values, at, places, means, *fit.family.interval(means, widths))


def are_possible(fit: Fit, values: Floats) -> bool:
    """Whether the response could take them: not below zero where it never is, nor past an end at which
    several rows lie."""
    y = fit.outcome.original(fit.problem.sample.y)
    low, high = (
        end if np.count_nonzero(y == end) > PILE * len(y) + 1 else None for end in (y.min(), y.max())
    )
    low = 0.0 if low is None and y.min() >= 0 else low
    slack = ROUNDING * np.ptp(y)
    return not (
        (low is not None and values.min() < low - slack) or (high is not None and values.max() > high + slack)
    )


def view_limits(points: Floats, kept: Floats) -> tuple[float, float] | None:
    """Where a long tail of points would flatten what must be `kept` in view, limits that leave it out."""
    inner = np.nanquantile(points, [CLIPPED, 1 - CLIPPED])
    floor, ceiling = np.nanmin([inner[0], *kept]), np.nanmax([inner[1], *kept])
    room = CLIPPED * (ceiling - floor)
    return (floor - room, ceiling + room) if 0 < LONG_TAIL * (ceiling - floor) < np.ptp(points) else None


@dataclass(frozen=True)
class FittedCurve:
    """With the other predictors at their medians or commonest levels."""

    grid: Floats
    forecast: Forecast
    y: Floats  # of each row: the curve plus its residual
    residuals: Floats
    inside: float  # the share of those within the prediction band; NaN where no one band suits every row


def fitted_curve(fit: Fit, name: str) -> FittedCurve | None:
    """None where the grid crosses a gap in a transform's domain."""
    frame, options, design = fit.dataset.sample, fit.options, fit.design
    x = frame[name].to_numpy(float)
    grid = grid_over(x, CURVE_POINTS)
    typical = frame[list(design.inputs)].iloc[np.zeros(len(grid), int)].copy()
    for other in typical.columns.drop(name):
        column = frame[other]
        has_levels = is_factor(column) or (
            other in design.formula.predictors and design.is_categorical(other)
        )
        value = column.mode().iloc[0] if has_levels else column.quantile(0.5, "nearest")
        typical[other] = pd.array([value] * len(grid), dtype=column.dtype)
    typical[name] = grid
    predictor, alone = predictor_of(fit), len(typical.columns) == 1
    # Weights, groups, or a spread that follows the mean or another column give each row a band of its own.
    is_even = fit.family.least_squares and not predictor.noise.variance
    shared = not (fit.outcome.trials or options.weights or design.groups) and (
        is_even or (alone and options.variance in (None, name, BY_FITTED))
    )
    if not shared:
        predictor = replace(predictor, noise=replace(predictor.noise, variance=None), driver=None)
    try:
        forecast = predictor.forecast(typical, options.level)
    except DataError:
        return None
    low, curve, high = (
        np.interp(x, grid, values) for values in (forecast.low, forecast.value, forecast.high)
    )
    y = fit.problem.sample.y if alone else curve + fit.problem.sample.y - fit.means
    has_band = shared and np.isfinite(forecast.low).all() and not fit.statistics.perfect_fit
    return FittedCurve(
        grid, forecast, y, y - curve, share_of((low <= y) & (y <= high)) if has_band else np.nan
    )
