"""Repairs of the errors worth fitting: a transform, a variance model, AR(1) and a shape."""

import numpy as np

from regreport.core.arrays import Floats
from regreport.diagnostics.search.features import Feature
from regreport.diagnostics.search.repairs import Repair, Serial, Shape, Skew, Spread, Tails, Transform, price
from regreport.diagnostics.search.trial import Trial, Trials, bartlett, transformed
from regreport.estimators.noise.joint import autocorrelation

SPREAD_ALPHA, SERIAL_ALPHA, TAILS_ALPHA, SKEW_ALPHA, TRANSFORM_ALPHA = 0.008, 0.008, 0.04, 0.003, 0.002
# For choosing among shapes of variance, and for choosing a shift where the response is negative.
SHAPE_SEARCH_COST, SHIFT_COST = 0.5, 4.0
NAMED_POWERS = (0.0, 0.5, -1.0)
POWERS = np.array([-2, -1.5, -1, -0.75, -0.5, -0.25, 0, 0.25, 0.5, 0.75, 1])
# A cheap estimate of a gain must reach this share of the cost before the repair is really fitted.
PROMISE = 0.4
SKEWED = 1.0
ROWS_PER_GROUP = 4


def error_proposals(trials: Trials, trial: Trial) -> list[Repair]:
    if trial.errors is None:
        return []
    state, z = trial.state, trial.errors.residuals / trial.errors.scale
    found: list[Repair] = [*_spreads(trials, trial), *transform_proposals(trials, trial)]
    if trial.space.ordered and not state.one(Serial):
        cost = price(1, SERIAL_ALPHA)
        found += [Serial(cost=cost)] if len(z) * autocorrelation(z) ** 2 / 2 > PROMISE * cost else []
    skewness, kurtosis = moments(z)
    # Student's t would settle on a pile, and take every other row for a tail.
    if kurtosis > 0 and len(z) * kurtosis**2 / 48 > 0.5 and not state.one(Tails) and trial.space.pile is None:
        found.append(Tails(cost=price(1, TAILS_ALPHA)))
    if len(z) * skewness**2 / 12 > PROMISE * price(1, SKEW_ALPHA) and not state.one(Skew):
        found.append(Skew(cost=price(1, SKEW_ALPHA)))
    return [repair for repair in found if repair not in state.repairs or isinstance(repair, Shape)]


def moments(z: Floats) -> tuple[float, float]:
    """Skewness and excess kurtosis."""
    z = (z - z.mean()) / (z.std() or 1)
    square = z * z
    return float(square @ z / len(z)), float(square @ square / len(z) - 3)


def _spreads(trials: Trials, trial: Trial) -> list[Spread]:
    """The two most promising things for the spread to follow."""
    trial = trials(trial.state.minus(*trial.state.all(Spread)))
    space, kept = trial.space, slice(None) if trial.kept.all() else trial.kept
    assert trial.errors is not None
    sizes = np.abs(trial.errors.residuals)
    sizes = np.minimum(sizes, 4 * sizes.mean())
    sizes = (sizes - sizes.mean()) / (sizes.std() or 1)
    drivers: dict[str | None, Feature] = {
        name: feature
        for name, feature in space.drivers.items()
        if not feature.is_grouping or feature.distinct * ROWS_PER_GROUP <= space.spare_rows
    }
    straight = len(space.features) == 1 and space.block.x.shape[1] <= 2
    if np.ptp(trial.fitted) > 1e-13 * np.abs(trial.fitted).max() and not straight:
        drivers[None] = Feature.of(trial.fitted)
    # The likelihood of a variance model takes errors for normal, and gains by chance from skewed ones.
    promise = 1.0 if abs(moments(trial.errors.residuals)[0]) > SKEWED else PROMISE
    ranked = []
    for name, feature in drivers.items():
        if feature.is_grouping:
            counts, sums = np.bincount(feature.bins[kept]), np.bincount(feature.bins[kept], sizes)
            gain = np.sum(sums**2 / np.maximum(counts, 1)) / 2
            cost = price(feature.distinct - 1, SPREAD_ALPHA, len(drivers))
        else:
            shapes = feature.spread_shapes[:, kept]
            variances = shapes.var(axis=1)
            gain = np.max((shapes @ sizes) ** 2 / len(sizes) / np.where(variances > 0, variances, 1)) / 2
            cost = price(1, SPREAD_ALPHA, len(drivers)) + SHAPE_SEARCH_COST
        if gain > promise * cost + (feature.distinct / 4 if feature.is_grouping else 0):
            ranked.append((gain - cost, Spread(name, cost=cost)))
    return [repair for _, repair in sorted(ranked, key=lambda pair: -pair[0])[:2]]


def shift_for(y: Floats) -> float:
    """What makes the response positive: nothing, its smallest usual step above zero, or more."""
    low = float(y.min())
    if low > 0:
        return 0.0
    above = y[y > low] - low
    margin = max(float(above.min()), float(np.median(above)) / (20 if low == 0 else 10))
    digits = 1 - int(np.floor(np.log10(margin)))
    return round(float(np.ceil((margin - low) * 10.0**digits - 1e-9) / 10.0**digits), max(digits, 0))


def transform_proposals(trials: Trials, trial: Trial) -> list[Transform]:
    """Box-Cox given the other repairs, rounded to a named power where its interval allows."""
    space = trial.space
    # No scale spreads out two values, or a pile of most rows; it would gain only by its slope there.
    is_stuck = len(space.tally[0]) <= 2 or (space.pile is not None and space.pile.mean() > 0.5)
    if not space.transformable or is_stuck:
        return []
    plain = trials(trial.state.minus(*trial.state.all(Spread), *trial.state.all(Shape)))
    weigh, basis, _ = plain.local
    y, shift = space.block.y, shift_for(space.block.y)
    cost = price(1, TRANSFORM_ALPHA) + (SHIFT_COST if y.min() < 0 else 0)
    unit = float(np.median(y + shift))
    versions = [transformed((y + shift) / unit, Transform(power)) for power in POWERS]
    responses = weigh(np.array([values for values, _ in versions]).T)
    residuals = responses - basis @ (basis.T @ responses)
    squares = np.maximum(np.einsum("ij,ij->j", residuals, residuals), 1e-300)
    slopes = np.array([log_slopes[plain.kept].sum() for _, log_slopes in versions])
    profile = dict(
        zip(POWERS.tolist(), bartlett(space) * (slopes - len(residuals) / 2 * np.log(squares)), strict=True)
    )
    best = max(profile, key=profile.__getitem__)
    if best > 0.75 or profile[best] - profile[1.0] < PROMISE * cost:
        return []
    # On many rows the interval excludes every named power; one that keeps most of the gain will do.
    allowance = max(price(1, 0.05), 0.1 * (profile[best] - profile[1.0]))
    named = [power for power in NAMED_POWERS if profile[best] - profile[power] < allowance]
    nearest = max(NAMED_POWERS, key=profile.__getitem__)
    if named:
        return [
            Transform(power, shift, cost=cost + (power != 0) * 0.5)
            for power in dict.fromkeys([named[0], nearest])
        ]
    return [
        Transform(nearest, shift, cost=cost + 0.5),
        Transform(best, shift, cost=cost + max(3, 1.5 * allowance)),
    ]
