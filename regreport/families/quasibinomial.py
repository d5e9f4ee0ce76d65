"""Shares whose variance is any multiple of the binomial's."""

from dataclasses import dataclass

import numpy as np

from regreport.core.arrays import Floats
from regreport.families.distributions import Distribution
from regreport.families.shares import GroupedBinomial


@dataclass(frozen=True)
class QuasiBinomial(GroupedBinomial):
    name, has_scale, looser = "quasibinomial", True, ()
    titles = ("quasi-binomial",)
    method = "quasi-likelihood"

    def distribution(self, mean: Floats, weight: Floats, scale: float) -> Distribution:
        """A beta of the same mean and variance."""
        size = np.maximum(weight / scale - 1, 1e-3)
        return Distribution("beta", (mean * size, (1 - mean) * size))

    def log_densities(self, y: Floats, predictor: Floats, weight: Floats, scale: float) -> Floats:
        return np.full(len(y), np.nan)


FAMILY = QuasiBinomial
