"""A predictor's values, and the curves that the search may add in it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from regreport.core.arrays import Floats, Ints
from regreport.design.bases import natural_spline
from regreport.design.expressions import Expression, Variable

BINS = 10
MOST_CODES = 7  # whole numbers within this span may stand for categories
MOST_DOSES = 12
SKEWED = 1.0
LEAST_LOG_RANGE = 1.3  # of the largest value over the smallest
TRENDING = 0.9  # the correlation with the order of the rows
SIMPLE_CURVES: Mapping[str, np.ufunc] = {"log": np.log, "inverse": np.reciprocal, "sqrt": np.sqrt}


@dataclass(frozen=True)
class Feature:
    """A predictor as the model sees it: `log(x)` where that is its term, else the column itself."""

    name: str
    expression: Expression
    values: Floats  # level numbers from 0, for a factor
    is_factor: bool
    _curves: dict[tuple[str, int, float], Floats] = field(default_factory=dict, init=False)

    @staticmethod
    def of(values: Floats) -> "Feature":
        """Numbers that are no column, such as the fitted values."""
        return Feature("", Variable(""), values, False)

    def is_same(self, other: "Feature") -> bool:
        alike = self.expression == other.expression and self.is_factor == other.is_factor
        return alike and np.array_equal(self.values, other.values)

    @cached_property
    def distinct(self) -> int:
        return len(np.unique(self.values))

    @property
    def is_grouping(self) -> bool:
        return self.is_factor or self.distinct <= 2

    @property
    def is_replicated(self) -> bool:
        """Whether it takes a few values, each of them several times."""
        return self.distinct <= MOST_DOSES and np.unique(self.values, return_counts=True)[1].min() > 2

    @cached_property
    def standard(self) -> Floats:
        return np.asarray((self.values - self.values.mean()) / (self.values.std() or 1))

    @cached_property
    def bins(self) -> Ints:
        if self.is_grouping:
            return np.unique(self.values, return_inverse=True)[1]
        return np.searchsorted(np.quantile(self.values, np.arange(1, BINS) / BINS), self.values)

    @cached_property
    def spread_shapes(self) -> Floats:
        """Patterns that a spread may follow, one to a row: the values, their ranks, and a bowl."""
        return np.array([self.standard, self.bins, np.abs(self.bins - (BINS - 1) / 2)])

    @cached_property
    def columns(self) -> Floats:
        """Centred, so that products of them are nearly free of the main effects."""
        if not self.is_factor:
            return self.standard[:, None]
        dummies = self.bins[:, None] == np.arange(1, self.distinct)
        return np.asarray(dummies - dummies.mean(axis=0))

    def wide_knots(self, size: int) -> list[float]:
        """Rounded, and halfway between quantiles and even steps, so that a long tail gets some too."""
        values = np.unique(self.values)
        blend = (np.linspace(0, 1, len(values)) + (values - values[0]) / np.ptp(values)) / 2
        places = np.interp(np.linspace(0, 1, size + 1)[1:-1], blend, np.arange(len(values)))
        knots = values[np.unique(np.minimum(places.astype(int), len(values) - 3).clip(1))]
        digits = 2 - int(np.floor(np.log10(np.diff([values[0], *knots, values[-1]]).min())))
        return [round(float(knot), digits) for knot in knots]

    @cached_property
    def is_positive(self) -> bool:
        """Whether it is a plain column that can take a logarithm or a power."""
        return isinstance(self.expression, Variable) and bool(self.values.min() > 0)

    @cached_property
    def skewness(self) -> float:
        return float(np.mean(self.standard**3))

    @property
    def is_skewed(self) -> bool:
        return self.skewness > SKEWED

    @property
    def is_loggable(self) -> bool:
        """Over a narrow range, as of calendar years, a logarithm is all but straight."""
        return self.is_positive and bool(self.values.max() > LEAST_LOG_RANGE * self.values.min())

    def takes(self, shape: str, size: int) -> bool:
        """A root stands in for the logarithm where there are zeros, and levels for a polynomial that would
        only pass through them all."""
        is_plain = isinstance(self.expression, Variable)
        is_coded = is_plain and np.ptp(self.values) < MOST_CODES and not np.any(self.values % 1)
        if shape == "sqrt":
            return bool(is_plain and self.values.min() == 0 and self.is_skewed)
        if shape in ("log", "factor"):
            return self.is_loggable if shape == "log" else bool(is_coded)
        return self.distinct > size + bool(is_coded)

    @property
    def follows_rows(self) -> bool:
        return bool(abs(np.corrcoef(self.values, np.arange(len(self.values)))[0, 1]) > TRENDING)

    @property
    def is_clock(self) -> bool:
        """Whether it moves by about the same step from each row to the next."""
        steps = np.diff(self.values)
        return bool((usual := np.median(steps)) and np.mean(np.abs(steps / usual - 1) < 0.15) > 0.75)

    @cached_property
    def origin(self) -> float:
        """A round value near the mean, from which an exponential cannot overflow."""
        return round(float(self.values.mean()), -int(np.floor(np.log10(self.values.std()))))

    def curve(self, shape: str, size: int, at: float = 0.0) -> Floats:
        if (key := (shape, size, at)) not in self._curves:
            self._curves[key] = np.asfortranarray(self._curve(*key))
        return self._curves[key]

    def _curve(self, shape: str, size: int, at: float) -> Floats:
        if shape in SIMPLE_CURVES:
            return np.asarray(SIMPLE_CURVES[shape](self.values))[:, None]
        if shape == "factor":
            return np.asarray(self.values[:, None] == np.unique(self.values)[1:], float)
        if shape == "exp":
            return np.exp(at * (self.values - self.origin))[:, None]
        if shape == "step":
            return (self.values > at).astype(float)[:, None]
        if shape == "knots":
            return natural_spline(self.values, size, self.wide_knots(size))(self.values)
        if shape == "poly":
            return np.cumprod(np.tile(self.standard[:, None], size), axis=1, dtype=np.float64)
        return natural_spline(self.standard, size)(self.standard)
