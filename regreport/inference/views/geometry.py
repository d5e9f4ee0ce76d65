"""The fit as geometry: added variables, the matrices of least squares, and decision boundaries."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats, Ints
from regreport.core.errors import DataError
from regreport.inference.fit import Fit

BOUNDARY_GRID = 120


@dataclass(frozen=True)
class AddedVariable:
    """A column and the response, each less its fit on the other columns."""

    label: str
    x: Floats
    y: Floats
    slope: float


def added_variables(fit: Fit, columns: list[int], most: int) -> list[AddedVariable]:
    """The clearest first. Column j less its fit on the others is X·V[:, j] / V[j, j], where V is (XᵀX)⁻¹."""
    sample, root, slopes = fit.sample, fit.solution.root, fit.solution.coefficients[:, 0]
    residuals, found = sample.y - sample.x @ slopes, []
    for j in sorted(columns, key=lambda j: -abs(slopes[j]) / np.linalg.norm(root[j]))[:most]:
        x = sample.x @ (root @ root[j]) / (root[j] @ root[j])
        found.append(AddedVariable(fit.design.labels[j], x, residuals + slopes[j] * x, float(slopes[j])))
    return found


def inverse_gram(fit: Fit, columns: Ints) -> Floats:
    """These rows and columns of (XᵀWX)⁻¹."""
    return fit.solution.root[columns] @ fit.solution.root[columns].T


def pseudo_inverse(fit: Fit, columns: Ints, places: Ints) -> Floats:
    """Of (XᵀWX)⁻¹XᵀW: the part for these columns of X and these rows of the sample."""
    root, sample = fit.solution.root, fit.sample
    return np.asarray(root[columns] @ (sample.x[places] @ root).T * sample.weight[places])


def contour_lines(x: Floats, y: Floats, heights: Floats, level: float) -> list[Any]:
    """Each as points × (x, y)."""
    from contourpy import contour_generator

    return [line for line in contour_generator(x, y, heights).lines(level) if len(line) > 1]


def decision_boundary(fit: Fit) -> list[Any] | None:
    """Lines over the two inputs, along which the class that is called changes. None outside a term's
    domain."""
    names, design = fit.design.inputs, fit.design
    x, y = (
        np.linspace(values.min(), values.max(), BOUNDARY_GRID)
        for _, values in fit.dataset.sample[list(names)].items()
    )
    grid = pd.DataFrame(dict(zip(names, (part.ravel() for part in np.meshgrid(x, y)), strict=True)))
    try:
        chances = fit.family.mean(
            fit.family.predictor(design.matrix(grid), fit.solution.coefficients, design.offset(grid))
        )
    except DataError:
        return None
    leads = (chances[:, k] - np.delete(chances, k, axis=1).max(axis=1) for k in range(1, chances.shape[1]))
    level = 2 * (fit.options.cutoff or 0.5) - 1
    return [line for lead in leads for line in contour_lines(x, y, lead.reshape(len(y), -1), level)]
