"""A location and a scale σ, for a response of which some rows give only a bound."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import log_ndtr

from regreport.core.arrays import Floats, Mask
from regreport.core.errors import DataError
from regreport.families.base import Family
from regreport.families.linear import Linearized

LEAST_INFORMATION = 1e-200
VANISHED = 1e-9  # σ, beside the largest value

Curve = tuple[Floats, Floats, Floats]  # a log-likelihood, and its first two derivatives in z


def normal_curve(z: Floats, side: Floats) -> Curve:
    density, tail = -(z * z + np.log(2 * np.pi)) / 2, log_ndtr(-side * z)
    hazard, exact = np.exp(density - tail), side == 0
    return (
        np.where(exact, density, tail),
        np.where(exact, -z, -side * hazard),
        np.where(exact, -1.0, -hazard * (hazard - side * z)),
    )


@dataclass(frozen=True)
class LocationScale(Family):
    """On its working scale a value is η + σz. `shape` holds σ."""

    is_joint, statsmodels_errors = True, ()
    lacks: ClassVar[tuple[str, ...]] = ("bootstrap", "select", "folds loo", "cov CR2")

    shape: tuple[float, ...] = (1.0,)

    @abstractmethod
    def curve(self, z: Floats, side: Floats) -> Curve:
        """Of the standard distribution, at z or beyond it."""

    @abstractmethod
    def working(self, y: Floats) -> tuple[Floats, Floats]:
        """Each value on the working scale, and on which side of it the truth lies: −1, 0 or 1."""

    def log_jacobian(self, y: Floats) -> Floats | float:
        """From a density on the working scale to one of the response."""
        return 0.0

    @property
    def sigma(self) -> float:
        return self.shape[0]

    def standardized(self, y: Floats, predictor: Floats) -> tuple[Floats, Floats]:
        values, side = self.working(y)
        return (values - predictor[:, 0]) / self.sigma, side

    def log_densities(self, y: Floats, predictor: Floats, weight: Floats, scale: float) -> Floats:
        z, side = self.standardized(y, predictor)
        return np.asarray(
            weight * (self.curve(z, side)[0] + (side == 0) * (self.log_jacobian(y) - np.log(self.sigma)))
        )

    def deviances(self, y: Floats, predictor: Floats) -> Floats:
        z, side = self.standardized(y, predictor)
        mode = self.curve(np.zeros(1), np.zeros(1))[0]
        return np.asarray(2 * ((side == 0) * mode - self.curve(z, side)[0]))

    def linearize(self, y: Floats, weight: Floats, predictor: Floats) -> Linearized:
        """With σ held fixed, and the observed information."""
        _, slope, bend = self.curve(*self.standardized(y, predictor))
        root, root_weight = np.sqrt(np.maximum(-bend, LEAST_INFORMATION)), np.sqrt(weight)
        return Linearized((root_weight * root / self.sigma)[None, None], -root_weight * slope / root)

    def joint(self, y: Floats, x: Floats, weight: Floats, predictor: Floats) -> tuple[Floats, Floats]:
        if self.sigma < VANISHED * np.abs(predictor).max(initial=0):
            raise DataError(
                "The terms fit every value that is not censored exactly, so the spread cannot be estimated. "
                "Use fewer terms."
            )
        _, slope, bend = self.curve(*self.standardized(y, predictor))
        score, crossed, own = (weight * part for part in self.sigma_parts(y, predictor))
        scores, shared = np.column_stack([x * (-weight * slope / self.sigma)[:, None], score]), crossed @ x
        slopes = (x.T * (-weight * bend / self.sigma**2)) @ x
        return scores, np.block([[slopes, shared[:, None]], [shared, own.sum()]])

    def sigma_parts(self, y: Floats, predictor: Floats) -> tuple[Floats, Floats, Floats]:
        """Each row's score in σ, and its information in σ with η and in σ alone."""
        z, side = self.standardized(y, predictor)
        (_, slope, bend), exact = self.curve(z, side), side == 0
        return (
            -(slope * z + exact) / self.sigma,
            -(bend * z + slope) / self.sigma**2,
            -((bend * z + 2 * slope) * z + exact) / self.sigma**2,
        )

    def start(self, y: Floats) -> Floats:
        return self.working(y)[0][:, None]

    def sides(self, y: Floats) -> tuple[Mask, Mask]:
        side = self.working(y)[1]
        return side >= 0, side <= 0

    def working_dispersion(self, measured: float) -> float:
        return 1.0

    def effect_unit(self, y: Floats) -> float:
        return float(self.working(y)[0].std())

    def information(self, y: Floats, columns: int) -> float:
        return float(min(len(y) - columns, 2 * self.uncensored(y).sum()))

    def mass(self, y: Floats) -> float:
        return self.information(y, 0)
