"""A measurement with normal errors: least squares."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from regreport.core.arrays import Floats, Mask
from regreport.families.base import Family, Outlook
from regreport.families.distributions import Distribution
from regreport.families.exponential import Exponential
from regreport.families.linear import Linearized


@dataclass(frozen=True)
class Gaussian(Family):
    name, kind, least_squares, has_scale = "gaussian", "measurement", True, True
    takes = (
        "variance",
        "robust",
        "ar1",
        "solver qr",
        "penalty bayes",
        "penalty",
        "solver gd",
        "loss mse",
        "absorb",
    )
    canonical_link = "identity"
    statsmodels_errors = (*Family.statsmodels_errors, "HC1", "HC2", "HC3")
    titles = ("linear",)
    method = "least squares"

    def mean(self, predictor: Floats) -> Floats:
        return predictor[:, 0]

    def deviances(self, y: Floats, predictor: Floats) -> Floats:
        return (y - predictor[:, 0]) ** 2

    def linearize(self, y: Floats, weight: Floats, predictor: Floats) -> Linearized:
        root_weight = np.sqrt(weight)
        return Linearized(root_weight[None, None], root_weight * (y - predictor[:, 0]))

    def mean_gradient(self, predictor: Floats, x: Floats, weight: Floats) -> Floats:
        return (weight @ x)[None]

    def prediction_range(self, outlook: Outlook) -> tuple[Floats, Floats]:
        margin = -stdtrit(outlook.degrees, outlook.tail) * np.hypot(outlook.spread, outlook.error)
        return outlook.predictor[:, 0] - margin, outlook.predictor[:, 0] + margin

    def by_statsmodels(
        self, y: Floats, x: Floats, weight: Floats, offset: Floats | None, **settings: Any
    ) -> Any:
        from statsmodels.regression.linear_model import OLS

        # Its robust errors for WLS are those of OLS on weighted rows; this way needs no special case.
        root_weight = np.sqrt(weight)
        return OLS(y * root_weight, x * root_weight[:, None], hasconst=False).fit(**settings)


@dataclass(frozen=True)
class LinkedGaussian(Exponential):
    """Normal errors about a mean that is no straight function of the terms."""

    name, in_statsmodels, links, has_scale = "gaussian", "Gaussian", ("log", "inverse"), True
    limits = (-np.inf, np.inf)
    titles = ("normal",)

    def refusal(self, y: Floats) -> tuple[Mask, str]:
        return np.zeros(len(y), bool), ""

    def start(self, y: Floats) -> Floats:
        return super().start(np.abs(y))

    def variance(self, mean: Floats) -> Floats:
        return np.ones_like(mean)

    def unit_deviances(self, y: Floats, mean: Floats) -> Floats:
        return (y - mean) ** 2

    def distribution(self, mean: Floats, weight: Floats, scale: float) -> Distribution:
        return Distribution("norm", (mean, np.sqrt(scale / weight)))


FAMILY = Gaussian
