"""Two parts: whether anything happens, and how much when it does.

The first linear predictor is the log mean μ of a count or an amount, whose chance of zero is f₀. A row is
above zero with the chance q, and then follows that distribution cut off at zero. The second predictor is the
log-odds of q for a hurdle. For inflated zeros it is that of an extra zero, π, and q = (1 − π)(1 − f₀).
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.special import expit

from regreport.core.arrays import Floats, Mask
from regreport.families.base import Outlook
from regreport.families.distributions import Distribution
from regreport.families.exponential import Exponential
from regreport.families.gamma import Gamma
from regreport.families.linear import Linearized
from regreport.families.negbin import NegativeBinomial
from regreport.families.poisson import Poisson

CERTAIN = 35.0  # in log-odds, or in the log of a count's mean


@dataclass(frozen=True)
class WithZeros(Distribution):
    passing: Floats | float = 1.0  # q
    stretch: Floats | float = 1.0  # q / (1 − f₀)

    def log_density(self, y: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.where(y > 0, super().log_density(y) + np.log(self.stretch), np.log1p(-self.passing))

    def quantile(self, share: Floats | float) -> Floats:
        found = super().quantile(np.clip(1 - (1 - share) / self.stretch, 1e-12, 1 - 1e-12))
        return np.where(share > 1 - self.passing, np.maximum(found, self.is_discrete), 0)

    def draw(self, generator: np.random.Generator) -> Floats:
        return self.quantile(generator.uniform(size=np.shape(self.passing)))

    def tails(self, low: Floats, high: Floats) -> tuple[Floats, Floats, Floats]:
        _, within, above = super().tails(low, high)
        within = np.where(high > 0, within * self.stretch, 1 - self.passing)
        above = np.where(high > 0, above * self.stretch, self.passing)
        return np.where(high > 0, np.maximum(1 - within - above, 0), 0), within, above


@dataclass(frozen=True)
class Parts:
    """Of each row. Slopes are parameters × rows: in the two linear predictors, then in any log θ."""

    mean: Floats  # μ
    log_above: Floats  # log(1 − f₀)
    passing: Floats  # q
    failing: Floats  # 1 − q, with its digits
    above_slopes: Floats  # of log(1 − f₀)
    passing_slopes: Floats  # of log q

    @property
    def amount(self) -> Floats:
        """The mean of the values above zero."""
        return np.asarray(self.mean * np.exp(-self.log_above))

    @property
    def amount_slopes(self) -> Floats:
        """Of its logarithm."""
        return np.asarray(np.eye(len(self.above_slopes), 1) - self.above_slopes)


@dataclass(frozen=True)
class TwoPart(Exponential):
    """`variance`, `unit_deviances` and `distribution` are those of the first part, before it is cut off."""

    links, parts, takes = ("log",), ("", "zero"), ("exposure",)
    statsmodels_errors = ()
    is_count: ClassVar[bool] = True

    zeros: str = "hurdle"

    @cached_property
    def first(self) -> Exponential:
        return Poisson()

    @property
    def dispersion(self) -> float:
        return 1.0

    def _log_zero(self, mean: Floats) -> Floats:
        return -mean

    def _shape_scores(self, y: Floats, mean: Floats) -> list[Floats]:
        return []

    @property
    def is_hurdle(self) -> bool:
        return self.zeros == "hurdle"

    @property
    def title(self) -> str:
        return f"{self.first.title} hurdle" if self.is_hurdle else f"zero-inflated {self.first.title}"

    @property
    def width(self) -> int:
        return 2

    def refusal(self, y: Floats) -> tuple[Mask, str]:
        if self.is_count:
            return (y < 0) | (y % 1 > 0), "with --zeros is a whole count (--family gamma takes amounts)"
        return super().refusal(y)

    def variance(self, mean: Floats) -> Floats:
        return self.dispersion * self.first.variance(mean)

    def unit_deviances(self, y: Floats, mean: Floats) -> Floats:
        return self.first.unit_deviances(y, mean) / self.dispersion

    def distribution(self, mean: Floats, weight: Floats, scale: float) -> Distribution:
        return self.first.distribution(mean, np.ones(len(mean)), self.dispersion)

    def predictor(self, x: Floats, coefficients: Floats, offset: Floats | None = None) -> Floats:
        """An offset belongs to the first part."""
        return x @ coefficients if offset is None else x @ coefficients + np.outer(offset, [1, 0])

    def split(self, predictor: Floats) -> Parts:
        mean = self.link.mean(np.maximum(predictor[:, 0], -CERTAIN) if self.is_count else predictor[:, 0])
        log_zero, log_odds = self._log_zero(mean), np.clip(predictor[:, 1], -CERTAIN, CERTAIN)
        zero, above, chance, other = np.exp(log_zero), -np.expm1(log_zero), expit(log_odds), expit(-log_odds)
        zero_slopes = [-mean * mean / self.variance(mean), 0 * mean, *self._shape_scores(0 * mean, mean)]
        above_slopes, own = -zero / above * zero_slopes, np.eye(len(zero_slopes), 1, -1)
        if self.is_hurdle:
            return Parts(mean, np.log(above), chance, other, above_slopes, own * other)
        return Parts(
            mean,
            np.log(above),
            other * above,
            chance + other * zero,
            above_slopes,
            above_slopes - own * chance,
        )

    def mean(self, predictor: Floats) -> Floats:
        parts = self.split(predictor)
        return np.asarray(parts.passing * parts.amount)

    def _log_chances(self, y: Floats, parts: Parts, above: Floats) -> Floats:
        """`above` is that of the first part, for the rows above zero."""
        found = above + np.log(parts.passing) - parts.log_above
        return np.where(y > 0, found, np.log(parts.failing))

    def log_densities(self, y: Floats, predictor: Floats, weight: Floats, scale: float) -> Floats:
        parts, filled = self.split(predictor), np.where(y > 0, y, 1)
        own = self.first.log_densities(filled, np.log(parts.mean)[:, None], np.ones(len(y)), self.dispersion)
        return weight * self._log_chances(y, parts, own)

    def deviances(self, y: Floats, predictor: Floats) -> Floats:
        """Against a fit that is sure of each zero, and has μ = y for the other rows."""
        parts, filled = self.split(predictor), np.where(y > 0, y, 1.0)
        own = np.log(-np.expm1(self._log_zero(filled))) - self.unit_deviances(filled, parts.mean) / 2
        return -2 * self._log_chances(y, parts, own)

    def scores(self, y: Floats, predictor: Floats) -> Floats:
        """Parameters × rows, at weight 1."""
        parts = self.split(predictor)
        mean = parts.mean
        own = [(y - mean) * mean / self.variance(mean), 0 * mean, *self._shape_scores(y, mean)]
        above = parts.passing_slopes + own - parts.above_slopes
        return np.where(y > 0, above, -parts.passing / parts.failing * parts.passing_slopes)

    def amount_variances(self, parts: Parts) -> Floats:
        """Of the values above zero."""
        mean, amount = parts.mean, parts.amount
        variances = amount * (self.variance(mean) / mean + (mean - amount))
        return np.asarray(np.maximum(variances, 1e-14 * amount**2))

    def linearize(self, y: Floats, weight: Floats, predictor: Floats) -> Linearized:
        """Passing zero and the amount beyond it have uncorrelated scores. They are turned so that the first
        residual is Pearson's, of the response itself."""
        parts = self.split(predictor)
        spread = np.sqrt(parts.passing * self.amount_variances(parts))
        doubt = np.sqrt(parts.passing * parts.failing)
        mixing = [
            np.eye(2, 1) * spread * parts.mean / self.variance(parts.mean),
            parts.passing_slopes[:2] * parts.passing / doubt,
        ]
        misses = [
            (y > 0) * (y - parts.amount) / spread,
            np.where(y > 0, parts.failing, -parts.passing) / doubt,
        ]
        other = parts.amount * doubt
        turn = np.array([[spread, other], [-other, spread]]) * np.sqrt(weight) / np.hypot(spread, other)
        return Linearized(
            np.einsum("ijn,jkn->ikn", turn, mixing), np.einsum("ijn,jn->in", turn, misses).ravel()
        )

    def pearson(self, y: Floats, weight: Floats, predictor: Floats) -> float:
        return float(np.sum(self.linearize(y, weight, predictor).residual[: len(y)] ** 2))

    def gradients(self, slopes: Floats, x: Floats) -> Floats:
        """From slopes as `Parts` holds them to rows × the flattened coefficients and any log θ."""
        return np.hstack([slopes[0][:, None] * x, slopes[1][:, None] * x, slopes[2:].T])

    def mean_gradient(self, predictor: Floats, x: Floats, weight: Floats) -> Floats:
        parts = self.split(predictor)
        slopes = (parts.passing_slopes + parts.amount_slopes) * weight * parts.passing * parts.amount
        return np.append(slopes[:2] @ x, slopes[2:].sum(axis=1))[None]

    def predictive(self, predictor: Floats, weight: Floats, scale: float) -> Distribution:
        parts = self.split(predictor)
        own = self.distribution(parts.mean, weight, scale)
        return WithZeros(
            own.name, own.parameters, 1.0, parts.passing, parts.passing * np.exp(-parts.log_above)
        )

    def residuals(self, y: Floats, predictor: Floats, weight: Floats, scale: float, seed: int) -> Floats:
        return self.predictive(predictor, weight, scale).quantile_residuals(y, y, seed)

    def prediction_range(self, outlook: Outlook) -> tuple[Floats, Floats]:
        law = self.predictive(outlook.predictor, outlook.weight, 1.0)
        return law.quantile(outlook.tail), law.quantile(1 - outlook.tail)


