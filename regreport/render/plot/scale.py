"""The range of an axis, and the map from data to positions along it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from regreport.core.arrays import Floats
from regreport.core.document import Axis, Band, Bars, Intervals, Line, Mark, Panel, Points, Rule

_LARGEST = 1e290  # leaves room to pad a range without overflow
_MARGIN = 0.045


@dataclass(frozen=True)
class Scale:
    start: float  # at the left or the bottom
    end: float
    log: bool = False

    def position(self, values: ArrayLike) -> Floats:
        """0 at the start and 1 at the end; infinite off a log scale, and NaN stays NaN."""
        ends, data = np.array([self.start, self.end]), np.asarray(values, dtype=float)
        with np.errstate(all="ignore"):
            if self.log:
                ends, data = np.log10(ends), np.log10(np.maximum(data, 0))
            return np.asarray((data - ends[0]) / (ends[1] - ends[0]))

    def value(self, positions: Floats) -> Floats:
        if self.log:
            start, end = np.log10([self.start, self.end])
            return np.asarray(10 ** (start + positions * (end - start)))
        return self.start + positions * (self.end - self.start)


def panel_scales(panel: Panel) -> tuple[Scale, Scale]:
    extents = [pair for mark in panel.marks for pair in _extents(mark)]
    x = _scale(panel.x, [values for axis, values in extents if axis == "x"])
    y = _scale(panel.y, [values for axis, values in extents if axis == "y"])
    if panel.y.categories:
        return x, Scale(y.end, y.start)
    if panel.equal_scales and x.log == y.log:
        ends = (x.start, x.end, y.start, y.end)
        x = y = Scale(min(ends), max(ends), x.log)
    return x, y


def _extents(mark: Mark) -> Iterator[tuple[str, ArrayLike]]:
    match mark:
        case Points() | Line():
            yield from (("x", mark.x), ("y", mark.y))
        case Band():
            yield from (("x", mark.x), ("y", mark.low), ("y", mark.high))
        case Rule():
            yield mark.axis, [mark.at]
        case Intervals():
            along, across = "xy" if mark.horizontal else "yx"
            yield from ((along, mark.estimate), (along, mark.low), (along, mark.high), (across, mark.at))
        case Bars():
            at = np.asarray(mark.at, dtype=float)
            yield from (("x", mark.length), ("x", [0.0]), ("y", at - 0.5), ("y", at + 0.5))


def _scale(axis: Axis, arrays: Sequence[ArrayLike]) -> Scale:
    if axis.categories:
        return Scale(-0.5, len(axis.categories) - 0.5)
    limits = _drawable(axis.limits or (), axis.log)
    if len(limits) == 2 and not _same(*limits):
        return Scale(float(limits[0]), float(limits[1]), axis.log)
    values = np.concatenate([limits, *(_drawable(array, axis.log) for array in arrays)])
    if not len(values):
        return Scale(1, 10, log=True) if axis.log else Scale(0, 1)
    low, high = float(values.min()), float(values.max())
    if axis.log:
        factor = 2.0 if _same(low, high) else min(1e3, high**_MARGIN / low**_MARGIN)
        return Scale(low / factor, high * factor, log=True)
    margin = (high - low) * _MARGIN
    if _same(low, high):
        margin = 1.0 if axis.style == "date" or abs(low) < 1 / _LARGEST else abs(low) / 10
    return Scale(low - margin, high + margin)


def _drawable(array: ArrayLike, log: bool) -> Floats:
    values = np.asarray(array, dtype=float)
    return values[(values > (1 / _LARGEST if log else -_LARGEST)) & (values < _LARGEST)]


def _same(first: float, second: float) -> bool:
    return bool(abs(first - second) <= max(1e-13 * abs(first), 1 / _LARGEST))
