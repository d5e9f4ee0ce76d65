"""Shapes for a curve that is already beyond doubt. A spline follows a steep or sudden one only roughly,
and what it leaves would pass for a fan or for outliers."""

from collections.abc import Iterator

import numpy as np

from regreport.core.arrays import Floats
from regreport.diagnostics.search.features import Feature
from regreport.diagnostics.search.trial import Trial

# The number of shapes that each search is as good as, for its price.
RATES_TRIED, STEPS_TRIED = 10, 20
RATES = np.array([-6, -4, -3, -2, -1.5, -1, -0.6, 0.6, 1, 1.5, 2, 3, 4, 6])  # per standard deviation
LARGEST_EXPONENT, LEAST_ROWS = 30, 30
LEAST_SIDE = 0.12  # of the rows, on each side of a step
WIDE_SPLINES, ROWS_PER_KNOT = (12, 24), 12


def sharp_curves(trial: Trial, feature: Feature) -> Iterator[tuple[str, int, float, int]]:
    """Shape, size and place, each with the number of shapes that were tried to find it. `trial` has no
    curve in the feature."""
    if feature.distinct < ROWS_PER_KNOT or trial.space.information < LEAST_ROWS:
        return
    if feature.is_loggable:
        yield from ((shape, 1, 0.0, 1) for shape in ("inverse", "sqrt"))
    if rate := _best_rate(trial, feature):
        yield "exp", 1, rate, RATES_TRIED
    if (edge := _best_step(trial, feature)) is not None:
        yield "step", 1, edge, STEPS_TRIED
    for size in WIDE_SPLINES:
        if size * ROWS_PER_KNOT <= min(feature.distinct, trial.space.information):
            yield "knots", size, 0.0, 1


def _gains(trial: Trial, columns: Floats) -> Floats:
    """The sum of squares that each column, alone, would explain."""
    weigh, basis, residuals = trial.local
    added = weigh(columns)
    lengths = np.einsum("ij,ij->j", added, added)
    overlap = basis.T @ added
    left = lengths - np.einsum("ij,ij->j", overlap, overlap)
    explained = (residuals @ added - (residuals @ basis) @ overlap) ** 2 / np.maximum(
        left, 1e-12 * lengths + 1e-300
    )
    return np.asarray(explained.reshape(trial.space.width, -1).sum(axis=0))


def _best_rate(trial: Trial, feature: Feature) -> float:
    """Of exp(rate · x), to three digits: the best of a grid, narrowed twice."""
    z = feature.standard
    rates = RATES[np.maximum(RATES * z.max(), RATES * z.min()) < LARGEST_EXPONENT]
    if not len(rates):
        return 0.0
    for width in (0.3, 0.05, 0.0):
        best = rates[np.argmax(_gains(trial, np.exp(np.outer(rates, z)).T))]
        rates = best * (1 + width * np.linspace(-1, 1, 11))
    return float(f"{best / feature.values.std():.3g}")


def _best_step(trial: Trial, feature: Feature) -> float | None:
    """The roundest number between the two values where a jump explains most."""
    values = np.sort(feature.values)
    side = int(LEAST_SIDE * len(values))
    edges = np.unique(values[side : len(values) - side])
    if len(edges) < 2:
        return None
    low, high = 0, len(edges) - 2
    while True:
        places = np.unique(np.linspace(low, high, 16).astype(int))
        best = int(np.argmax(_gains(trial, (feature.values > edges[places, None]).T * 1.0)))
        if len(places) > high - low:
            return _roundest(float(edges[places[best]]), float(edges[places[best] + 1]))
        low, high = places[max(best - 1, 0)], places[min(best + 1, len(places) - 1)]


def _roundest(low: float, high: float) -> float:
    """At least `low`, and under `high`."""
    shortened = (float(f"{value:.{digits}g}") for digits in range(1, 16) for value in ((low + high) / 2, low))
    return 0.0 if low <= 0 < high else next((value for value in shortened if low <= value < high), low)