@dataclass(frozen=True)
class TwoPartPoisson(TwoPart):
    name, looser = "poisson", ("negbin",)


@dataclass(frozen=True)
class TwoPartNegativeBinomial(TwoPart):
    name = "negbin"

    shape: tuple[float, ...] = (1.0,)

    @cached_property
    def first(self) -> NegativeBinomial:
        return NegativeBinomial(shape=self.shape)

    @property
    def theta(self) -> float:
        return self.shape[0]

    def _log_zero(self, mean: Floats) -> Floats:
        return np.asarray(-self.theta * np.log1p(mean / self.theta))

    def _shape_scores(self, y: Floats, mean: Floats) -> list[Floats]:
        return [self.first.shape_scores(y, mean)]


@dataclass(frozen=True)
class GammaHurdle(TwoPart):
    name, is_count = "gamma", False

    shape: tuple[float, ...] = (1.0,)  # the amounts' dispersion

    @cached_property
    def first(self) -> Gamma:
        return Gamma()

    @property
    def dispersion(self) -> float:
        return self.shape[0]

    def _log_zero(self, mean: Floats) -> Floats:
        return np.full(len(mean), -np.inf)


TWO_PARTS = {family.name: family for family in (TwoPartPoisson, TwoPartNegativeBinomial, GammaHurdle)}
