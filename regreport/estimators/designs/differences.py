"""Differences in differences by imputation (Gardner; Borusyak, Jaravel and Spiess).

A model with fixed effects is fitted to the untreated rows, and the effect is its mean miss on the treated
ones. That is a weighted sum of all the responses, so the rows can be reworked until least squares on them
gives the same sum. Its clustered errors then allow for both stages.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from regreport.core.arrays import Floats, Mask
from regreport.core.errors import DataError
from regreport.core.rank import factorize, regress
from regreport.core.triangle import triangle
from regreport.estimators.blocks import Block
from regreport.estimators.designs.panel import declared_panel
from regreport.estimators.groups.absorbed import WHOLLY, Sweep, solve_absorbed
from regreport.estimators.groups.dummies import Dummies, Layout
from regreport.estimators.least_squares import weighted_triangle
from regreport.estimators.problem import Problem
from regreport.estimators.solution import NO_LIKELIHOOD, Solution

METHOD = "two-stage differences in differences"
FAINT = 1e-12  # the weight of a treated row, which keeps a level that has no other from dividing by zero
BALANCED = 1e-5


class Untreated:
    """Least squares with fixed effects on the untreated rows, and its residuals on all."""

    def __init__(self, rows: Block, untreated: Mask, layout: Layout, intercept: bool = True) -> None:
        self.weight, self.groupings = rows.weight * untreated, layout.groupings
        self.dummies = Dummies(layout, np.where(untreated, rows.weight, FAINT * rows.weight))
        both = np.column_stack([rows.x, rows.y])
        self.means = self.weight @ both / self.weight.sum() * intercept
        self.centred = both - self.means
        self.effects = self.dummies.effects(self.centred)
        left = self.centred - self._at_rows(self.effects)
        self.lost = self.weight @ left**2 <= WHOLLY**2 * (rows.weight @ self.centred**2)
        self.x = left[:, :-1] * ~self.lost[:-1]
        self.fit = regress(weighted_triangle(replace(rows, x=self.x, y=left[:, -1], weight=self.weight)))
        self.residuals = left[:, -1] - self.x @ self.fit.coefficients
        # The rows whose every level has an untreated one.
        self.is_known = np.all([np.bincount(g.codes, untreated)[g.codes] > 0 for g in self.groupings], axis=0)

    def shares_of_mean(self, cases: Floats) -> Floats:
        """v, such that v·y is this mean of the treated rows' residuals."""
        own = cases / cases.sum()
        effects = self._at_rows(self.dummies.effects((own / self.dummies.weight)[:, None]))[:, 0]
        return np.asarray(own - self.weight * effects - self.shares_of(own @ self.x))

    def shares_of(self, contrast: Floats) -> Floats:
        """v, such that v·y is this contrast of the coefficients."""
        return np.asarray(self.weight * (self.x @ (self.fit.root @ (contrast @ self.fit.root))))

    def is_unbiased(self, shares: Floats, treatment: int) -> bool:
        """Whether the other columns and the fixed effects all cancel from v·y."""
        others = np.delete(self.centred[:, :-1], treatment, axis=1)
        sizes = np.abs(others).max(axis=0, initial=0) + 1e-12 * np.abs(np.delete(self.means[:-1], treatment))
        levels = max(np.abs(np.bincount(g.codes, shares)).max() for g in self.groupings)
        return bool(levels < BALANCED and (np.abs(shares @ others) <= BALANCED * sizes).all())

    def _at_rows(self, effects: list[Floats]) -> Floats:
        return np.asarray(sum(own[g.codes] for g, own in zip(self.groupings, effects, strict=True)))


def solve_differences(problem: Problem) -> Solution:
    column = declared_panel(problem.dataset, problem.design, problem.options).column
    found = solve_absorbed(problem, partial(_within, problem, column), METHOD)
    return replace(found, held=np.arange(len(found.estimable)) == column, figures=NO_LIKELIHOOD)


def _within(problem: Problem, column: int, rows: Block, layout: Layout, intercept: bool) -> Sweep:
    treated = rows.x[:, column] > 0
    first = Untreated(rows, ~treated, layout, intercept)
    # A sample, or a part of the rows, may lose what a treated row was compared with.
    cases, kept = rows.weight * (treated & first.is_known), first.fit.kept.copy()
    instruments, residuals = [first.x[:, kept] * ~treated[:, None]], first.residuals * first.is_known
    if cases.any():
        shares = first.shares_of_mean(cases)
        if not first.is_unbiased(shares, column):
            raise DataError(
                "The untreated rows cannot say what the treated ones would have been: some term varies only "
                "under treatment, or the treated units share no period with the others. Leave out any term "
                f"that follows from {problem.options.focus}."
            )
        kept[column] = True
        instruments.append((shares / rows.weight)[:, None])
        residuals = residuals - np.average(residuals, weights=cases) * (cases > 0)
    span = np.hstack(instruments)
    basis = span @ factorize(triangle(span * np.sqrt(rows.weight)[:, None])).root
    projected = basis @ ((basis.T * rows.weight) @ first.centred) * np.append(kept, True) + first.means
    working = replace(rows, x=projected[:, :-1], y=projected[:, -1] + residuals)
    return Sweep(
        working,
        regress(weighted_triangle(working)),
        first.effects,
        first.means,
        first.lost & ~np.append(kept, False),
        0.0,
        Dummies(layout, rows.weight),
    )
