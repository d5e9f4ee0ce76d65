"""Averages of predictions over the rows, with one variable set to a value and the others as they are.

Effects, contrasts, slopes and effect plots are all made of these.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats
from regreport.core.errors import DataError
from regreport.data.parse.cells import categorical, typed_frame
from regreport.data.rows import MemoryRows
from regreport.design.matrix import Design, Term
from regreport.inference.fit import Fit, is_estimable
from regreport.inference.smearing import smearing

PLOTTED_ROWS = 1_000
DIFFERENCE = 1e-5  # the step of a central difference, in standard deviations
Sums = tuple[Floats, Floats, Floats]  # for each setting: of the cases, the values and their gradients


@dataclass(frozen=True)
class Setting:
    variable: str
    value: Any = None  # a number or a level; None for each row's own
    shift: float = 0.0
    among: tuple[str, Any] | None = None  # a column and its value in the rows to average over

    def cases(self, frame: pd.DataFrame, cases: Floats) -> Floats:
        return cases if self.among is None else cases * (frame[self.among[0]] == self.among[1]).to_numpy()

    def applied(self, frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
        """These columns, with the variable set. Alone and fixed, it needs one row only."""
        columns = {name: frame[name].array for name in names if name != self.variable}
        if self.value is None:
            return typed_frame(
                {**columns, self.variable: frame[self.variable].to_numpy() + self.shift}, frame.index
            )
        index = frame.index if columns else frame.index[:1]
        is_text = isinstance(self.value, str)
        own = (
            categorical(np.zeros(len(index), int), [self.value])
            if is_text
            else np.full(len(index), self.value)
        )
        return typed_frame({**columns, self.variable: own}, index)


@dataclass(frozen=True)
class Margin:
    """Averages, and along a further last axis their gradients in the flattened coefficients."""

    value: Floats
    gradient: Floats

    def __getitem__(self, place: Any) -> Margin:
        return Margin(self.value[place], self.gradient[place])

    def __sub__(self, other: Margin) -> Margin:
        return Margin(self.value - other.value, self.gradient - other.gradient)

    def mapped(self, value: Floats, slope: Floats) -> Margin:
        """A function of it, from that function's value and slope."""
        return Margin(value, self.gradient * np.asarray(slope)[..., None])

    def __truediv__(self, divisor: float) -> Margin:
        return Margin(self.value / divisor, self.gradient / divisor)


def terms_with(design: Design, variable: str) -> list[Term]:
    return [term for term in design.terms if variable in term.variables and term.columns]


def interacts(design: Design, variable: str) -> bool:
    return any(len(term.variables) > 1 for term in terms_with(design, variable))


def plotted_rows(fit: Fit) -> pd.DataFrame:
    """A seeded part of the sample, for the many points of a curve."""
    sample = fit.dataset.sample
    return sample.iloc[
        np.sort(np.random.default_rng(fit.options.seed).permutation(len(sample))[:PLOTTED_ROWS])
    ]


def mean_margins(
    fit: Fit, settings: Sequence[Setting], rows: pd.DataFrame | None = None, own_units: bool = False
) -> Margin:
    """Settings × outputs: the mean response, or each class's probability. One pass, unless `rows` are
    given. `own_units` undoes any transform of the response."""
    design, family, coefficients = fit.design, fit.family, fit.solution.coefficients
    block_of, scale = fit.problem.block_of, fit.outcome.scale
    back = smearing(fit) if own_units and scale and scale.steps else None
    nudge = DIFFERENCE * float(fit.problem.sample.y.std())

    def sums(frame: pd.DataFrame) -> Sums:
        block = block_of(frame)
        x, every, usual = block.x.copy(order="F"), block.cases, block.predictor(coefficients)
        totals, values, gradients = [], [], []
        for setting in settings:
            columns, changed = _columns(design, setting, frame)
            predictor = usual + (changed - block.x[:, columns]) @ coefficients[columns]
            x[:, columns] = changed
            means, cases = family.mean(predictor), setting.cases(frame, every)
            totals.append(cases.sum())
            values.append(np.atleast_1d(cases @ (back(means) if back else means)))
            if back:
                cases = cases * (back(means + nudge) - back(means - nudge)) / (2 * nudge)
            gradients.append(family.mean_gradient(predictor, x, cases))
            x[:, columns] = block.x[:, columns]
        return np.array(totals), np.array(values), np.array(gradients)

    return _averaged(fit, sums, rows)


def term_margins(fit: Fit, settings: Sequence[Setting], rows: pd.DataFrame | None = None) -> Margin:
    """Settings × linear predictors: the part that the variable's own terms contribute to each."""
    design, coefficients, block_of = fit.design, fit.solution.coefficients, fit.problem.block_of
    if not any(s.value is None or s.among or interacts(design, s.variable) for s in settings):
        rows = fit.dataset.sample.iloc[:1]  # every row would give the same

    def sums(frame: pd.DataFrame) -> Sums:
        every, totals = block_of(frame).cases, np.zeros((len(settings), len(design.names)))
        cases = [setting.cases(frame, every) for setting in settings]
        for total, setting, own in zip(totals, settings, cases, strict=True):
            columns, changed = _columns(design, setting, frame)
            total[columns] = own @ changed
        gradients = np.einsum("jk,sp->sjkp", np.eye(coefficients.shape[1]), totals)
        return (
            np.array([own.sum() for own in cases]),
            totals @ coefficients,
            gradients.reshape(*gradients.shape[:2], -1),
        )

    return _averaged(fit, sums, rows)


def _columns(design: Design, setting: Setting, frame: pd.DataFrame) -> tuple[list[int], Floats]:
    """The columns that hold the variable, and their values; NaN if the setting leaves a term's domain."""
    terms = terms_with(design, setting.variable)
    columns = [column for term in terms for column in term.columns]
    changed = np.full((len(frame), len(columns)), np.nan, order="F")
    with suppress(DataError):
        for term in terms if len(frame) else ():
            start = columns.index(term.columns.start)
            changed[:, start : start + len(term.columns)] = design.term_matrix(
                term, setting.applied(frame, term.variables)
            )
    return columns, changed


def _averaged(fit: Fit, sums: Callable[[pd.DataFrame], Sums], rows: pd.DataFrame | None) -> Margin:
    frames = fit.dataset.rows if rows is None else MemoryRows([rows])
    total, values, gradients = frames.reduce(sums, lambda a, b: (a[0] + b[0], a[1] + b[1], a[2] + b[2]))
    return Margin(values / total[:, None], gradients / total[:, None, None])


def half_width(fit: Fit, gradient: Floats) -> Floats:
    """Of the interval, by the delta method; NaN without standard errors."""
    critical = fit.covariance.reference(gradient).critical(fit.options.level)
    return np.asarray(critical * fit.covariance.error_of(gradient))


def estimable_values(fit: Fit, margin: Margin) -> Floats:
    """NaN where the value rests on an aliased or infinite coefficient."""
    solution = fit.solution
    gradient = margin.gradient[..., : solution.coefficients.size]
    unknown = (
        np.zeros(gradient.shape[-1], bool) if solution.infinite is None else solution.infinite.ravel("F")
    )
    known = is_estimable(gradient, np.kron(np.eye(fit.outcome.width), fit.aliases))
    return np.where(known & ~(gradient[..., unknown] != 0).any(axis=-1), margin.value, np.nan)
