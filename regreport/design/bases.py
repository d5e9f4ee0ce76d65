"""Transforms that are learned on the training rows and replayed on any others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.linalg import solve_triangular
from scipy.special import expit

from regreport.core.arrays import Floats
from regreport.core.errors import FormulaError
from regreport.core.limits import MAX_BASIS_SIZE, MAX_POLYNOMIAL_DEGREE
from regreport.core.triangle import merge_triangles, triangle
from regreport.design.expressions import Call

BASES = ("poly", "bs", "cr", "ns", "gaussian", "sigmoid")
LEARNED = (*BASES, "scale", "center", "cut")


@dataclass(frozen=True)
class Extent:
    """What a transform needs to know of all the training values."""

    count: int
    low: float
    high: float
    powers: Floats  # R factor of the Legendre polynomials on the sample's range

    def merge(self, other: "Extent") -> "Extent":
        powers = merge_triangles(self.powers, other.powers)
        return Extent(self.count + other.count, min(self.low, other.low), max(self.high, other.high), powers)


@dataclass(frozen=True)
class Affine:
    """(x − centre) / scale."""

    centre: float
    scale: float

    def __call__(self, x: Floats) -> Floats:
        return (x - self.centre) / self.scale


@dataclass(frozen=True)
class Powers:
    """x, x², ..., x^degree."""

    degree: int

    def __call__(self, x: Floats) -> Floats:
        return np.asarray(x[:, None] ** np.arange(1.0, self.degree + 1))


@dataclass(frozen=True)
class Orthogonal:
    """Polynomials that are orthonormal over the training rows and orthogonal to a constant, as in R."""

    centre: float
    scale: float
    mixing: list[list[float]]  # from Legendre polynomials of (x − centre) / scale

    def __call__(self, x: Floats) -> Floats:
        legendre = legvander((x - self.centre) / self.scale, len(self.mixing) - 1)
        return np.asarray((np.transpose(self.mixing) @ legendre.T).T)  # stored by columns, as the design is


@dataclass(frozen=True)
class Local:
    """exp(−(x − μ)² / 2s²) or 1 / (1 + exp(−(x − μ) / s)), for each centre μ."""

    shape: str
    centres: list[float]
    width: float

    def __call__(self, x: Floats) -> Floats:
        distance = (x[:, None] - np.array(self.centres)) / self.width
        return np.asarray(np.exp(-0.5 * distance**2) if self.shape == "gaussian" else expit(distance))


@dataclass(frozen=True)
class BSpline:
    """B-splines less the first, as R's bs(); past the ends the outer pieces go on."""

    knots: list[float]  # with the two ends
    degree: int

    def __call__(self, x: Floats) -> Floats:
        from scipy import interpolate

        padded = np.pad(self.knots, self.degree, mode="edge")
        splines = np.eye(len(padded) - self.degree - 1)[:, 1:]
        return np.asarray(interpolate.BSpline(padded, splines, self.degree)(x))


@dataclass(frozen=True)
class NaturalSpline:
    """Cubic splines that are straight past the ends, centred so as not to repeat the intercept."""

    knots: list[float]
    heights: list[list[float]]  # of each column, at the knots

    @cached_property
    def _spline(self) -> Callable[..., Floats]:
        from scipy.interpolate import CubicSpline

        spline: Callable[..., Floats] = CubicSpline(self.knots, self.heights, bc_type="natural")
        return spline

    def __call__(self, x: Floats) -> Floats:
        spline, inside = self._spline, np.clip(x, self.knots[0], self.knots[-1])
        columns, beyond = spline(inside), np.flatnonzero(x != inside)
        columns[beyond] += (x - inside)[beyond, None] * spline(inside[beyond], 1)
        return np.asarray(columns)


@dataclass(frozen=True)
class Cuts:
    """The number, from 0, of the interval (a, b] that holds x; infinite outside them all."""

    breaks: list[float]

    def __call__(self, x: Floats) -> Floats:
        inside = (self.breaks[0] < x) & (x <= self.breaks[-1])
        return np.where(inside, np.searchsorted(self.breaks, x) - 1.0, np.inf)

    def name(self, place: float) -> str:
        digits = next(
            d for d in range(3, 18) if len({f"{end:.{d}g}" for end in self.breaks}) == len(self.breaks)
        )
        return "({},{}]".format(
            *(f"{float(f'{end:.{digits}g}'):.15g}" for end in self.breaks[int(place) : int(place) + 2])
        )


Basis = Cuts | Affine | Powers | Orthogonal | Local | BSpline | NaturalSpline


def unit_range(sample: Floats) -> Affine:
    low, high = float(sample.min()), float(sample.max())
    return Affine((low + high) / 2, (high - low) / 2 or 1.0)


def extent_of(call: Call, x: Floats, unit: Affine, counts: Floats) -> Extent:
    degree = _whole(call, "degree", 1, MAX_POLYNOMIAL_DEGREE, 1) if call.function == "poly" else 1
    powers = triangle(legvander(unit(x), degree) * np.sqrt(counts)[:, None])
    return Extent(int(counts.sum()), float(x.min(initial=np.inf)), float(x.max(initial=-np.inf)), powers)


def learn_basis(call: Call, extent: Extent, sample: Floats) -> Basis:
    """Ranges and moments come from every row; spline knots are quantiles of the sample."""
    if extent.low == extent.high and call.function != "center":
        raise FormulaError(f"{call.text} needs values that differ, but all are {extent.low:g}. Leave it out.")
    if call.function == "poly":
        return _polynomial(call, extent, sample)
    if call.function in ("gaussian", "sigmoid"):
        return _local(call, extent)
    if call.function == "cut":
        return _cuts(call, extent)
    if call.function in ("bs", "cr", "ns"):
        return _spline(call, extent, sample)
    unit, powers = unit_range(sample), extent.powers
    mean = float(unit.centre + unit.scale * powers[0, 1] / powers[0, 0])
    if call.function == "center":
        return Affine(mean, 1.0)
    return Affine(mean, float(unit.scale * abs(powers[1, 1]) / np.sqrt(extent.count - 1)))


