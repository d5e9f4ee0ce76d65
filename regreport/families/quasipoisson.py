"""Counts or amounts whose variance is any multiple of their mean."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from regreport.core.arrays import Floats
from regreport.families.distributions import Distribution
from regreport.families.poisson import Poisson


@dataclass(frozen=True)
class QuasiPoisson(Poisson):
    name, has_scale, looser = "quasipoisson", True, ()
    titles = ("quasi-Poisson",)
    method = "quasi-likelihood"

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


FAMILY = QuasiPoisson
