"""Each row's distribution: its density, its quantiles, and where a value falls in it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import gammaincinv, ndtri

from regreport.core.arrays import Floats

LEAST_VARIANCE, MOST_VARIANCE = 1e-12, 1e12


@dataclass(frozen=True)
class Distribution:
    """One of SciPy's, for the response times `multiple`, as a share times its trials is a count."""

    name: str
    parameters: tuple[Any, ...]
    multiple: Floats | float = 1.0

    @property
    def _law(self) -> Any:
        from scipy import stats

        return getattr(stats, self.name)

    @property
    def is_discrete(self) -> bool:
        return hasattr(self._law, "pmf")

    def _scaled(self, y: Floats) -> Floats:
        return np.round(y * self.multiple) if self.is_discrete else y * self.multiple

    def log_density(self, y: Floats) -> Floats:
        density = self._law.logpmf if self.is_discrete else self._law.logpdf
        return np.asarray(density(self._scaled(y), *self.parameters))

    def quantile(self, share: Floats | float) -> Floats:
        if not self.is_discrete:
            return np.asarray(self._law.ppf(share, *self.parameters) / self.multiple)
        # SciPy's search for a count may never end at extreme means, where a gamma of the same moments serves.
        with np.errstate(all="ignore"):
            mean, variance, share, *parameters = np.broadcast_arrays(
                *self._law.stats(*self.parameters), share, *self.parameters
            )
            found = np.where(
                variance > LEAST_VARIANCE, gammaincinv(mean**2 / variance, share) * variance / mean, mean
            ).round()
        exact = (variance > LEAST_VARIANCE) & (variance < MOST_VARIANCE)
        found[exact] = self._law.ppf(share[exact], *(values[exact] for values in parameters))
        return np.asarray(found / self.multiple)

    def draw(self, generator: np.random.Generator) -> Floats:
        return np.asarray(self._law.rvs(*self.parameters, random_state=generator) / self.multiple)

    def tails(self, low: Floats, high: Floats) -> tuple[Floats, Floats, Floats]:
        """The chances of a value below these bounds, within them, and above them."""
        first, last = self._scaled(low), self._scaled(high)
        below = self._law.cdf(first - self.is_discrete, *self.parameters)
        above = self._law.sf(last, *self.parameters)
        # From the nearer tail, where the difference keeps its digits.
        within = np.where(
            below < above,
            self._law.cdf(last, *self.parameters) - below,
            self._law.sf(first - self.is_discrete, *self.parameters) - above,
        )
        return below, within, above

    def quantile_residuals(self, low: Floats, high: Floats, seed: int) -> Floats:
        """Dunn and Smyth's Φ⁻¹(F(y)), drawn at random within the step of a discrete F, or between the bounds
        of a censored value. Normal if F is right."""
        (below, within, above) = self.tails(low, high)
        drawn = np.random.default_rng(seed).uniform(size=len(low))
        below, above = below + within * (1 - drawn), above + within * drawn
        return np.asarray(np.sign(above - below) * ndtri(np.maximum(np.minimum(below, above), 1e-30)))