def _polynomial(call: Call, extent: Extent, sample: Floats) -> Basis:
    degree = len(extent.powers) - 1
    raw = dict(call.settings).get("raw", False)
    if raw not in (True, False):
        raise FormulaError(f"In {call.text}, raw must be True or False.")
    if raw:
        return Powers(degree)
    distinct = len(np.unique(sample))
    if degree >= distinct:
        raise FormulaError(
            f"{call.text} needs more than {degree} distinct values and has {distinct}. Lower the degree."
        )
    rising = extent.powers * np.sign(np.diag(extent.powers))[:, None]
    unit = unit_range(sample)
    return Orthogonal(unit.centre, unit.scale, solve_triangular(rising, np.eye(degree + 1))[:, 1:].tolist())


def _local(call: Call, extent: Extent) -> Basis:
    settings = dict(call.settings)
    centres = _numbers(call, "centers")
    if centres is None:
        centres = np.linspace(extent.low, extent.high, _whole(call, "m", 2, MAX_BASIS_SIZE, None))
    elif settings.get("m", len(centres)) != len(centres):
        raise FormulaError(f"{call.text} lists {len(centres)} centers but asks for {settings['m']}.")
    width = settings.get("width", float(np.ptp(centres)) / max(len(centres) - 1, 1))
    if not isinstance(width, int | float) or width <= 0:
        raise FormulaError(f"{call.text} needs a positive width=.")
    return Local(call.function, centres.tolist(), float(width))


def _spline(call: Call, extent: Extent, sample: Floats) -> Basis:
    natural = call.function != "bs"
    degree = 1 if natural else _whole(call, "degree", 1, 5, 3)
    inner = _numbers(call, "knots")
    if inner is None:
        size = _whole(call, "df", degree, MAX_BASIS_SIZE, None if natural else degree)
        shares = np.linspace(0, 1, size - degree + 2)[1:-1]
        inner = np.quantile(np.unique(sample) if call.function == "cr" else sample, shares)
        inner = inner[(extent.low < inner) & (inner < extent.high)]
    elif "df" in dict(call.settings) or inner.min() <= extent.low or inner.max() >= extent.high:
        raise FormulaError(
            f"{call.text} takes either df=, or knots= between {extent.low:g} and {extent.high:g}."
        )
    knots = [extent.low, *np.unique(inner).tolist(), extent.high]
    if call.function == "ns":
        return _as_in_r(knots)
    return _centred_spline(knots, sample) if natural else BSpline(knots, degree)


def natural_spline(values: Floats, size: int, inner: Sequence[float] = ()) -> NaturalSpline:
    """What `cr(x, df=size)` or `cr(x, knots=inner)` learns from these values."""
    if inner:
        return _centred_spline([float(values.min()), *inner, float(values.max())], values)
    return _centred_spline(np.quantile(np.unique(values), np.linspace(0, 1, size + 1)).tolist(), values)


def _centred_spline(knots: list[float], sample: Floats) -> NaturalSpline:
    means = NaturalSpline(knots, np.eye(len(knots)).tolist())(sample).mean(axis=0)
    return NaturalSpline(knots, np.linalg.qr(means[:, None], mode="complete")[0][:, 1:].tolist())


def _as_in_r(knots: list[float]) -> NaturalSpline:
    """R's ns(): the B-splines less the first, combined so that they do not bend at either end."""
    from scipy import interpolate

    splines = interpolate.BSpline(np.pad(knots, 3, mode="edge"), np.eye(len(knots) + 2)[:, 1:], 3)
    straight = np.linalg.qr(splines([knots[0], knots[-1]], 2).T, mode="complete")[0][:, 2:]
    return NaturalSpline(knots, (splines(knots) @ straight).tolist())


def _cuts(call: Call, extent: Extent) -> Cuts:
    """As in R, equal intervals reach a thousandth of the range past each end."""
    breaks = _numbers(call, "breaks")
    if breaks is None or len(breaks) == 1:
        breaks = np.linspace(extent.low, extent.high, _whole(call, "breaks", 2, MAX_BASIS_SIZE, None) + 1)
        breaks[[0, -1]] += np.array([-1, 1]) * (extent.high - extent.low) / 1000
    if not breaks.min() < extent.low <= extent.high <= breaks.max():
        raise FormulaError(
            f"The breaks of {call.text} must start below {extent.low:g} and reach {extent.high:g}."
        )
    return Cuts(np.unique(breaks).tolist())


def _whole(call: Call, name: str, least: int, most: int, default: int | None) -> int:
    value: Any = dict(call.settings).get(name, default)
    if not isinstance(value, int | float) or not least <= value <= most or value != int(value):
        raise FormulaError(f"In {call.text}, {name} must be a whole number from {least} to {most}.")
    return int(value)


def _numbers(call: Call, name: str) -> Floats | None:
    value = dict(call.settings).get(name)
    if value is None:
        return None
    values = value if isinstance(value, tuple) else (value,)
    if not 1 <= len(values) <= MAX_BASIS_SIZE or not all(isinstance(v, int | float) for v in values):
        raise FormulaError(f"In {call.text}, {name} must be a list of 1 to {MAX_BASIS_SIZE} numbers.")
    return np.array(values, dtype=float)
