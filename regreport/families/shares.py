"""Shares between 0 and 1. For events out of trials, y is their share and the weight is the trials."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import rel_entr

from regreport.core.arrays import Floats, Mask
from regreport.families.distributions import Distribution
from regreport.families.exponential import Exponential
from regreport.families.links import SHARE_LINKS, share_interval
from regreport.families.softmax import LEAST_PROBABILITY


@dataclass(frozen=True)
class GroupedBinomial(Exponential):
    name, in_statsmodels, links, limits = "binomial", "Binomial", SHARE_LINKS, (0.0, 1.0)
    takes, canonical_link = ("solver irls", "penalty", "trials"), "logit"
    looser: ClassVar[tuple[str, ...]] = ("quasibinomial",)
    titles = ("binomial",)

    def refusal(self, y: Floats) -> tuple[Mask, str]:
        return (y < 0) | (y > 1), "must lie between 0 and 1 (divide a percentage by 100)"

    def mean(self, predictor: Floats) -> Floats:
        mean = super().mean(predictor)
        return np.where((mean >= 0) & (mean <= 1), mean.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY), mean)

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean)

    def interval(self, mean: Floats, margin: Floats) -> tuple[Floats, Floats]:
        return share_interval(mean, margin)

    def unit_deviances(self, y: Floats, mean: Floats) -> Floats:
        return np.asarray(2 * (rel_entr(y, mean) + rel_entr(1 - y, 1 - mean)))

    def distribution(self, mean: Floats, weight: Floats, scale: float) -> Distribution:
        return Distribution("binom", (np.maximum(np.round(weight), 1), mean), np.maximum(np.round(weight), 1))
