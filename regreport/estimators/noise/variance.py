"""A model of how the errors' variance depends on one thing, from which weights follow."""

from dataclasses import dataclass, replace

import numpy as np

from regreport.core.arrays import Floats

CLEAR_OF_ZERO = 0.01  # of a driver's range, for a power of the driver itself to be tried
SETTLED = 1e-4  # a squared step, in standard errors


@dataclass(frozen=True)
class Trend:
    """Variance ∝ (|v − anchor| + offset)^power, held level outside the range that was seen.

    An anchor at one end gives a fan, exponential when the offset is large; one inside gives a bowl.
    """

    low: float
    high: float
    anchor: float
    offset: float
    power: float = 0.0
    centre: float = 0.0  # makes the variances' geometric mean 1
    floor: float = 0.0  # keeps a few rows at the narrow end from taking all the weight

    def feature(self, values: Floats) -> Floats:
        distance = np.abs(np.clip(values, self.low, self.high) - self.anchor)
        return np.asarray(np.log(distance + self.offset) - self.centre)

    def __call__(self, values: Floats) -> Floats:
        # The bound binds only on rows that the model was not fitted to.
        logs = np.clip(self.power * self.feature(values), -2 * WIDEST_LOG_RANGE, 2 * WIDEST_LOG_RANGE)
        return np.asarray(np.maximum(np.exp(logs), self.floor))

    @property
    def is_bowl(self) -> bool:
        return self.low < self.anchor < self.high


@dataclass(frozen=True)
class Groups:
    """One variance for each value; 1, the typical variance, for a value that was not seen."""

    values: list[float]
    variances: list[float]

    def __call__(self, values: Floats) -> Floats:
        place = np.searchsorted(self.values, values).clip(max=len(self.values) - 1)
        return np.where(np.array(self.values)[place] == values, np.array(self.variances)[place], 1.0)


Variance = Trend | Groups
# Log-likelihood that a bowl must gain over a fan, and any other fan over a plain power of the values.
BOWL_COST, SHIFT_COST = 2.5, 0.75
WIDEST_LOG_RANGE, FLOORED_SHARE = 14.0, 0.03


def trend_shapes(values: Floats) -> list[Trend]:
    # Sorting first is quicker than selecting five times.
    low, lower, middle, upper, high = np.quantile(np.sort(values), [0, 0.05, 0.5, 0.95, 1]).tolist()
    spread = upper - lower or high - low or 1.0
    places = [(low, 0.04), (low, 0.15), (low, 0.5), (low, 50), (high, 0.1), (high, 0.5), (middle, 0.1)]
    shapes = [Trend(low, high, anchor, share * spread) for anchor, share in places]
    return [Trend(low, high, 0.0, 0.0), *shapes] if low > CLEAR_OF_ZERO * spread else shapes


def fit_trend(values: Floats, squares: Floats, freedom: Floats, shapes: list[Trend]) -> Trend:
    """Maximum likelihood, with E[square] = freedom × variance: `freedom` is 1 − leverage."""
    features = np.array([shape.feature(values) for shape in shapes])
    means = features.mean(axis=1)
    features -= (features @ freedom / freedom.sum())[:, None]
    bound = WIDEST_LOG_RANGE / np.maximum(np.ptp(features, axis=1), 1e-12)
    power = np.array([shape.power for shape in shapes])
    information = np.maximum(features**2 @ freedom / freedom.sum(), 1e-24)
    for _ in range(12):
        scaled = squares * np.exp(-power[:, None] * features)
        total = scaled.sum(axis=1)
        scaled *= features
        slope = scaled.sum(axis=1) / total
        curvature = np.einsum("ij,ij->i", scaled, features) / total - slope**2
        step = slope / np.maximum(curvature, information / 2)
        power = np.clip(power + step, -bound, bound)
        if np.all((step**2 * information < SETTLED) | (np.abs(power) == bound)):
            break
    costs = [BOWL_COST if shape.is_bowl else SHIFT_COST if shape.offset else 0.0 for shape in shapes]
    best = int(np.argmin(freedom.sum() / 2 * np.log(total) + costs))
    trend = replace(shapes[best], power=float(power[best]), centre=shapes[best].centre + float(means[best]))
    logs, floored = trend.power * trend.feature(values), int(FLOORED_SHARE * len(values))
    return replace(trend, floor=float(np.exp(np.partition(logs, floored)[floored])))


def fit_groups(values: Floats, squares: Floats, freedom: Floats) -> Groups:
    """Each group's mean square, with one typical row added so that a tiny group gets no wild weight."""
    levels, codes = np.unique(values, return_inverse=True)
    sums, degrees = np.bincount(codes, squares), np.bincount(codes, freedom)
    pooled = sums.sum() / degrees.sum()
    typical = np.exp(np.average(np.log((sums + pooled) / (degrees + 1)), weights=degrees))
    variances = (sums + typical) / (degrees + 1)
    return Groups(levels.tolist(), (variances / np.exp(np.log(variances)[codes].mean())).tolist())
