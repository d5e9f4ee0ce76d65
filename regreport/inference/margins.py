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
from scipy.special import stdtrit

from regreport.core.arrays import Floats
from regreport.core.errors import DataError
from regreport.data.parse.cells import categorical, typed_frame
from regreport.data.rows import MemoryRows
from regreport.design.matrix import Design, Term
from regreport.inference.fit import Fit

PLOTTED_ROWS = 1_000


@dataclass(frozen=True)
class Setting:
    variable: str
    value: Any = None  # a number or a level; None for each row's own
    shift: float = 0.0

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


def mean_margins(fit: Fit, settings: Sequence[Setting], rows: pd.DataFrame | None = None) -> Margin:
    """Settings × outputs: the mean response, or each class's probability. One pass, unless `rows` are
    given."""
    design, family, coefficients = fit.design, fit.family, fit.solution.coefficients
    block_of = fit.problem.block_of

    def sums(frame: pd.DataFrame) -> tuple[float, Floats, Floats]:
        block = block_of(frame)
        x, cases, usual = block.x.copy(order="F"), block.cases, block.predictor(coefficients)
        values, gradients = [], []
        for setting in settings:
            columns, changed = _columns(design, setting, frame)
            predictor = usual + (changed - block.x[:, columns]) @ coefficients[columns]
            x[:, columns] = changed
            values.append(np.atleast_1d(cases @ family.mean(predictor)))
            gradients.append(family.mean_gradient(predictor, x, cases))
            x[:, columns] = block.x[:, columns]
        return cases.sum(), np.array(values), np.array(gradients)

    return _averaged(fit, sums, rows)


def term_margins(fit: Fit, settings: Sequence[Setting], rows: pd.DataFrame | None = None) -> Margin:
    """Settings × linear predictors: the part that the variable's own terms contribute to each."""
    design, coefficients, block_of = fit.design, fit.solution.coefficients, fit.problem.block_of
    if not any(setting.value is None or interacts(design, setting.variable) for setting in settings):
        rows = fit.dataset.sample.iloc[:1]  # every row would give the same

    def sums(frame: pd.DataFrame) -> tuple[float, Floats, Floats]:
        cases, totals = block_of(frame).cases, np.zeros((len(settings), len(design.names)))
        for total, setting in zip(totals, settings, strict=True):
            columns, changed = _columns(design, setting, frame)
            total[columns] = cases @ changed
        gradients = np.einsum("jk,sp->sjkp", np.eye(coefficients.shape[1]), totals)
        return cases.sum(), totals @ coefficients, gradients.reshape(*gradients.shape[:2], -1)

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


def _averaged(
    fit: Fit, sums: Callable[[pd.DataFrame], tuple[float, Floats, Floats]], rows: pd.DataFrame | None
) -> Margin:
    frames = fit.dataset.rows if rows is None else MemoryRows([rows])
    total, values, gradients = frames.reduce(sums, lambda a, b: (a[0] + b[0], a[1] + b[1], a[2] + b[2]))
    return Margin(values / total, gradients / total)


def half_width(fit: Fit, gradient: Floats) -> Floats:
    """Of the interval, by the delta method; NaN without standard errors."""
    critical = stdtrit(fit.covariance.degrees_of(gradient), (1 + fit.options.level) / 2)
    return np.asarray(critical * fit.covariance.error_of(gradient))
