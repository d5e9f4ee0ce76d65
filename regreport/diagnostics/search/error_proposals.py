"""The transforms and the models of the errors that are worth trying on top of a least-squares trial."""

from collections.abc import Iterator

import numpy as np

from regreport.core.arrays import Floats
from regreport.diagnostics.measures.consequences import moments
from regreport.diagnostics.search.causes import (
    PROMISE,
    Cause,
    Serial,
    Shape,
    Skew,
    Spread,
    Tails,
    Transform,
    price,
    transformed,
)
from regreport.diagnostics.search.features import SKEWED, Feature
from regreport.diagnostics.search.fitting import Trials
from regreport.diagnostics.search.trial import Trial, bartlett
from regreport.estimators.noise.joint import autocorrelation

TRANSFORM_ALPHA, SPREAD_ALPHA, SERIAL_ALPHA, TAILS_ALPHA, SKEW_ALPHA = 0.002, 0.008, 0.008, 0.04, 0.003
ROWS_PER_GROUP = 4
SHAPE_SEARCH_COST = 0.5  # for choosing among shapes of variance

SHIFT_COST = 4.0  # for choosing a shift where the response is negative
NAMED_POWERS = (0.0, 0.5, -1.0)
POWERS = np.array([-2, -1.5, -1, -0.75, -0.5, -0.25, 0, 0.25, 0.5, 0.75, 1])
NEARLY_STRAIGHT = 0.75  # a power


def error_proposals(trials: Trials, trial: Trial) -> Iterator[Cause]:
    if not trial.errors:
        return
    yield from transform_proposals(trials, trial)
    yield from _spreads(trials, trial)
    z = trial.errors.residuals
    skewness, kurtosis = moments(z)
    # Either shape would settle on a pile, and take every other row for a tail.
    if trial.space.pile is None:
        if kurtosis > 0 and len(z) * kurtosis**2 / 48 > 0.5:
            yield Tails(cost=price(1, TAILS_ALPHA))
        if len(z) * skewness**2 / 12 > PROMISE * (cost := price(1, SKEW_ALPHA)):
            yield Skew(cost=cost)
    if trial.space.ordered and len(z) * autocorrelation(z) ** 2 / 2 > PROMISE * (
        cost := price(1, SERIAL_ALPHA)
    ):
        yield Serial(cost=cost)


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
    if best > NEARLY_STRAIGHT or profile[best] - profile[1.0] < PROMISE * cost:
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


def shift_for(y: Floats) -> float:
    """What makes the response positive: nothing, its smallest usual step above zero, or more."""
    low = float(y.min())
    if low > 0:
        return 0.0
    above = y[y > low] - low
    margin = max(float(above.min()), float(np.median(above)) / (20 if low == 0 else 10))
    digits = 1 - int(np.floor(np.log10(margin)))
    return round(float(np.ceil((margin - low) * 10.0**digits - 1e-9) / 10.0**digits), max(digits, 0))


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
    return [cause for _, cause in sorted(ranked, key=lambda pair: -pair[0])[:2]]
