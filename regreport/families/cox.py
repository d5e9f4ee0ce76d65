"""Proportional hazards, with a baseline of any shape.

The linear predictor is the logarithm of a row's cumulative hazard by the horizon. So the intercept and the
columns of the strata stand for the baselines there, and are estimated with the rest. With a later period it
is log(e^a + e^(a + b)), where b comes from the columns of that period and a from the others.
"""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from scipy.special import expit, xlogy

from regreport.core.arrays import Floats
from regreport.core.errors import FormulaError, OptionError
from regreport.design.matrix import Design
from regreport.families.base import Family
from regreport.families.distributions import Distribution
from regreport.families.events.base import TimeToEvent
from regreport.families.events.reading import time_text
from regreport.families.linear import Linearized
from regreport.families.links import LINKS, Link

_hazard = LINKS["log"].mean
SURVIVAL = Link(
    lambda eta: np.exp(-_hazard(eta)),
    lambda eta, mean: -_hazard(eta) * mean,
    lambda mean: np.log(-np.log(mean)),
    "the logarithm of the hazard",
    r"\log h",
    "",
    "Hazard ratio",
)


@dataclass(frozen=True)
class Cox(TimeToEvent):
    name, has_baseline, statsmodels_errors, statsmodels_weighs = "cox", True, ("classical",), False
    titles = ("Cox",)
    method = "maximum partial likelihood (Efron's ties)"

    late: tuple[int, ...] = ()  # the columns that count only after `change`
    change: float | None = None

    def suited(self, design: Design, y: Floats) -> Self:
        if not design.formula.intercept:
            raise FormulaError(
                "A Cox model's baseline is its intercept, so the formula cannot leave that out."
            )
        if self.horizon > self.followed:
            raise OptionError(
                f"--horizon {time_text(self.horizon)} is past the longest time, {time_text(self.followed)}, "
                "and a Cox model says nothing beyond that. Choose an earlier one, or --family weibull."
            )
        return replace(self, late=tuple(np.flatnonzero(design.late).tolist()), change=design.change)

    @property
    def link(self) -> Link:
        return SURVIVAL

    @property
    def on_link_scale(self) -> Family | None:
        return _LogHazard(**{f.name: getattr(self, f.name) for f in fields(self)}) if self.late else None

    def predictor(self, x: Floats, coefficients: Floats, offset: Floats | None = None) -> Floats:
        """With a later period, a second column holds its share of the cumulative hazard."""
        whole = super().predictor(x, coefficients, offset)
        if not self.late:
            return whole
        later = x[:, list(self.late)] @ coefficients[list(self.late)]
        return np.hstack([whole + np.logaddexp(0, -later), expit(later)])

    def predictor_slopes(self, predictor: Floats, x: Floats) -> Floats:
        return (
            np.where(np.isin(np.arange(x.shape[1]), self.late), x * predictor[:, 1:], x) if self.late else x
        )

    def mean(self, predictor: Floats) -> Floats:
        return SURVIVAL.mean(predictor[:, 0])

    def mean_slopes(self, predictor: Floats, x: Floats) -> Floats:
        return (
            self.predictor_slopes(predictor, x)
            * SURVIVAL.slope(predictor[:, 0], self.mean(predictor))[:, None]
        )

    def mean_gradient(self, predictor: Floats, x: Floats, weight: Floats) -> Floats:
        slopes = weight * SURVIVAL.slope(predictor[:, 0], self.mean(predictor))
        return (slopes @ self.predictor_slopes(predictor, x))[None]

    def deviances(self, y: Floats, predictor: Floats) -> Floats:
        raise NotImplementedError("A row has a likelihood only on the baseline's clock; see `Clocked`.")

    def linearize(self, y: Floats, weight: Floats, predictor: Floats) -> Linearized:
        raise NotImplementedError("A row has a likelihood only on the baseline's clock; see `Clocked`.")


class _LogHazard(Cox):
    def mean(self, predictor: Floats) -> Floats:
        return predictor[:, 0]

    def mean_gradient(self, predictor: Floats, x: Floats, weight: Floats) -> Floats:
        return (weight @ self.predictor_slopes(predictor, x))[None]


class Clocked(Cox):
    """Times on a clock that runs as the fitted baseline hazard does, and shows 1 at the horizon.

    There every row's hazard is constant, and its expected events are e^η |y|. So leverage, residuals and the
    search for a missed term are those of Poisson regression, with the baseline held fixed.
    """

    def deviances(self, y: Floats, predictor: Floats) -> Floats:
        expected, event = self.expected_events(y, predictor), 1.0 * (y > 0)
        return np.asarray(2 * (expected - event - xlogy(event, expected)))

    def linearize(self, y: Floats, weight: Floats, predictor: Floats) -> Linearized:
        expected, root_weight = self.expected_events(y, predictor), np.sqrt(weight)
        root = np.sqrt(expected)
        return Linearized(
            (root_weight * root)[None, None], root_weight * ((y > 0) - expected) / np.where(root > 0, root, 1)
        )

    def expected_events(self, y: Floats, predictor: Floats) -> Floats:
        return np.asarray(np.abs(y) * _hazard(predictor[:, 0]))

    def predictive(self, predictor: Floats, weight: Floats, scale: float) -> Distribution:
        return Distribution("expon", (0, _hazard(-predictor[:, 0])))


FAMILY = Cox
