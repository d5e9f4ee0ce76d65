"""The decision boundary of a classifier with two numeric predictors."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats
from regreport.core.document import Chart, Line, Mark, Panel, Points
from regreport.core.errors import DataError
from regreport.core.words import percent
from regreport.diagnostics.naming import column_axis, sample_note
from regreport.families.scoring import called
from regreport.inference.fit import Fit

GRID = 120


def contour_lines(x: Floats, y: Floats, heights: Floats, level: float) -> list[Any]:
    """Each as points × (x, y)."""
    from contourpy import contour_generator

    return [line for line in contour_generator(x, y, heights).lines(level) if len(line) > 1]


def boundary_chart(fit: Fit) -> Chart | None:
    names, frame, classes = fit.design.inputs, fit.dataset.sample, fit.outcome.classes
    if len(names) != 2 or any(
        fit.design.is_categorical(name) or frame[name].nunique() <= 2 for name in names
    ):
        return None
    first, second = (frame[name].to_numpy(float) for name in names)
    x, y = (np.linspace(values.min(), values.max(), GRID) for values in (first, second))
    grid = pd.DataFrame(dict(zip(names, (part.ravel() for part in np.meshgrid(x, y)), strict=True)))
    try:
        chances = fit.family.mean(
            fit.family.predictor(fit.design.matrix(grid), fit.solution.coefficients, fit.design.offset(grid))
        )
    except DataError:  # the grid leaves a transform's domain
        return None
    own, cutoff = fit.problem.sample.y, fit.options.cutoff
    leads = [chances[:, k] - np.delete(chances, k, axis=1).max(axis=1) for k in range(1, len(classes))]
    lines = [
        line
        for lead in leads
        for line in contour_lines(x, y, lead.reshape(GRID, GRID), 2 * (cutoff or 0.5) - 1)
    ]
    marks: list[Mark] = [Points(first[own == k], second[own == k], k, name) for k, name in enumerate(classes)]
    marks += [
        Line(line[:, 0], line[:, 1], "alert", None if place else "Boundary")
        for place, line in enumerate(lines)
    ]
    wrong = percent(float(np.mean(called(fit.means, cutoff) != own)))
    return Chart(
        "boundary",
        "The decision boundary",
        [
            Panel(
                column_axis(fit.dataset.columns[names[0]]), column_axis(fit.dataset.columns[names[1]]), marks
            )
        ],
        f"Along the line "
        f"{f'the chance of {classes[1]} is {percent(cutoff)}' if cutoff else 'the likeliest class changes'}.",
        (
            f"{wrong} of the rows lie on the wrong side."
            if lines
            else "One class is called everywhere, so there is no boundary."
        )
        + sample_note(fit),
    )
