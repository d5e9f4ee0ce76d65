"""Whether probabilities match how often things happen. Everything here works on plain arrays.

`y` holds each row's class number, and `probabilities` is rows × classes, or one column for the event.
A row counts as one trial whatever its weight, which only says how much it matters.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaincinv, chdtrc, logit, ndtri, rel_entr

from regreport.core.arrays import Floats, Ints, Mask
from regreport.data.rows import MemoryRows
from regreport.diagnostics.thresholds import LARGE_GAP, LARGE_GAP_SHARE
from regreport.estimators.blocks import Block
from regreport.estimators.irls import irls
from regreport.families.binomial import Binomial
from regreport.families.softmax import indicators
from regreport.inference.fit import Estimate

GROUPS, LEAST_ROWS, ROWS_PER_GROUP = 10, 30, 15
CLIP = 1e-6


@dataclass(frozen=True)
class Bins:
    """Rows grouped along some value. `low` to `high` is where the observed share falls with chance
    `level` if the probabilities are right, from the binomial distribution, so it holds for rare events."""

    at: Floats  # the mean of that value
    rows: Floats
    weight: Floats
    trials: Floats  # the number of equal, independent rows that would be as informative
    predicted: Floats
    observed: Floats
    low: Floats
    high: Floats

    @property
    def outside(self) -> Mask:
        return (self.observed < self.low - 1e-12) | (self.observed > self.high + 1e-12)

    @property
    def deviances(self) -> Floats:
        chance = np.clip(self.predicted, CLIP, 1 - CLIP)
        seen = np.clip(self.observed, 0, 1)
        return np.asarray(2 * self.trials * (rel_entr(seen, chance) + rel_entr(1 - seen, 1 - chance)))


@dataclass(frozen=True)
class Calibration:
    """Of one class against the rest."""

    class_: str
    curve: Bins
    slope: Estimate  # of the outcome's log-odds on the predicted log-odds; ideally 1
    intercept: Estimate  # with the slope held at 1; ideally 0
    brier: float  # mean (outcome − probability)²
    predicted: float
    observed: float
    gap: float  # mean |observed − predicted| over the groups, less what chance adds
    p_value: float  # of the curve and of the line, whichever is smaller, doubled

    @property
    def matters(self) -> bool:
        rarity = max(min(share, 1 - share) for share in (self.predicted, self.observed))
        return self.gap >= min(LARGE_GAP, LARGE_GAP_SHARE * rarity)


@dataclass(frozen=True)
class HosmerLemeshow:
    statistic: float = np.nan
    df: int = 0
    p_value: float = np.nan


def as_columns(probabilities: Floats) -> Floats:
    if probabilities.ndim == 2 and probabilities.shape[1] > 1:
        return probabilities
    return np.column_stack([1 - probabilities, probabilities])


def bin_rows(
    along: Floats,
    happened: Floats,
    chance: Floats,
    weights: Floats | None = None,
    *,
    groups: int = GROUPS,
    level: float = 0.95,
    clusters: Any = None,
) -> Bins:
    """Groups share out rows and variance alike, so that the few rows where a rare event is likely are
    not all put in one. Equal values stay together."""
    weights = np.ones(len(along)) if weights is None else weights
    values, place = np.unique(along, return_inverse=True)
    group: Ints = place
    if len(values) > groups:
        variance = chance * (1 - chance) + CLIP
        mass = np.bincount(place, 1 / len(along) + variance / variance.sum()) / 2
        group = np.unique(((np.cumsum(mass) - mass / 2) * groups).astype(int), return_inverse=True)[1][place]
    total = np.bincount(group, weights).astype(float)
    at, predicted, observed = (np.bincount(group, weights * v) / total for v in (along, chance, happened))
    trials = total**2 / np.bincount(group, weights**2)
    if clusters is not None:
        trials = trials / _design_effects(group, weights * (happened - chance), clusters)
    low, high = (_binomial_quantile(trials, predicted, tail) for tail in ((1 - level) / 2, (1 + level) / 2))
    return Bins(at, np.bincount(group).astype(float), total, trials, predicted, observed, low, high)


def _design_effects(group: Ints, residuals: Floats, clusters: Any) -> Floats:
    """How much the clusters inflate the variance of each group's summed residuals; at least 1."""
    groups = int(group.max()) + 1
    cells, cell = np.unique(np.unique(clusters, return_inverse=True)[1] * groups + group, return_inverse=True)
    clustered = np.bincount(cells % groups, np.bincount(cell, residuals) ** 2)
    return np.asarray(np.maximum(clustered / np.maximum(np.bincount(group, residuals**2), 1e-300), 1))


