"""The repairs that compete, and what each must gain in log-likelihood to be believed."""

from dataclasses import dataclass, field
from typing import ClassVar, TypeVar

from scipy.special import chdtri

# In log-likelihood per row. The least fault that fails a check is worth about 0.02.
BULK_PER_REPAIR, BULK_PER_COLUMN = 0.005, 0.003


def price(df: float, alpha: float, tried: int = 1) -> float:
    """Half the χ² value that chance passes with probability alpha in `tried` attempts (Bonferroni)."""
    return float(chdtri(df, alpha / max(tried, 1))) / 2


@dataclass(frozen=True)
class Repair:
    check: ClassVar[str]
    cost: float = field(default=0.0, kw_only=True, compare=False)
    columns: int = field(default=1, kw_only=True, compare=False)

    def bulk(self, rows: float) -> float:
        """What it must gain besides, to be worth a reader's attention: a little on every row."""
        return rows * (BULK_PER_REPAIR + BULK_PER_COLUMN * (self.columns - 1))

    @property
    def slot(self) -> tuple[object, ...]:
        """A model holds one repair per slot, so a better one replaces it."""
        return (type(self).__name__,)


@dataclass(frozen=True)
class MeanRepair(Repair):
    check = "linearity"


@dataclass(frozen=True)
class Curve(MeanRepair):
    variable: str
    # "log", "inverse", "sqrt", "exp", "step", "poly", "cr", or "knots" for a spline that reaches into a tail
    shape: str
    size: int = 1  # the degree, or the spline's columns
    at: float = 0.0  # the exponential's rate, or the place of the step

    @property
    def slot(self) -> tuple[object, ...]:
        return ("Curve", self.variable)


@dataclass(frozen=True)
class Interaction(MeanRepair):
    first: str
    second: str

    @property
    def slot(self) -> tuple[object, ...]:
        return ("Interaction", self.first, self.second)


@dataclass(frozen=True)
class Constant(MeanRepair):
    """An intercept, for a model that has none."""


@dataclass(frozen=True)
class Bend(MeanRepair):
    """A curve in the model's own predictions. It names the fault, but no formula can express it."""

    size: int = 0  # of a spline; 0 for a cubic


@dataclass(frozen=True)
class Transform(Repair):
    """(y + shift)^power, or its logarithm at power 0. It is aimed at linearity too."""

    check = "constant_variance"
    power: float
    shift: float = 0.0


@dataclass(frozen=True)
class Spread(Repair):
    check = "constant_variance"
    driver: str | None  # None for the fitted value


@dataclass(frozen=True)
class Serial(Repair):
    check = "independence"


@dataclass(frozen=True)
class Outliers(Repair):
    check = "outliers"
    places: tuple[int, ...]  # in the workspace
    isolated: bool = False  # told from the rest by their predictors alone

    def bulk(self, rows: float) -> float:
        """A few rows can matter however many there are; many are better called a heavy tail."""
        return 0.0 if self.isolated else min(super().bulk(rows), (len(self.places) - 1) / 2)

    @property
    def slot(self) -> tuple[object, ...]:
        return ("Outliers", self.isolated)


@dataclass(frozen=True)
class Shape(Repair):
    check = "normality"

    @property
    def slot(self) -> tuple[object, ...]:
        return ("Shape",)


@dataclass(frozen=True)
class Tails(Shape):
    """Student-t errors."""


@dataclass(frozen=True)
class Skew(Shape):
    """Shifted lognormal errors. Like `Bend` it names a fault and has no refit."""


R = TypeVar("R", bound=Repair)


@dataclass(frozen=True)
class State:
    """A set of repairs, in the order that they were made."""

    repairs: tuple[Repair, ...] = ()

    @property
    def key(self) -> frozenset[Repair]:
        """The same for any order of the repairs, since the order does not change the fit."""
        return frozenset(self.repairs)

    def plus(self, repair: Repair) -> "State":
        return State((*(r for r in self.repairs if r.slot != repair.slot), repair))

    def minus(self, *repairs: Repair) -> "State":
        return State(tuple(r for r in self.repairs if r not in repairs))

    def all(self, kind: type[R]) -> list[R]:
        return [repair for repair in self.repairs if isinstance(repair, kind)]

    def one(self, kind: type[R]) -> R | None:
        return next(iter(self.all(kind)), None)

    def cost(self, rows: float) -> float:
        return sum(repair.cost + repair.bulk(rows) for repair in self.repairs)

    @property
    def set_aside(self) -> list[int]:
        return sorted({place for repair in self.all(Outliers) for place in repair.places})
