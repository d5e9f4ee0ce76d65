"""Accelerated failure time: log t = η + σz, so that a term stretches every time by the same factor."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats
from regreport.core.errors import DataError, FormulaError
from regreport.data.frequencies import row_numbers
from regreport.design.expressions import name_of
from regreport.design.matrix import Design
from regreport.families.bounded import LocationScale
from regreport.families.events.base import AT_ONCE, TimeToEvent, follow_of
from regreport.families.links import Link


@dataclass(frozen=True)
class Accelerated(TimeToEvent, LocationScale):
    """A subclass gives the distribution of z."""

    shape: tuple[float, ...] = (1.0,)

    @abstractmethod
    def standard_quantile(self, beyond: Floats) -> Floats:
        """The z that is passed with this chance."""

    def suited(self, design: Design, y: Floats) -> Self:
        if self.has_starts:
            raise FormulaError(f"A {self.name} model takes no start times. Leave out --family, for Cox's.")
        return replace(self, shape=(float(np.log(np.abs(y)).std()) or 1.0,))

    def encode(self, design: Design, frame: pd.DataFrame) -> Floats:
        y = super().encode(design, frame)
        if (wrong := np.abs(y) <= AT_ONCE).any():
            raise DataError(
                f"In row {row_numbers(frame)[wrong][0]}, {name_of(follow_of(design).stop)} is 0, but a "
                f"{self.name} model needs times above zero. Leave out --family, for Cox's, which does not."
            )
        return y

    @property
    def link(self) -> Link:
        return Link(
            lambda eta: self.mean(eta[:, None]),
            lambda eta, _: self._density(eta[:, None])[1] / self.sigma,
            lambda mean: np.log(self.horizon) - self.sigma * self.standard_quantile(mean),
            "the logarithm of the time",
            r"\log t",
            "",
            "Time ratio",
        )

    def working(self, y: Floats) -> tuple[Floats, Floats]:
        return np.log(np.abs(y)), 1.0 * (y < 0)

    def log_jacobian(self, y: Floats) -> Floats:
        return np.asarray(-np.log(np.abs(y)))

    def mean(self, predictor: Floats) -> Floats:
        z = (np.log(self.horizon) - predictor[:, 0]) / self.sigma
        return np.asarray(np.exp(self.curve(z, np.ones(1))[0]))

    def mean_slopes(self, predictor: Floats, x: Floats) -> Floats:
        z, density = self._density(predictor)
        return np.asarray(np.column_stack([x, z]) * (density / self.sigma)[:, None])

    def expected_events(self, y: Floats, predictor: Floats) -> Floats:
        return -self.curve(self.standardized(y, predictor)[0], np.ones(1))[0]

    def median(self, predictor: Floats) -> Floats:
        return np.asarray(np.exp(predictor[:, 0] + self.sigma * self.standard_quantile(np.array([0.5]))))

    def _density(self, predictor: Floats) -> tuple[Floats, Floats]:
        z = (np.log(self.horizon) - predictor[:, 0]) / self.sigma
        return z, np.exp(self.curve(z, np.zeros(1))[0])
