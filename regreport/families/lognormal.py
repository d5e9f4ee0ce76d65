"""Times whose logarithm is normal, so that the hazard rises and then falls."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from regreport.core.arrays import Floats
from regreport.families.bounded import Curve, normal_curve
from regreport.families.distributions import Distribution
from regreport.families.events.accelerated import Accelerated
from regreport.families.links import LARGEST_LOG


@dataclass(frozen=True)
class Lognormal(Accelerated):
    name, looser = "lognormal", ("weibull", "cox")
    titles = ("lognormal",)

    def curve(self, z: Floats, side: Floats) -> Curve:
        return normal_curve(z, side)

    def standard_quantile(self, beyond: Floats) -> Floats:
        return np.asarray(-ndtri(beyond))

    def predictive(self, predictor: Floats, weight: Floats, scale: float) -> Distribution:
        return Distribution("lognorm", (self.sigma, 0, np.exp(np.minimum(predictor[:, 0], LARGEST_LOG))))


FAMILY = Lognormal
