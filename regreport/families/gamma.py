"""Positive amounts whose spread is in proportion to their mean."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from regreport.core.arrays import Floats, Mask
from regreport.families.distributions import Distribution
from regreport.families.exponential import Exponential
from regreport.families.links import AMOUNT_LINKS


@dataclass(frozen=True)
class Gamma(Exponential):
    name, in_statsmodels, links, has_scale = "gamma", "Gamma", AMOUNT_LINKS, True
    titles = ("gamma",)

    def refusal(self, y: Floats) -> tuple[Mask, str]:
        return y <= 0, "cannot be zero or negative (--family quasipoisson takes zeros)"

    def variance(self, mean: Floats) -> Floats:
        return mean * mean

    def unit_deviances(self, y: Floats, mean: Floats) -> Floats:
        return np.asarray(2 * (y / mean - 1 - np.log(y / mean)))

    def distribution(self, mean: Floats, weight: Floats, scale: float) -> Distribution:
        return Distribution("gamma", (weight / scale, 0, mean * scale / weight))


FAMILY = Gamma
