"""What may be wrong with a model. Each cause is an addition to it, which must pay its way in likelihood."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import ClassVar, TypeVar

import numpy as np
from scipy.special import chdtri

from regreport.core.arrays import Floats
from regreport.design.scales import Step

# In log-likelihood per row. The least fault that fails a check is worth about 0.02.
BULK_PER_CAUSE, BULK_PER_COLUMN = 0.005, 0.003
# A cheap estimate of a gain must reach this share of the cost before the repair is really fitted.
PROMISE = 0.4


def price(df: float, alpha: float, tried: int = 1) -> float:
    """Half the χ² value that chance passes with probability alpha in `tried` attempts (Bonferroni)."""
    return float(chdtri(df, alpha / max(tried, 1))) / 2


@dataclass(frozen=True)
class Cause:
    check: ClassVar[str]
    also_cures: ClassVar[tuple[str, ...]] = ()

    cost: float = field(default=0.0, kw_only=True, compare=False)
    columns: int = field(default=1, kw_only=True, compare=False)

    def bulk(self, rows: float) -> float:
        """What it must gain besides, to be worth a reader's attention: a little on every row."""
        return rows * (BULK_PER_CAUSE + BULK_PER_COLUMN * (self.columns - 1))

    @property
    def slot(self) -> tuple[object, ...]:
        """A model holds one cause per slot, so a better one replaces it."""
        return (self.check, type(self) if isinstance(self, MissedTerm | Transform) else None)


@dataclass(frozen=True)
class MissedTerm(Cause):
    check = "linearity"


@dataclass(frozen=True)
class Curve(MissedTerm):
    variable: str
    # "log", "inverse", "sqrt", "exp", "step", "poly", "factor", "cr", or "knots" for a spline that reaches
    # into a tail
    shape: str
    size: int = 1  # the degree, or the spline's columns
    at: float = 0.0  # the exponential's rate, or the place of the step

    @property
    def slot(self) -> tuple[object, ...]:
        return (self.variable,)


@dataclass(frozen=True)
class Interaction(MissedTerm):
    first: str
    second: str

    @property
    def slot(self) -> tuple[object, ...]:
        return (self.first, self.second)


@dataclass(frozen=True)
class Bend(MissedTerm):
    """A curve in the model's own predictions, which no formula can express."""

    size: int = 0  # of a spline; 0 for a cubic


@dataclass(frozen=True)
class Intercept(MissedTerm):
    pass


@dataclass(frozen=True)
class Transform(Cause):
    """(y + shift)^power, or its logarithm at power 0."""

    check, also_cures = "constant_variance", ("linearity", "normality")

    power: float
    shift: float = 0.0


@dataclass(frozen=True)
class Spread(Cause):
    check = "constant_variance"

    driver: str | None  # None for the fitted value


@dataclass(frozen=True)
class Outliers(Cause):
    check = "outliers"

    places: tuple[int, ...]  # in the workspace
    isolated: bool = False  # told from the rest by their predictors alone

    def bulk(self, rows: float) -> float:
        """A few rows can matter however many there are; many are better called a heavy tail."""
        return 0.0 if self.isolated else min(super().bulk(rows), (len(self.places) - 1) / 2)

    @property
    def slot(self) -> tuple[object, ...]:
        return (self.check, self.isolated)


@dataclass(frozen=True)
class Shape(Cause):
    check = "normality"


@dataclass(frozen=True)
class Tails(Shape):
    """Student-t errors."""


@dataclass(frozen=True)
class Skew(Shape):
    """Shifted lognormal errors."""


@dataclass(frozen=True)
class Serial(Cause):
    """AR(1) errors."""

    check = "independence"


R = TypeVar("R", bound=Cause)


@dataclass(frozen=True)
class State:
    """A set of causes, in the order that they were found."""

    causes: tuple[Cause, ...] = ()

    @property
    def key(self) -> frozenset[Cause]:
        """The same for any order of the causes, since the order does not change the fit."""
        return frozenset(self.causes)

    def plus(self, cause: Cause) -> State:
        return State((*(r for r in self.causes if r.slot != cause.slot), cause))

    def minus(self, *causes: Cause) -> State:
        return State(tuple(r for r in self.causes if r not in causes))

    def all(self, kind: type[R]) -> list[R]:
        return [cause for cause in self.causes if isinstance(cause, kind)]

    def one(self, kind: type[R]) -> R | None:
        return next(iter(self.all(kind)), None)

    def cost(self, rows: float) -> float:
        return sum(cause.cost + cause.bulk(rows) for cause in self.causes)

    @property
    def set_aside(self) -> list[int]:
        return sorted({place for cause in self.all(Outliers) for place in cause.places})


def transformed(y: Floats, transform: Transform | None) -> tuple[Floats, Floats]:
    """The response, rising with y, and the log of its slope."""
    if transform is None:
        return y, np.zeros(1)
    step = Step(transform.power, -1.0 if transform.power < 0 else 1.0)
    return step.forward(y + transform.shift), step.log_derivative(y + transform.shift)


def untransformed(z: Floats, transform: Transform) -> Floats:
    return Step(transform.power, -1.0 if transform.power < 0 else 1.0).inverse(z) - transform.shift
