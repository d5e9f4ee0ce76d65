"""What figures draw through the points, each with the range that chance alone would give it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, ndtr, ndtri, stdtrit

from regreport.core.arrays import Floats, Ints

BINS, GRID, MOST_QUANTILES = 80, 40, 600
# Of the rows that each local line sees: a share that falls slowly as they grow, and a floor.
SPAN, LEAST_NEIGHBOURS = 0.6, 7
ALPHA = 0.05


@dataclass(frozen=True)
class Smooth:
    """If the true mean is flat at zero, |y| ≤ margin holds everywhere at once 95% of the time or more."""

    x: Floats
    y: Floats
    margin: Floats

    @property
    def escapes(self) -> bool:
        return bool((np.abs(self.y) > self.margin).any())


def smooth(x: Floats, y: Floats, even: bool = False) -> Smooth:
    """Tricube local-linear regression on binned rows; x needs two distinct values.

    The estimate is Σ l·ȳ over bins, so its variance is Σ l²·v/n, where v is the mean of y² nearby (or
    overall, if `even`). The critical value c solves the tube formula κ/π · exp(−c²/2) + 2Φ(−c) = α,
    with κ the length of the path that the standardized weights trace.
    """
    low, width = x.min(), np.ptp(x)
    unit = (x - low) / width
    edges = np.union1d(np.quantile(unit, np.linspace(0, 1, BINS)), np.linspace(0, 1, BINS // 2))
    _, bins = np.unique(np.searchsorted(edges, unit), return_inverse=True)
    sizes = np.bincount(bins).astype(float)
    centres, means, squares = (np.bincount(bins, values) / sizes for values in (unit, y, y * y))
    places = np.unique(np.linspace(0, len(centres) - 1, GRID).round().astype(int))
    if len(centres) > 2:
        # A few far rows would steer the end of the curve alone, and say nothing about a pattern.
        spare = min(len(x) // 50, 10)
        inner = places[(np.cumsum(sizes)[places] > spare) & (np.cumsum(sizes[::-1])[::-1][places] > spare)]
        places = inner if len(inner) > 1 else places
    neighbours = max(LEAST_NEIGHBOURS, SPAN * len(x) * min(1, (len(x) / 100) ** -0.15))
    offsets = centres - centres[:, None]
    kernel = _tricube(np.abs(offsets), sizes, neighbours) * sizes
    variances = np.full(len(sizes), np.mean(y * y)) if even else _local_variances(offsets, sizes, squares)
    kernel, offsets = kernel[places] / kernel[places].sum(axis=1, keepdims=True), offsets[places]
    shift = (kernel * offsets).sum(axis=1, keepdims=True)
    spread = (kernel * (offsets - shift) ** 2).sum(axis=1, keepdims=True)
    weights = kernel * (1 - shift * (offsets - shift) / np.maximum(spread, 1e-30))
    parts = weights * np.sqrt(variances / sizes)
    errors = np.maximum(np.linalg.norm(parts, axis=1), 1e-300)
    length = np.linalg.norm(np.diff(parts / errors[:, None], axis=0), axis=1).sum()
    trials = np.linspace(1.9, 4.5, 261)
    critical = trials[np.argmax(length / np.pi * np.exp(-(trials**2) / 2) + 2 * ndtr(-trials) <= ALPHA)]
    return Smooth(low + width * centres[places], weights @ means, critical * errors)


def _tricube(distances: Floats, sizes: Floats, neighbours: float) -> Floats:
    order = np.argsort(distances, axis=1)
    reach = (np.cumsum(sizes[order], axis=1) < neighbours).sum(axis=1).clip(1, len(sizes) - 1)
    rows = np.arange(len(distances))
    widths = np.maximum(1.1 * distances[rows, order[rows, reach], None], 1e-30)
    return np.asarray(np.maximum(1 - (distances / widths) ** 3, 0) ** 3)


def _local_variances(offsets: Floats, sizes: Floats, squares: Floats) -> Floats:
    kernel = _tricube(np.abs(offsets), sizes, max(10, 0.3 * sizes.sum() ** 0.8)) * sizes
    return np.asarray(kernel @ squares / kernel.sum(axis=1))


def group_means(codes: Ints, y: Floats, even: bool = False) -> Smooth:
    """The same for groups numbered from 0, with Bonferroni's critical value."""
    sizes = np.bincount(codes)
    seen, pooled = np.flatnonzero(sizes), np.mean(y * y)
    means, sizes = np.bincount(codes, y)[seen] / sizes[seen], sizes[seen]
    variances = pooled if even else (np.bincount(codes, y * y)[seen] + pooled) / (sizes + 1)
    return Smooth(seen.astype(float), means, -ndtri(ALPHA / 2 / len(seen)) * np.sqrt(variances / sizes))


@dataclass(frozen=True)
class Quantiles:
    order: Ints  # of the values that are drawn: all of them, or the tails and a thinned middle
    expected: Floats
    low: Floats
    high: Floats


def quantile_envelope(values: Floats, degrees: float | None = None) -> Quantiles:
    """A simultaneous 95% envelope for sorted normal (or Student) values.

    The i-th of n sorted uniforms is Beta(i, n + 1 − i). Each gets the same small level, by the
    asymptotic rule α / (2 log n · log log n), which errs on the wide side.
    """
    size = len(values)
    ranks = np.arange(size)
    if size > MOST_QUANTILES:
        tail = np.unique(np.geomspace(1, size / 2, MOST_QUANTILES // 2).astype(int)) - 1
        ranks = np.union1d(tail, size - 1 - tail)
    logs = np.log(max(size, 40))
    level = ALPHA / (2 * logs * np.log(logs)) * (1 - 1.3 * np.log(np.log(logs)) / np.log(logs))
    shares = [(ranks + 0.625) / (size + 0.25)]
    shares += [betaincinv(ranks + 1, size - ranks, end) for end in (level / 2, 1 - level / 2)]
    expected, low, high = (stdtrit(degrees, share) if degrees else ndtri(share) for share in shares)
    return Quantiles(np.argsort(values, kind="stable")[ranks], expected, low, high)


def autocorrelations(values: Floats, lags: int) -> Floats:
    """Σ eₜ·eₜ₋ₖ / Σ eₜ² of the centred values, for k from 1."""
    centred = values - values.mean()
    return np.array([centred[k:] @ centred[:-k] / (centred @ centred) for k in range(1, lags + 1)])
