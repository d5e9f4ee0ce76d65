"""Numbers that a formula takes by steps, as in `I(x > 12)` and `cut(x, 4)`."""

from typing import Any

import numpy as np
import pandas as pd

from regreport.core.errors import DataError
from regreport.design.evaluation import CONDITIONS, inside_factor
from regreport.design.expressions import Call, Expression, Variable, spell, variables_of, walk
from regreport.design.learning import name_levels
from regreport.design.matrix import Design
from regreport.inference.fit import Fit

STEPS = (*CONDITIONS, "cut")


def bands_of(fit: Fit, variable: str) -> dict[str, Any]:
    """The name and median of each stretch of values that the model cannot tell apart; none unless the
    variable is a number that enters by steps alone."""
    evaluator, factors = fit.design.evaluator, fit.design.factors_of(variable)
    if not factors or evaluator.is_text(Variable(variable)):
        return {}
    if not all(_is_flat(factor, variable) for factor in factors):
        return {}
    values = np.sort(fit.dataset.sample[variable].to_numpy(float))
    steps = list(dict.fromkeys(step for factor in factors for step in _steps(factor, variable)))
    frame = pd.DataFrame({variable: values})
    sides = pd.DataFrame({spell(step): evaluator.numbers(step, frame) for step in steps})
    bands = {}
    for _, side in sides.groupby(list(sides), sort=False):
        rows = side.index.to_numpy()
        if len(steps) == 1 and spell(steps[0]) in evaluator.levels:
            name = evaluator.levels[spell(steps[0])].names[int(side.iloc[0, 0])]
        else:
            runs = (values[run[[0, -1]]] for run in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1))
            name = " or ".join(" to ".join(_names(fit.design, variable, ends)) for ends in runs)
        bands[name] = float(values[rows[len(rows) // 2]])
    return bands if len(bands) > 1 else {}


def is_cut_in_two(fit: Fit, variable: str) -> bool:
    """By one threshold, so that its two bands mean the same on any rows, whatever ranges name them."""
    steps = {step for factor in fit.design.factors_of(variable) for step in _steps(factor, variable)}
    is_one = len(steps) == 1 and getattr(steps.pop(), "function", "") in ("<", "<=", ">", ">=")
    return is_one and bool(bands_of(fit, variable))


def _names(design: Design, variable: str, ends: Any) -> list[str]:
    if design.evaluator.columns[variable].kind == "number":
        ends = np.array([end if end.is_integer() else float(f"{end:.5g}") for end in ends.tolist()])
    return list(name_levels(design.evaluator, Variable(variable), np.unique(ends)).names)


def _is_step(node: Expression, variable: str) -> bool:
    return isinstance(node, Call) and node.function in STEPS and variables_of(node) == (variable,)


def _is_flat(node: Expression, variable: str) -> bool:
    if not isinstance(node, Call):
        return node != Variable(variable)
    return _is_step(node, variable) or all(_is_flat(part, variable) for part in node.arguments)


def _steps(node: Expression, variable: str) -> list[Expression]:
    """The outermost."""
    if _is_step(node, variable):
        return [node]
    return [step for part in getattr(node, "arguments", ()) for step in _steps(part, variable)]


def jumps(fit: Fit, variable: str) -> bool:
    """Whether a term leaps as the variable moves, which no derivative would see. A hinge does not."""
    for factor in (*fit.design.factors_of(variable), *fit.design.offsets):
        calls = {n.function for n in walk(factor) if isinstance(n, Call) and variable in variables_of(n)}
        if calls & {"C", "cut", "==", "!="} or (calls & set(STEPS) and _leaps(fit, factor, variable)):
            return True
    return False


def steps_between(fit: Fit, variable: str) -> list[tuple[float, float]]:
    """For each threshold that a term sets on the variable alone, the nearest values on its two sides."""
    values = np.unique(fit.dataset.sample[variable].to_numpy(float))
    frame, found = pd.DataFrame({variable: values}), set()
    for factor in fit.design.factors_of(variable):
        for step in _steps(factor, variable) if _is_flat(factor, variable) else ():
            found |= set(np.flatnonzero(np.diff(fit.design.evaluator.numbers(step, frame))).tolist())
    return [(float(values[place]), float(values[place + 1])) for place in sorted(found)]


def _leaps(fit: Fit, factor: Expression, variable: str) -> bool:
    """On a finer grid, the largest change of a continuous function shrinks."""
    if variables_of(factor) != (variable,):
        return True
    grids = (pd.DataFrame({variable: np.linspace(*fit.dataset.ranges[variable], n)}) for n in (200, 20_000))
    try:
        coarse, fine = (
            np.abs(np.diff(fit.design.evaluator.values(inside_factor(factor), grid), axis=0)).max()
            for grid in grids
        )
    except DataError:
        return True
    return bool(fine > coarse / 20)
