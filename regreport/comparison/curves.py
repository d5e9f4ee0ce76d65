"""The candidates' fitted curves along the predictor that they treat differently."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regreport.core.arrays import Floats
from regreport.core.errors import DataError
from regreport.inference.fit import Fit
from regreport.inference.held_out import in_own_units

POINTS = 200
FEWEST_VALUES = 5


@dataclass(frozen=True)
class Curves:
    """In the response's own units, or as the event's probability."""

    variable: str
    held: tuple[str, ...]  # the other predictors, each at its middle or commonest value
    x: Floats
    heights: tuple[Floats, ...]  # for each candidate
    observed_x: Floats  # of the training rows
    observed_y: Floats


def fitted_curves(fits: Sequence[Fit]) -> Curves | None:
    sample = fits[0].dataset.sample
    names = list(dict.fromkeys(name for fit in fits for name in fit.design.inputs))
    variable = next((name for name in names if _is_shaped(name, fits, alone=len(names) == 1)), None)
    if variable is None or len(fits[0].outcome.classes) > 2 or fits[0].family.kind == "events":
        return None
    grid = sample[names].iloc[[0] * POINTS].reset_index(drop=True)
    for name in names:
        values = sample[name]
        is_text = fits[0].dataset.columns[name].kind == "text"
        grid.loc[:, name] = values.mode().iloc[0] if is_text else values.quantile(0.5, interpolation="lower")
    x = np.linspace(sample[variable].min(), sample[variable].max(), POINTS)
    grid[variable] = x
    try:
        predictors = [
            fit.family.predictor(fit.design.matrix(grid), fit.solution.coefficients, fit.design.offset(grid))
            for fit in fits
        ]
    except DataError:  # a term such as 1/x has no value somewhere between the rows
        return None
    pairs = [in_own_units(f.outcome, f.problem.sample.y, p) for f, p in zip(fits, predictors, strict=True)]
    heights = tuple(predicted if predicted.ndim == 1 else predicted[:, 1] for _, predicted in pairs)
    held = tuple(name for name in names if name != variable)
    return Curves(variable, held, x, heights, sample[variable].to_numpy(float), pairs[0][0])


def _is_shaped(name: str, fits: Sequence[Fit], alone: bool) -> bool:
    dataset = fits[0].dataset
    if dataset.columns[name].kind == "text" or dataset.sample[name].nunique() < FEWEST_VALUES:
        return False
    factors = [
        (fit, frozenset(f for term in fit.design.terms if term.variables == (name,) for f in term.factors))
        for fit in fits
    ]
    if any(fit.design.evaluator.is_factor(factor) for fit, own in factors for factor in own):
        return False
    return alone or len({own for _, own in factors if own}) > 1
