"""What an adjusted mean's variance holds beyond that of the coefficients."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats
from regreport.inference.fit import Fit
from regreport.inference.margins import Margin, Setting, rows_under


def absorbed_variance(fit: Fit, among: tuple[str, Any] | None) -> float:
    """What the errors of absorbed effects add to that of a mean over these rows, beyond the intercept's.

    With a share a of the rows and a weight W in each group, a factor adds σ²(Σa²/W − 1/ΣW). The factors' sum
    is exact where they are balanced, and its limit, the variance of those rows' own mean, where the rows
    are whole groups.
    """
    groups, maker = [found for found in fit.design.groups if found.sizes is not None], fit.problem.block_of
    if not groups:
        return 0.0
    coefficients = fit.solution.coefficients

    def sums(frame: pd.DataFrame) -> list[Floats]:
        block = maker(frame)
        weight = block.linearize(coefficients).mixing[0, 0] ** 2  # for counts, it grows with the mean
        cases = Setting("", among=among).cases(frame, block.cases) * weight / block.weight
        own = np.array([cases.sum(), cases @ (cases / weight), weight.sum()])
        return [own, *(np.bincount(found.places(frame), cases, len(found.keys)) for found in groups)]

    (total, most, weight), *shares = fit.dataset.rows.reduce(sums, lambda a, b: list(map(np.add, a, b)))
    added = sum(
        np.sum((own / total) ** 2 / g.sizes) - 1 / weight for own, g in zip(shares, groups, strict=True)
    )
    added = min(added, most / total**2 - 1 / weight) + (not fit.design.formula.intercept) / weight
    return float(fit.scale**2 * max(added, 0))


def residual_variances(fit: Fit, settings: Sequence[Setting]) -> Margin:
    """Where each row keeps its residual on the way back from a transform: the variance of those rows' mean,
    beyond the σ²/n on the model's scale that its gradient counts. The rows are taken as independent."""
    block, scale, coefficients = fit.problem.sample, fit.outcome.scale, fit.solution.coefficients
    assert scale is not None
    residuals, found = block.y - block.mean(coefficients), []

    def of_mean(misses: Floats, cases: Floats) -> float:
        return float((cases**2 / block.counts) @ misses**2 / cases.sum() ** 2)

    level = of_mean(residuals, block.cases) if fit.design.formula.intercept or not fit.options.absorb else 0
    for setting in settings:
        x, offset, cases = rows_under(fit, setting)
        fitted = x @ coefficients[:, 0] + offset
        typical, own = scale.inverse(fitted), scale.inverse(fitted + residuals)
        counted = np.average(scale.slopes(own), weights=cases) ** 2 * level
        found.append([of_mean(own - typical * (cases @ own) / (cases @ typical), cases) - counted])
    variances = np.fmax(found, 0) * block.counts.sum() / fit.dataset.rows_used
    return Margin(variances, np.zeros((len(settings), 1, 0)))
