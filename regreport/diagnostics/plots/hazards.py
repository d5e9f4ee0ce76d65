"""Hazard ratios over time, from smoothed Schoenfeld residuals."""

from dataclasses import dataclass

import numpy as np

from regreport.core.arrays import Floats
from regreport.diagnostics.events.hazards import Proportionality
from regreport.diagnostics.plots.smoother import smooth
from regreport.inference.views.description import column_steps

MOST_PANELS, LEAST_EVENTS, WIDEST = 6, 10, 10.0


@dataclass(frozen=True)
class RatioCourse:
    column: int
    is_indicator: bool
    times: Floats
    ratios: Floats
    low: Floats  # of what a constant ratio would give
    high: Floats
    escapes: bool


def ratio_courses(found: Proportionality) -> list[RatioCourse]:
    """Of the surest terms, each by the column that strays most. Smoothing goes by the order of the events."""
    fit, residuals = found.fit, found.residuals()
    times, steps = residuals.times, column_steps(fit, 1)
    if len(times) < LEAST_EVENTS or times[0] == times[-1]:
        return []
    ranks = (np.searchsorted(times, times) + np.searchsorted(times, times, "right") - 1) / 2
    courses = []
    for drift in [drift for drift in found.drifts if not drift.is_split][:MOST_PANELS]:
        trends = {place: smooth(ranks, residuals.scaled[:, place], even=True) for place in drift.places[:30]}
        place = max(trends, key=lambda own: np.abs(trends[own].y / trends[own].margin).max())
        column, trend = residuals.columns[place], trends[place]
        logs = steps[column] * (
            fit.solution.coefficients[column, 0] + np.array([trend.y, -trend.margin, trend.margin])
        )
        ratios, low, high = np.exp(logs.clip(-WIDEST, WIDEST))
        at = np.interp(trend.x, ranks, times)
        courses.append(RatioCourse(column, steps[column] == 1, at, ratios, low, high, trend.escapes))
    return courses
