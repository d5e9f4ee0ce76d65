"""Counts whose variance is their mean."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import gammaln, kl_div, xlogy

from regreport.core.arrays import Floats
from regreport.families.distributions import Distribution
from regreport.families.exponential import Exponential
from regreport.families.links import AMOUNT_LINKS


@dataclass(frozen=True)
class Poisson(Exponential):
    name, in_statsmodels, links, canonical_link = "poisson", "Poisson", AMOUNT_LINKS, "log"
    takes: ClassVar[tuple[str, ...]] = (*Exponential.takes, "absorb")
    looser: ClassVar[tuple[str, ...]] = ("negbin", "quasipoisson")
    titles = ("Poisson",)

    def variance(self, mean: Floats) -> Floats:
        return mean

    def unit_deviances(self, y: Floats, mean: Floats) -> Floats:
        return np.asarray(2 * kl_div(y, mean))

    def distribution(self, mean: Floats, weight: Floats, scale: float) -> Distribution:
        return Distribution("poisson", (mean * weight,), weight)

    def log_densities(self, y: Floats, predictor: Floats, weight: Floats, scale: float) -> Floats:
        mean = self.mean(predictor)
        return np.asarray(weight * (xlogy(y, mean) - mean - gammaln(y + 1)))


FAMILY = Poisson
