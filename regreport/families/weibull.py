"""Times whose hazard is a power of time."""

from dataclasses import dataclass

import numpy as np

from regreport.core.arrays import Floats
from regreport.families.bounded import Curve
from regreport.families.distributions import Distribution
from regreport.families.events.accelerated import Accelerated
from regreport.families.links import LARGEST_LOG


@dataclass(frozen=True)
class Weibull(Accelerated):
    name, looser = "weibull", ("lognormal", "cox")
    is_proportional = True
    titles = ("Weibull",)

    def curve(self, z: Floats, side: Floats) -> Curve:
        hazard, exact = np.exp(np.minimum(z, LARGEST_LOG)), side == 0
        return exact * z - hazard, exact - hazard, -hazard

    def standard_quantile(self, beyond: Floats) -> Floats:
        return np.asarray(np.log(-np.log(beyond)))

    def predictive(self, predictor: Floats, weight: Floats, scale: float) -> Distribution:
        return Distribution(
            "weibull_min", (1 / self.sigma, 0, np.exp(np.minimum(predictor[:, 0], LARGEST_LOG)))
        )


FAMILY = Weibull
