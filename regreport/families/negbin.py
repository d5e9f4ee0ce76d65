"""Counts whose variance is μ + μ²/θ."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import betaln, digamma, polygamma, rel_entr, xlogy

from regreport.core.arrays import Floats
from regreport.families.distributions import Distribution
from regreport.families.exponential import Exponential
from regreport.families.links import AMOUNT_LINKS

LEAST_THETA, MOST_THETA = 1e-4, 1e7


@dataclass(frozen=True)
class NegativeBinomial(Exponential):
    name, in_statsmodels, links = "negbin", "NegativeBinomial", AMOUNT_LINKS
    titles = ("negative binomial",)

    shape: tuple[float, ...] = (1.0,)

    @property
    def theta(self) -> float:
        return self.shape[0]

    def variance(self, mean: Floats) -> Floats:
        return mean + mean * mean / self.theta

    def unit_deviances(self, y: Floats, mean: Floats) -> Floats:
        return np.asarray(
            2 * (rel_entr(y, mean) - (y + self.theta) * np.log1p((y - mean) / (mean + self.theta)))
        )

    def distribution(self, mean: Floats, weight: Floats, scale: float) -> Distribution:
        return Distribution("nbinom", (self.theta, self.theta / (self.theta + mean)))

    def log_densities(self, y: Floats, predictor: Floats, weight: Floats, scale: float) -> Floats:
        mean, theta = self.mean(predictor), self.theta
        ways = -betaln(y + 1, theta) - np.log(y + theta)
        return np.asarray(weight * (ways - theta * np.log1p(mean / theta) + xlogy(y, mean / (mean + theta))))

    def shape_scores(self, y: Floats, mean: Floats) -> Floats:
        """Each row's, in log θ."""
        (place, values), theta = pd.factorize(y), self.theta
        ways = (digamma(values + theta) - digamma(theta))[place]
        return np.asarray(theta * (ways - np.log1p(mean / theta) + (mean - y) / (mean + theta)))

    def shape_derivatives(self, y: Floats, weight: Floats, predictor: Floats) -> Floats:
        """The log-likelihood's first two in log θ."""
        mean, theta = self.mean(predictor), self.theta
        values, place = np.unique(y, return_inverse=True)
        first = self.shape_scores(y, mean) / theta
        second = (
            (polygamma(1, values + theta) - polygamma(1, theta))[place]
            + mean / (theta * (mean + theta))
            - (mean - y) / (mean + theta) ** 2
        )
        return np.array([theta * weight @ first, theta * weight @ (first + theta * second)])

    def stepped_shape(self, slope: float, bend: float) -> Floats:
        """After Newton's step in log θ, from the sums of those derivatives."""
        change = np.clip(-slope / bend, -1, 1) if bend < 0 else np.sign(slope)
        return np.array([np.clip(self.theta * np.exp(change), LEAST_THETA, MOST_THETA)])

    @property
    def statsmodels_settings(self) -> dict[str, float]:
        return {"alpha": 1 / self.theta}


FAMILY = NegativeBinomial
