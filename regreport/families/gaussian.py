"""A measurement with normal errors: least squares."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from regreport.core.arrays import Floats
from regreport.families.base import Family, Words
from regreport.families.linear import Linearized


@dataclass(frozen=True)
class Gaussian(Family):
    name, kind, least_squares, has_scale = "gaussian", "measurement", True, True
    takes = ("variance", "robust", "ar1", "solver qr", "penalty bayes")
    statsmodels_code = "sm.WLS(y, X, weight).fit(method='qr'"
    statsmodels_errors = (*Family.statsmodels_errors, "HC1", "HC2", "HC3")
    words = Words(
        "linear",
        at_zero="predict 0 for {name} where every term is zero. R² is then measured about zero, and cannot "
        "be compared with that of a model with an intercept",
        weights="a row with twice the weight is taken to have half the error variance",
        method="least squares",
        deviance="Residual sum of squares",
        loss="½RSS",
        loss_tex=r"\frac{\mathrm{RSS}}{2n}",
        statistics_note="All are on the scale of {name}.",
    )

    def mean(self, predictor: Floats) -> Floats:
        return predictor[:, 0]

    def deviances(self, y: Floats, predictor: Floats) -> Floats:
        return (y - predictor[:, 0]) ** 2

    def linearize(self, y: Floats, weight: Floats, predictor: Floats) -> Linearized:
        root_weight = np.sqrt(weight)
        return Linearized(root_weight[None, None], root_weight * (y - predictor[:, 0]))

    def mean_gradient(self, predictor: Floats, x: Floats, weight: Floats) -> Floats:
        return (weight @ x)[None]

    def by_statsmodels(self, y: Floats, x: Floats, weight: Floats, **settings: Any) -> Any:
        from statsmodels.regression.linear_model import OLS

        # Its robust errors for WLS are those of OLS on weighted rows; this way needs no special case.
        root_weight = np.sqrt(weight)
        return OLS(y * root_weight, x * root_weight[:, None], hasconst=False).fit(**settings)
