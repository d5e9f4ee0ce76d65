"""What each predictor does to the response, whatever terms it enters through."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from regreport.core.arrays import Floats
from regreport.core.words import ROUNDING
from regreport.design.expressions import Variable
from regreport.design.learning import name_levels
from regreport.inference.bands import bands_of
from regreport.inference.derived import Derived, Polynomial, derived_from
from regreport.inference.fit import Estimate, Fit, once_per_variable
from regreport.inference.margins import (
    Margin,
    Setting,
    effect_margins,
    estimable_values,
    half_width,
    mean_margins,
    plotted_rows,
    terms_with,
)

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


@once_per_variable
def steps_of(fit: Fit, variable: str) -> list[tuple[Any, Any, tuple[str, str] | None]]:
    """The moves of a variable that are worth reporting: start, end, and their names if they are levels."""
    column, values = fit.dataset.columns[variable], fit.dataset.sample[variable]
    if bands := bands_of(fit, variable):
        (first, start), *later = bands.items()
        return [(start, end, (first, name)) for name, end in later]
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


def effects(fit: Fit, like: Fit | None = None, moves: Sequence[tuple[Any, ...]] = ()) -> tuple[Effect, ...]:
    """`like` supplies the variables and their moves, so that two models can be compared. `moves` names
    others: each a variable, and a step as `steps_of` gives it."""
    model, design, solution = like or fit, fit.design, fit.solution
    focus = model.options.focus
    tied = moving_with(model, focus) if focus and focus in model.design.formula.predictors else ()
    made = {column.name for column in tied if isinstance(column, Polynomial)}  # which cannot move alone
    steps = moves or [
        (name, *step)
        for name in model.design.formula.predictors
        if name not in made and not model.design.only_stratifies(name)
        for step in steps_of(model, name)[:MOST_LEVELS]
    ]
    if not steps:
        return ()
    changes = _differences(fit, effect_margins, [step[:3] for step in steps])[1]
    estimates = estimable_values(fit, changes)
    # What the arithmetic leaves of a zero.
    estimates[np.abs(estimates) < ROUNDING * fit.family.effect_unit(fit.problem.sample.y)] = 0
    errors, widths = fit.covariance.error_of(changes.gradient), half_width(fit, changes.gradient)
    chances = fit.covariance.reference(changes.gradient).p_value(
        estimates / np.where((errors > 0) & solution.inference, errors, np.nan)
    )
    figures = np.stack([estimates, estimates - widths, estimates + widths, chances], axis=-1).tolist()
    found = []
    for (name, start, end, levels), change, rows in zip(steps, changes.value, figures, strict=True):
        # NaN where the move leaves a transform's domain, or names a level that was dropped.
        if not np.isnan(change).any():
            straight = [term.factors for term in terms_with(design, name)] == [(Variable(name),)]
            moved = {name, *(column.name for column in tied if name == focus)}
            straight = straight and len(moved) == 1 and not fit.family.parts
            varies = any(set(term.variables) - moved for term in terms_with(design, name))
            for class_, (estimate, low, high, p) in zip(fit.family.compared, rows, strict=True):
                found.append(
                    Effect(
                        name,
                        start,
                        end,
                        levels,
                        class_,
                        estimate,
                        low,
                        high,
                        p,
                        straight,
                        varies,
                    )
                )
    return tuple(found)


@once_per_variable
def moving_with(fit: Fit, variable: str) -> tuple[Derived, ...]:
    """Only the focus is searched for, since the search pairs every column with every other."""
    return derived_from(fit, variable) if variable == fit.options.focus else ()


def _differences(
    fit: Fit, margins: Callable[[Fit, list[Setting]], Margin], moves: Sequence[tuple[str, Any, Any]]
) -> tuple[Margin, Margin]:
    """The margin at the start of each move, and its change. A shared start is computed once."""
    derived = {name: moving_with(fit, name) for name in {name for name, *_ in moves}}
    ends = [[Setting(name, value, derived=derived[name]) for value in values] for name, *values in moves]
    places = {setting: place for place, setting in enumerate(dict.fromkeys(chain(*ends)))}
    found = margins(fit, list(places))
    (first, second) = np.array([[places[s] for s in pair] for pair in ends]).T
    return found[first], found[second] - found[first]


@dataclass(frozen=True)
class Move:
    """An effect on the scale of the mean: for a classifier, of each class's probability."""

    effects: tuple[Effect, ...]  # on each linear predictor
    before: Floats
    change: Floats
    margin: Floats  # of the change; NaN without standard errors

    @property
    def after(self) -> Floats:
        return self.before + self.change

    @property
    def defined(self) -> bool:
        return not any(np.isnan(effect.estimate) for effect in self.effects)


