"""A crowded scatter as nested regions of rising density, and the points outside them all."""

import numpy as np

from regreport.core.arrays import Floats, Ints, Mask

_CELLS = 96
_BORDER = 4  # empty cells around the panel, so that every contour closes
_SIZE = _CELLS + 2 * _BORDER
_MOST_LEVELS = 6
_LEAST_RATIO = 1.7  # between levels; closer ones would trace sampling noise


def density_regions(x: Floats, y: Floats, stragglers: int) -> tuple[list[list[Floats]], Mask]:
    """The closed outlines of each level, and which points (about `stragglers`) lie outside the lowest."""
    from contourpy import contour_generator

    columns, rows = _cell(x), _cell(y)
    counts = np.bincount(rows * _SIZE + columns, minlength=_SIZE**2).reshape(_SIZE, _SIZE)
    # A tight diagonal must not be blurred into a loose one.
    covariance = np.cov(x, y)
    slack = np.sqrt(max(0.0, 1 - covariance[0, 1] ** 2 / (covariance[0, 0] * covariance[1, 1] + 1e-30)))
    density = _smoother(y, rows, slack) @ counts @ _smoother(x, columns, slack)
    density[[0, -1], :] = density[:, [0, -1]] = 0
    at_points = density[rows, columns]
    lowest = min(np.quantile(at_points, min(0.2, stragglers / len(x))), np.median(at_points) / 3)
    ratio = max(_LEAST_RATIO, (density.max() / lowest) ** (1 / _MOST_LEVELS))
    centres = (np.arange(_SIZE) - _BORDER + 0.5) / _CELLS
    contours = contour_generator(centres, centres, density, line_type="Separate")
    levels = [
        [np.asarray(ring) for ring in contours.lines(lowest * ratio**step)] for step in range(_MOST_LEVELS)
    ]
    # A point just above the lowest level may have a region too small to see.
    return [rings for rings in levels if rings], at_points <= 1.15 * lowest


def isolation_order(x: Floats, y: Floats) -> Ints:
    """Indices of the points, those with the fewest neighbours first."""
    cells = (_cell(y) // 4) * _SIZE + _cell(x) // 4
    return np.argsort(np.bincount(cells)[cells], kind="stable")


def _cell(positions: Floats) -> Ints:
    return np.asarray(np.clip(positions * _CELLS, 0, _CELLS - 1).astype(np.intp) + _BORDER)


def _smoother(positions: Floats, cells: Ints, slack: float) -> Floats:
    """A Gaussian kernel matrix, narrower than Scott's rule and narrowest for a discrete variable."""
    width = 0.8 * slack * _CELLS * positions.std() * len(positions) ** (-1 / 6)
    if np.count_nonzero(np.bincount(cells)) <= 25:
        width = 0
    distances = np.subtract.outer(np.arange(_SIZE), np.arange(_SIZE))
    return np.asarray(np.exp(-0.5 * np.minimum((distances / np.clip(width, 0.7, 2.2)) ** 2, 100)))
