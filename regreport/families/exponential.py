"""What the families with one mean, a link and a variance function share."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import ndtr, ndtri

from regreport.core.arrays import Floats, Mask
from regreport.families.base import Family, Outlook
from regreport.families.distributions import Distribution
from regreport.families.linear import Linearized

LEAST_VARIANCE = 1e-220  # leaves room to square a row that is divided by its root
MOST_DOUBT = 3.0  # of a mean, beside the noise: past it, tails are too thin to compute
AT_EDGE = 1e-6  # of the mean response
AT_LIMIT = 1e-3  # of the width of a range


@dataclass(frozen=True)
class Exponential(Family):
    """A subclass gives its variance, its deviance and a distribution for each row."""

    kind = "measurement"
    takes: ClassVar[tuple[str, ...]] = ("solver irls", "penalty", "exposure")
    limits: ClassVar[tuple[float, float]] = (0.0, np.inf)
    in_statsmodels: ClassVar[str]

    @abstractmethod
    def variance(self, mean: Floats) -> Floats:
        """At weight and dispersion 1."""

    @abstractmethod
    def unit_deviances(self, y: Floats, mean: Floats) -> Floats: ...

    @abstractmethod
    def distribution(self, mean: Floats, weight: Floats, scale: float) -> Distribution:
        """Of each row's response, at the dispersion `scale`."""

    @property
    def tuning_loss(self) -> tuple[str, str]:
        return "half_deviance", "half deviance"

    def refusal(self, y: Floats) -> tuple[Mask, str]:
        """The rows that it cannot hold, and why."""
        return y < 0, "cannot be negative"

    def mean(self, predictor: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return self.link.mean(predictor[:, 0])

    def deviances(self, y: Floats, predictor: Floats) -> Floats:
        mean = self.mean(predictor)
        with np.errstate(all="ignore"):
            return np.where(
                (mean < self.limits[0]) | (mean > self.limits[1]), np.inf, self.unit_deviances(y, mean)
            )

    def linearize(self, y: Floats, weight: Floats, predictor: Floats) -> Linearized:
        mean = self.mean(predictor)
        precision = np.sqrt(weight / np.maximum(self.variance(mean), LEAST_VARIANCE))
        return Linearized(
            (precision * self.link.slope(predictor[:, 0], mean))[None, None], precision * (y - mean)
        )

    def mean_gradient(self, predictor: Floats, x: Floats, weight: Floats) -> Floats:
        return ((weight * self.link.slope(predictor[:, 0], self.mean(predictor))) @ x)[None]

    def predictive(self, predictor: Floats, weight: Floats, scale: float) -> Distribution:
        return self.distribution(self.mean(predictor), weight, scale)

    def log_densities(self, y: Floats, predictor: Floats, weight: Floats, scale: float) -> Floats:
        return self.predictive(predictor, weight, scale).log_density(y)

    def prediction_range(self, outlook: Outlook) -> tuple[Floats, Floats]:
        """The mean's own error moves each end out by as much as it would for normal errors."""
        mean, dispersion = self.mean(outlook.predictor), outlook.scale**2
        doubt = (outlook.error * self.link.slope(outlook.predictor[:, 0], mean)) ** 2
        noise = np.maximum(dispersion * self.variance(mean) / outlook.weight, LEAST_VARIANCE)
        tail = ndtr(ndtri(outlook.tail) * np.sqrt(1 + np.minimum(doubt / noise, MOST_DOUBT)))
        law, (least, most) = self.distribution(mean, outlook.weight, dispersion), self.limits
        low, high = law.quantile(tail), law.quantile(1 - tail)
        if self.refusal(np.array([least]))[0][0]:
            return low, high
        # A continuous law only nears a limit at which many rows may lie.
        near = AT_LIMIT * (high - low)
        return np.where(low - least < near, least, low), np.where(most - high < near, most, high)

    def residuals(self, y: Floats, predictor: Floats, weight: Floats, scale: float, seed: int) -> Floats:
        law, mean = self.predictive(predictor, weight, scale**2), self.mean(predictor)
        # A quasi-family's stand-in distribution gives no chance to a value at its limit; Pearson's serve.
        if not law.is_discrete and np.isin(y, self.limits).any():
            return np.asarray((y - mean) * np.sqrt(weight / self.variance(mean)) / scale)
        return super().residuals(y, predictor, weight, scale, seed)

    def start(self, y: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return self.link.predictor((y + y.mean()) / 2)[:, None]

    def sides(self, y: Floats) -> tuple[Mask, Mask]:
        inside = np.ones(len(y), bool)
        if self.link_name in ("identity", "inverse"):
            return inside, inside
        return y > self.limits[0], inside if self.link_name == "log" else y < self.limits[1]

    def at_edge(self, y: Floats, predictor: Floats) -> Mask:
        is_met = np.abs(y - self.mean(predictor)) < AT_EDGE * np.abs(y).mean()
        low, high = self.sides(y)
        return np.asarray(is_met & (low & (y == self.limits[0]) | high & (y == self.limits[1])))

    def effect_unit(self, y: Floats) -> float:
        return float(np.nan_to_num(self.start(y).std(), nan=1.0))

    def information(self, y: Floats, columns: int) -> float:
        """Rows at a limit, such as zero counts, inform only as far as there are others."""
        return float(
            min(len(y) - columns, 2 * int(np.sum(y > self.limits[0])), 2 * int(np.sum(y < self.limits[1])))
        )

    def mass(self, y: Floats) -> float:
        return self.information(y, 0)

    @property
    def statsmodels_settings(self) -> dict[str, float]:
        return {}

    def by_statsmodels(
        self, y: Floats, x: Floats, weight: Floats, offset: Floats | None, **settings: Any
    ) -> Any:
        from statsmodels.genmod import families
        from statsmodels.genmod.generalized_linear_model import GLM

        link = getattr(families.links, self.link.in_statsmodels)()
        family = getattr(families, self.in_statsmodels)(link, check_link=False, **self.statsmodels_settings)
        model = GLM(y, x, family, offset, var_weights=weight)
        return model.fit(tol=1e-11, tol_criterion="params", scale="X2" if self.has_scale else 1.0, **settings)
