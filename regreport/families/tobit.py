"""A normal measurement that is recorded only between limits."""

from dataclasses import dataclass
from operator import add
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from regreport.core.arrays import Floats
from regreport.core.errors import DataError, FormulaError
from regreport.core.options import Options
from regreport.data.dataset import Dataset
from regreport.design.expressions import Call, name_of
from regreport.design.matrix import Design
from regreport.families.base import Outlook
from regreport.families.bounded import Curve, LocationScale, normal_curve
from regreport.families.distributions import Distribution
from regreport.families.links import Link

REACH, STEPS = 8.0, 2_001  # in σ beyond the limits: the table from which a mean is taken back


def _density(z: Floats) -> Floats:
    return np.asarray(np.exp(-z * z / 2) / np.sqrt(2 * np.pi))


@dataclass(frozen=True)
class Tobit(LocationScale):
    """Its coefficients are of the value before censoring. Its mean is of the value as recorded."""

    name, kind, wrapper = "tobit", "measurement", "censored"
    titles = ("Tobit",)

    lower: float | None = None
    upper: float | None = None

    @classmethod
    def of_response(cls, design: Design, dataset: Dataset, options: Options) -> tuple[str, Self]:
        call = design.formula.response
        assert isinstance(call, Call)
        name, settings = name_of(call.arguments[0]), dict(call.settings)
        if not settings or not all(isinstance(limit, int | float) for limit in settings.values()):
            raise FormulaError(f"{call.text} needs a number for a limit, as in censored({name}, lower=0).")
        if settings.get("lower", -np.inf) >= settings.get("upper", np.inf):
            raise FormulaError(f"In {call.text}, lower must be below upper.")
        limits = {side: float(limit) for side, limit in settings.items()}
        spread = float(design.evaluator.numbers(call, dataset.sample).std())
        found = cls(shape=(spread or 1.0,), lower=limits.get("lower"), upper=limits.get("upper"))
        within = dataset.rows.reduce(
            lambda frame: int(found.uncensored(design.evaluator.numbers(call, frame)).sum()), add
        )
        if within < 2:
            raise DataError(
                f"In {call.text}, {'only one' if within else 'no'} row lies within the limits. Check them: a "
                "value at a limit, or beyond it, counts as censored."
            )
        return name, found

    @property
    def ends(self) -> tuple[float, float]:
        return -np.inf if self.lower is None else self.lower, np.inf if self.upper is None else self.upper

    @property
    def link(self) -> Link:
        return Link(
            self._mean, lambda eta, _: self._slopes(eta)[0], self._predictor, "uncensored {name}", r"\eta", ""
        )

    def curve(self, z: Floats, side: Floats) -> Curve:
        return normal_curve(z, side)

    def working(self, y: Floats) -> tuple[Floats, Floats]:
        return y, 1.0 * (y >= self.ends[1]) - (y <= self.ends[0])

    def bounds(self, y: Floats) -> tuple[Floats, Floats]:
        return np.where(y <= self.ends[0], -np.inf, y), np.where(y >= self.ends[1], np.inf, y)

    def predictive(self, predictor: Floats, weight: Floats, scale: float) -> Distribution:
        return Distribution("norm", (predictor[:, 0], self.sigma))

    def mean(self, predictor: Floats) -> Floats:
        return self._mean(predictor[:, 0])

    def mean_gradient(self, predictor: Floats, x: Floats, weight: Floats) -> Floats:
        """In the coefficients and then σ."""
        within, widening = self._slopes(predictor[:, 0])
        return np.append((weight * within) @ x, weight @ widening)[None]

    def prediction_range(self, outlook: Outlook) -> tuple[Floats, Floats]:
        centre, margin = outlook.predictor[:, 0], -ndtri(outlook.tail) * np.hypot(self.sigma, outlook.error)
        return np.clip(centre - margin, *self.ends), np.clip(centre + margin, *self.ends)

    def _slopes(self, eta: Floats) -> tuple[Floats, Floats]:
        low, high = ((end - eta) / self.sigma for end in self.ends)
        return np.where(low > 0, ndtr(-low) - ndtr(-high), ndtr(high) - ndtr(low)), _density(low) - _density(
            high
        )

    def _mean(self, eta: Floats) -> Floats:
        within, widening = self._slopes(eta)
        piles = (
            end * ndtr(side * (end - eta) / self.sigma)
            for end, side in ((self.lower, 1), (self.upper, -1))
            if end is not None
        )
        return np.asarray(np.clip(sum(piles, eta * within + self.sigma * widening), *self.ends))

    def _predictor(self, mean: Floats) -> Floats:
        seen = np.append(mean, [end for end in self.ends if np.isfinite(end)])
        grid = np.linspace(seen.min() - REACH * self.sigma, seen.max() + REACH * self.sigma, STEPS)
        return np.asarray(np.interp(mean, self._mean(grid), grid))


FAMILY = Tobit
