"""What each predictor does to the response, whatever terms it enters through."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats
from regreport.core.errors import DataError
from regreport.design.expressions import Variable
from regreport.design.learning import name_levels
from regreport.inference.fit import Fit, critical_value, two_sided

AVERAGED_ROWS = 300
MOST_LEVELS = 30


@dataclass(frozen=True)
class Effect:
    """The change in a linear predictor when one variable goes from `start` to `end` and the others
    stay as they are, averaged over the rows: a level against the reference, or from the lower to the
    upper quartile."""

    variable: str
    start: Any  # a number, or a level of text
    end: Any
    levels: tuple[str, str] | None  # the names of start and end, for a factor or a yes/no column
    class_: str | None
    estimate: float  # NaN where an aliased or separated column is involved
    low: float
    high: float
    p_value: float
    straight: bool  # whether the variable enters as itself alone, so that each unit counts the same
    interacts: bool  # whether the effect depends on other variables


def rows_to_average(fit: Fit) -> pd.DataFrame:
    sample = fit.dataset.sample
    chosen = np.linspace(0, len(sample) - 1, min(len(sample), AVERAGED_ROWS)).round().astype(int)
    return sample[list(fit.design.formula.predictors)].iloc[chosen]


def steps_of(fit: Fit, variable: str) -> list[tuple[Any, Any, tuple[str, str] | None]]:
    """The moves of a variable that are worth reporting: start, end, and their names if they are levels."""
    column, values = fit.dataset.columns[variable], fit.dataset.sample[variable]
    evaluator = fit.design.evaluator
    ordered = np.zeros(0) if fit.design.is_categorical(variable) else np.sort(values.to_numpy())
    if np.count_nonzero(np.diff(ordered)) > 1:
        for shares in ([0.25, 0.75], [0.05, 0.95], [0.0, 1.0]):
            start, end = np.quantile(ordered, shares, method="nearest").tolist()
            if start < end:
                break
        return [(start, end, None)]
    found: list[Any] = list(column.levels) or np.unique(values).tolist()
    names = column.levels or name_levels(evaluator, Variable(variable), np.array(found)).names
    for term in fit.design.terms:
        arguments = getattr(term.factors[0], "arguments", ()) if len(term.factors) == 1 else ()
        if arguments == (Variable(variable),) and term.name in evaluator.levels:
            found, names = list(evaluator.levels[term.name].values), evaluator.levels[term.name].names
    return [(found[0], found[i], (names[0], names[i])) for i in range(1, len(found))]


def contrast(fit: Fit, rows: pd.DataFrame, variable: str, start: Any, end: Any) -> Floats:
    """The mean change in each column of the design."""
    change = np.zeros(len(fit.design.names))
    for term in fit.design.terms:
        if variable in term.variables and term.columns:
            others = [name for name in term.variables if name != variable]
            frame = rows[others] if others else pd.DataFrame(index=[0])
            ends = []
            for value in (start, end):
                frame = frame.copy()
                frame[variable] = value
                ends.append(fit.design.term_matrix(term, frame).mean(axis=0))
            change[term.columns] = ends[1] - ends[0]
    return change


def effects(fit: Fit, like: Fit | None = None) -> tuple[Effect, ...]:
    """`like` supplies the variables and their moves, so that two models can be compared."""
    model, rows, found = like or fit, rows_to_average(fit), []
    classes = fit.family.compared
    solution, covariance = fit.solution, fit.covariance
    unknown = ~solution.estimable[:, None] | (False if solution.infinite is None else solution.infinite)
    for variable in model.design.formula.predictors:
        terms = [term for term in fit.design.terms if variable in term.variables]
        interacts = any(len(term.variables) > 1 for term in terms)
        straight = [term.factors for term in terms] == [(Variable(variable),)]
        for start, end, levels in steps_of(model, variable)[:MOST_LEVELS]:
            try:
                change = contrast(fit, rows, variable, start, end)
            except DataError:  # the move leaves a transform's domain, or names a level that was dropped
                continue
            for k, class_ in enumerate(classes):
                weights = np.kron(np.eye(len(classes))[k], change)
                defined = not (change[unknown[:, k % unknown.shape[1]]] != 0).any()
                estimate = float(change @ solution.coefficients[:, k]) if defined else np.nan
                error = float(covariance.error_of(weights))
                margin = critical_value(fit.options.level, covariance.degrees) * error
                p = (
                    float(two_sided(estimate / error, covariance.degrees))
                    if error > 0 and solution.inference
                    else np.nan
                )
                found.append(
                    Effect(
                        variable,
                        start,
                        end,
                        levels,
                        class_,
                        estimate,
                        estimate - margin,
                        estimate + margin,
                        p,
                        straight,
                        interacts,
                    )
                )
    return tuple(found)