def mean_moves(fit: Fit, found: Sequence[Effect]) -> list[Move]:
    """One pass."""
    size = len(fit.family.compared)
    groups = [tuple(found[first : first + size]) for first in range(0, len(found), size)]
    if not groups:
        return []
    before, change = _differences(fit, mean_margins, [(e.variable, e.start, e.end) for e, *_ in groups])
    return list(map(Move, groups, before.value, change.value, half_width(fit, change.gradient)))


def term_values(fit: Fit, variable: str) -> Floats:
    """What the terms that hold the variable add to each of the sample's linear predictors."""
    columns = [column for term in terms_with(fit.design, variable) for column in term.columns]
    return fit.problem.sample.x[:, columns] @ fit.solution.coefficients[columns]


@once_per_variable
def contribution(fit: Fit, variable: str) -> float:
    return float(np.std(term_values(fit, variable)))


def by_contribution(fit: Fit) -> list[str]:
    return sorted(fit.design.formula.predictors, key=lambda name: -contribution(fit, name))


@dataclass(frozen=True)
class Sigmoid:
    """p = 1 / (1 + exp(−(x − midpoint) / scale))."""

    variable: str
    midpoint: Estimate
    scale: Estimate


def sigmoid_of(fit: Fit) -> Sigmoid | None:
    """For an intercept a and one numeric predictor with slope b: midpoint −a/b and scale 1/b.

    They have intervals only where that of b excludes zero: by the delta method, and by inverting b's.
    """
    design, solution = fit.design, fit.solution
    if (
        solution.coefficients.shape != (2, 1)
        or not design.formula.intercept
        or solution.infinite is not None
        or not fit.family.is_softmax
        or design.offsets
        or design.groups
    ):
        return None
    (variable, *_), (a, b) = design.formula.predictors, solution.coefficients[:, 0].tolist()
    plain = (
        design.terms[-1].factors == (Variable(variable),) and fit.dataset.columns[variable].kind == "number"
    )
    if not plain or not b or fit.dataset.sample[variable].nunique() <= 2:
        return None
    spread, slope = half_width(fit, np.array([[-1 / b, a / b**2], [0, 1]])).tolist()
    if not slope < abs(b):
        return Sigmoid(variable, Estimate(-a / b), Estimate(1 / b))
    return Sigmoid(
        variable,
        Estimate(-a / b, -a / b - spread, -a / b + spread),
        Estimate(1 / b, 1 / (b + slope), 1 / (b - slope)),
    )


@once_per_variable
def partial_curve(fit: Fit, variable: str) -> tuple[Floats, Floats]:
    """The variable's terms over the middle 95% of its values, averaged over the other predictors."""
    values = fit.dataset.sample[variable].to_numpy(float)
    grid = np.unique(np.quantile(values, np.linspace(0.025, 0.975, 25), method="nearest"))
    if len(grid) < 5:
        grid = np.unique(np.quantile(np.unique(values), np.linspace(0, 1, 25), method="nearest"))
    derived = moving_with(fit, variable)
    settings = [Setting(variable, value, derived=derived) for value in grid]
    return grid, effect_margins(fit, settings, plotted_rows(fit)).value[:, 0]


def power_of_ten(most: float) -> float:
    return float(10.0 ** np.floor(np.log10(most) + 1e-9))
