"""A classifier's effects on the scale of probability."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats
from regreport.design.expressions import Variable
from regreport.diagnostics.measures.calibration import Estimate
from regreport.families.softmax import probabilities
from regreport.inference.effects import Effect
from regreport.inference.fit import Fit, critical_value


@dataclass(frozen=True)
class Chances:
    """Each class's mean probability, with its gradient in the coefficients."""

    mean: Floats
    gradient: Floats


@dataclass(frozen=True)
class Crowd:
    """The rows over which probabilities are averaged."""

    fit: Fit
    frame: pd.DataFrame
    x: Floats
    shares: Floats

    def chances(self, variable: str, value: Any) -> Chances:
        """With one variable set to `value` in every row, and the others as they are."""
        design, x = self.fit.design, self.x.copy()
        for term in design.terms:
            if variable in term.variables and term.columns:
                others = [name for name in term.variables if name != variable]
                frame = self.frame[others].copy() if others else pd.DataFrame(index=[0])
                frame[variable] = value
                x[:, term.columns.start : term.columns.stop] = design.term_matrix(term, frame)
        p = probabilities(x @ self.fit.solution.coefficients)
        weighted = p.T * self.shares
        gradient = [(np.eye(len(weighted))[:, [k]] - p[:, k]) * weighted @ x for k in range(1, p.shape[1])]
        return Chances(weighted.sum(axis=1), np.hstack(gradient))


@dataclass(frozen=True)
class Move:
    """One variable going from a value to another."""

    effects: tuple[Effect, ...]  # on each linear predictor
    before: Floats  # each class's mean probability
    after: Floats
    margin: Floats  # of the difference, by the delta method; NaN without standard errors

    @property
    def change(self) -> Floats:
        return self.after - self.before

    @property
    def defined(self) -> bool:
        return not any(np.isnan(effect.estimate) for effect in self.effects)


@dataclass(frozen=True)
class Sigmoid:
    """p = 1 / (1 + exp(−(x − midpoint) / scale))."""

    variable: str
    midpoint: Estimate
    scale: Estimate


def crowd_of(fit: Fit, most: int) -> Crowd:
    """Rows evenly spaced in predicted probability, which stand for them all better than a random few."""
    sample = fit.problem.sample
    order = np.argsort(fit.means[:, 0], kind="stable")
    size = min(len(order), max(200, min(most, 50 * most // fit.solution.coefficients.size)))
    chosen = order[(2 * np.arange(size) + 1) * len(order) // (2 * size)]
    frame = fit.dataset.sample[list(fit.design.formula.predictors)].iloc[chosen]
    return Crowd(fit, frame, sample.x[chosen], sample.weight[chosen] / sample.weight[chosen].sum())


def margin_of(fit: Fit, gradient: Floats) -> Floats:
    if not fit.solution.inference:
        return np.full(gradient.shape[:-1], np.nan)
    return critical_value(fit.options.level, np.inf) * fit.covariance.error_of(gradient)


def moves(fit: Fit, effects: tuple[Effect, ...]) -> list[Move]:
    width, found = fit.outcome.width, []
    crowd = crowd_of(fit, min(10_000, 300_000 // max(len(effects), 1)))
    for first in range(0, len(effects), width):
        effect = effects[first]
        start, end = (crowd.chances(effect.variable, value) for value in (effect.start, effect.end))
        margin = margin_of(fit, end.gradient - start.gradient)
        found.append(Move(effects[first : first + width], start.mean, end.mean, margin))
    return found


def sigmoid_of(fit: Fit) -> Sigmoid | None:
    """For an intercept a and one numeric predictor with slope b: midpoint −a/b and scale 1/b.

    They have intervals only where that of b excludes zero: by the delta method, and by inverting b's.
    """
    design, solution = fit.design, fit.solution
    if solution.coefficients.shape != (2, 1) or not design.formula.intercept or solution.infinite is not None:
        return None
    (variable, *_), (a, b) = design.formula.predictors, solution.coefficients[:, 0].tolist()
    plain = (
        design.terms[-1].factors == (Variable(variable),) and fit.dataset.columns[variable].kind == "number"
    )
    if not plain or not b or fit.dataset.sample[variable].nunique() <= 2:
        return None
    spread, slope = margin_of(fit, np.array([[-1 / b, a / b**2], [0, 1]])).tolist()
    if not slope < abs(b):
        return Sigmoid(variable, Estimate(-a / b), Estimate(1 / b))
    return Sigmoid(
        variable,
        Estimate(-a / b, -a / b - spread, -a / b + spread),
        Estimate(1 / b, 1 / (b + slope), 1 / (b - slope)),
    )
