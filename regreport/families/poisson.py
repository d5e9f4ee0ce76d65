"""Counts whose variance is their mean or, for the quasi-Poisson, any multiple of it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy.special import gammaln, kl_div, xlogy

from regreport.core.arrays import Floats
from regreport.families.base import Words
from regreport.families.distributions import Distribution
from regreport.families.exponential import Exponential
from regreport.families.links import AMOUNT_LINKS


@dataclass(frozen=True)
class Poisson(Exponential):
    name, in_statsmodels, links, canonical_link = "poisson", "Poisson", AMOUNT_LINKS, "log"
    looser: ClassVar[tuple[str, ...]] = ("negbin", "quasipoisson")
    words = Words("Poisson", density=r"y_i \log \mu_i - \mu_i - \log y_i!", mean_tex=r"\mu")

    def variance(self, mean: Floats) -> Floats:
        return mean

    def unit_deviances(self, y: Floats, mean: Floats) -> Floats:
        return np.asarray(2 * kl_div(y, mean))

    def distribution(self, mean: Floats, weight: Floats, scale: float) -> Distribution:
        return Distribution("poisson", (mean * weight,), weight)

    def log_densities(self, y: Floats, predictor: Floats, weight: Floats, scale: float) -> Floats:
        mean = self.mean(predictor)
        return np.asarray(weight * (xlogy(y, mean) - mean - gammaln(y + 1)))


@dataclass(frozen=True)
class QuasiPoisson(Poisson):
    name, has_scale, looser = "quasipoisson", True, ()
    words = Words(
        "quasi-Poisson", method="quasi-likelihood", density=r"\mathrm{Var}(y_i) = \phi \mu_i", mean_tex=r"\mu"
    )

    whole: bool = False  # whether the response is a count

    def learn(self, y: Floats) -> Self:
        return replace(self, whole=not np.any(y % 1))

    def distribution(self, mean: Floats, weight: Floats, scale: float) -> Distribution:
        """A negative binomial or a gamma of the same mean and variance."""
        spread = scale / weight
        if not self.whole:
            return Distribution("gamma", (mean / spread, 0, spread))
        spread = np.maximum(spread, 1 + 1e-6)
        return Distribution("nbinom", (mean / (spread - 1), 1 / spread))

    def log_densities(self, y: Floats, predictor: Floats, weight: Floats, scale: float) -> Floats:
        return np.full(len(y), np.nan)