def _binomial_quantile(trials: Floats, chance: Floats, tail: float) -> Floats:
    """As a share of the trials: the least k with P(K ≤ k) ≥ tail, by bisection."""
    size = np.maximum(np.round(trials), 1)
    low, high = np.zeros(len(size)), size
    while (low < high).any():
        middle = (low + high) // 2
        enough = chance <= betaincinv(middle + 1, np.maximum(size - middle, 1), 1 - tail)
        low, high = np.where(enough, low, np.minimum(middle + 1, high)), np.where(enough, middle, high)
    return np.asarray(low / size)


def measure_calibration(
    y: Floats,
    probabilities: Floats,
    weights: Floats | None,
    classes: Sequence[str],
    *,
    level: float = 0.95,
    clusters: Any = None,
) -> tuple[Calibration, ...]:
    """The event's, or each class's. Rows with no prediction (NaN) are left out; empty if too few remain."""
    chances = as_columns(probabilities)
    known = np.isfinite(chances).all(axis=1)
    if known.sum() < LEAST_ROWS:
        return ()
    weights = np.ones(len(y)) if weights is None else weights
    keys = None if clusters is None else clusters[known]
    return tuple(
        _of_class(classes[k], 1.0 * (y[known] == k), chances[known, k], weights[known], level, keys)
        for k in range(len(classes) == 2, len(classes))
    )


def _of_class(
    name: str, happened: Floats, chance: Floats, weights: Floats, level: float, clusters: Any
) -> Calibration:
    groups = int(np.clip(len(chance) // ROWS_PER_GROUP, 2, GROUPS))
    curve = bin_rows(chance, happened, chance, weights, groups=groups, level=level, clusters=clusters)
    variance, log_odds = chance * (1 - chance) + CLIP, logit(np.clip(chance, CLIP, 1 - CLIP))
    trials = weights * (weights @ variance) / (weights**2 @ variance)
    nowhere = np.zeros(len(chance), dtype=int)
    shared = 1.0
    if clusters is not None:
        shared = float(_design_effects(nowhere, weights * (happened - chance), clusters)[0])
    block = Block(
        np.column_stack([np.ones(len(chance)), log_odds]),
        happened,
        trials / shared,
        nowhere,
        nowhere,
        Binomial(),
    )
    (intercept, _), (slope, gain) = (_recalibrate(block, column, level) for column in (0, 1))
    # Rows of one cluster tie the groups together too, which their own design effects leave out.
    of_curve = chdtrc(len(curve.at), curve.deviances.sum() / np.sqrt(shared))
    noise = curve.predicted * (1 - curve.predicted) / curve.trials
    gaps = np.sqrt(np.maximum((curve.observed - curve.predicted) ** 2 - noise, 0))
    return Calibration(
        class_=name,
        curve=curve,
        slope=slope,
        intercept=intercept,
        brier=float(np.average((happened - chance) ** 2, weights=weights)),
        predicted=float(np.average(chance, weights=weights)),
        observed=float(np.average(happened, weights=weights)),
        gap=float(np.average(gaps, weights=curve.weight)),
        p_value=float(min(1, 2 * min(of_curve, chdtrc(2, gain)))),
    )


def _recalibrate(block: Block, column: int, level: float) -> tuple[Estimate, float]:
    """The intercept alone, or the slope with it; and the deviance that this saves."""
    free = np.array([True, column == 1])
    fit = irls(MemoryRows([block]), np.array([[0.0], [1.0]]), 1e-3, free=free, watch=block.x)
    value, gain = float(fit.coefficients[column, 0]), max(fit.deviances[0] - fit.deviances[-1], 0)
    margin = float(ndtri((1 + level) / 2) * np.linalg.norm(fit.root[column]))
    defined = fit.converged and fit.kept[column]
    return Estimate(value, value - margin, value + margin) if defined else Estimate(), gain


def hosmer_lemeshow(y: Floats, probabilities: Floats, *, fitted: bool) -> HosmerLemeshow:
    """Σ (observed − expected)² / expected over the classes and g deciles of 1 − P(reference class).

    It has (g − 2)(classes − 1) degrees of freedom for the rows a model was `fitted` to, else g (classes − 1).
    """
    chances = as_columns(probabilities)
    known = np.isfinite(chances).all(axis=1)
    if known.sum() < LEAST_ROWS:
        return HosmerLemeshow()
    y, chances = y[known], chances[known]
    risk = chances[:, 1:].sum(axis=1)
    edges = np.unique(np.quantile(risk, np.linspace(0, 1, GROUPS + 1)))[1:-1]
    found, group = np.unique(np.searchsorted(edges, risk), return_inverse=True)
    observed, expected = (
        np.array([np.bincount(group, column) for column in values.T])
        for values in (indicators(y, chances.shape[1]), chances)
    )
    df = (len(found) - 2 * fitted) * (chances.shape[1] - 1)
    if df < 1:
        return HosmerLemeshow()
    statistic = float(np.sum((observed - expected) ** 2 / np.maximum(expected, 1e-12)))
    return HosmerLemeshow(statistic, df, float(chdtrc(df, statistic)))
