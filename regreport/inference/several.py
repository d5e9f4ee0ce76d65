"""Several estimates side by side: Holm's adjustment, and whether independent ones differ."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, fdtrc, ndtri, stdtridf

from regreport.inference.hypotheses import Hypothesis


@dataclass(frozen=True)
class Reading:
    """An estimate with its standard error and degrees of freedom."""

    value: float
    error: float
    degrees: float

    @property
    def is_usable(self) -> bool:
        return math.isfinite(self.value) and 0 < self.error < math.inf


def reading_of(
    estimate: float, error: float, low: float, high: float, level: float, is_ratio: bool = False
) -> Reading:
    """Its degrees of freedom are those that give the interval's width, so any allowance for few clusters or
    for imputation carries over. A ratio is read as its logarithm. With no error, it is normal."""
    with np.errstate(all="ignore"):
        if is_ratio:
            error, (estimate, low, high) = np.divide(error, estimate), np.log([estimate, low, high])
        half, normal = (high - low) / 2, ndtri((1 + level) / 2)
        error = error if error > 0 else half / normal
        critical = np.divide(half, error)
    degrees = stdtridf((1 + level) / 2, critical) if critical > normal * (1 + 1e-7) else math.inf
    return Reading(float(estimate), float(error), float(degrees))


def holm(p_values: Sequence[float]) -> list[float]:
    """The i-th smallest of m is multiplied by m − i + 1, and none is below an earlier one. NaN is no test."""
    chances = np.array(p_values, float)
    order = np.argsort(chances)[: np.isfinite(chances).sum()]
    chances[order] = np.minimum(np.maximum.accumulate(chances[order] * np.arange(len(order), 0, -1)), 1)
    return list(chances.tolist())


def alike(name: str, readings: Sequence[Reading]) -> Hypothesis:
    """That independent estimates have one true value: Cochran's Q = Σ w (b − b̄)², with w = 1 / error², as
    Welch's F, which allows for the errors being estimates. For two, it is Welch's t test."""
    known = [reading for reading in readings if reading.is_usable]
    if (size := len(known)) < 2:
        return Hypothesis(name, "Wald", math.nan, (), math.nan)
    values, errors, degrees = np.array([[r.value, r.error, r.degrees] for r in known]).T
    shares = (errors.min() / errors) ** 2
    shares /= shares.sum()
    q = float(np.sum(((values - shares @ values) / errors) ** 2))
    if not (doubt := float(np.sum((1 - shares) ** 2 / degrees)) / (size**2 - 1)):
        return Hypothesis(name, "Wald", q, (size - 1,), float(chdtrc(size - 1, q)))
    statistic, df = q / (size - 1) / (1 + 2 * (size - 2) * doubt), (size - 1, min(1 / (3 * doubt), 1e9))
    return Hypothesis(name, "F", statistic, df, float(fdtrc(*df, statistic)))
