"""Slopes that differ between the groups of a mixed model, though it gives them all one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import fdtrc

from regreport.core.arrays import Floats, Ints
from regreport.design.expressions import variables_of
from regreport.design.formula import RandomTerm
from regreport.design.matrix import Term
from regreport.diagnostics.search.workspace import Workspace
from regreport.inference.fit import Fit

LEAST_GROUPS, LEAST_SPARE, MOST_COLUMNS = 5, 5, 3
VARIES = 1e-9  # the least sum of squares within a group, over that of the whole column


@dataclass(frozen=True)
class SharedSlope:
    """A column of the fixed part that a random term leaves out."""

    random: RandomTerm
    term: Term
    column: int
    x: Floats  # centred within each group
    along: Floats  # the root of each row's working weight, by which x is multiplied
    codes: Ints
    squares: Floats  # of x, in each group; 0 where it does not vary
    cells: int  # for a factor, how many pairs of a group and a level there are

    @property
    def groups(self) -> int:
        return int(np.count_nonzero(self.squares))

    @property
    def freed(self) -> RandomTerm:
        """The random term that gives each group its own."""
        if self.is_nested:
            return RandomTerm((*self.random.by, *self.term.variables))
        return replace(self.random, slopes=(*self.random.slopes, self.term.factors))

    @property
    def is_nested(self) -> bool:
        """A factor of three or more levels, with repeats in each cell as in a split plot, needs only one
        variance, where its slopes would need many."""
        return len(self.term.columns) > 1 and 0 < self.cells <= len(self.x) / 2

    @property
    def spare(self) -> int:
        return len(self.x) - len(self.squares) - self.groups

    def test(self, errors: Floats) -> tuple[float, float]:
        """The p-value of the F test for a slope in each group, and the variance of the pooled slope across
        groups over what one error variance gives it."""
        errors = _centred(errors, self.codes, self.along)
        scores = np.bincount(self.codes, self.x * errors)
        scores = scores - self.squares * scores.sum() / self.squares.sum()
        between = float(np.sum(scores**2 / np.where(self.squares, self.squares, np.inf)))
        total = float(errors @ errors)
        statistic = between / (self.groups - 1) / (max(total - between, 1e-300) / self.spare)
        assumed = total / (len(errors) - len(self.squares)) * self.squares.sum()
        found = scores @ scores * self.groups / (self.groups - 1)
        return float(fdtrc(self.groups - 1, self.spare, statistic)), float(found / (assumed or 1))


def shared_slopes(fit: Fit, space: Workspace) -> Iterator[SharedSlope]:
    design, along = fit.design, np.ones(len(space))
    if design.formula.random and not fit.family.least_squares:
        rows = fit.examined.take(space.places)
        along = np.abs(rows.linearize(fit.solution.coefficients).mixing[0, 0]) + 1e-9
    for random in design.formula.random:
        codes = space.frame.groupby(list(random.by), observed=True).ngroup().to_numpy()
        alike = [other for other in design.formula.random if other.by == random.by]
        taken = {name for other in alike for slope in other.slopes for name in variables_of(*slope)}
        taken |= {
            name for other in design.formula.random if set(random.by) <= set(other.by) for name in other.by
        }
        for term in design.terms:
            is_simple = len(term.factors) == 1 and len(term.columns) <= MOST_COLUMNS
            if not is_simple or taken & set(term.variables):
                continue
            is_factor = design.is_categorical(term.variables[0])
            cells = space.frame.groupby([codes, *term.variables], observed=True).ngroups if is_factor else 0
            for column in term.columns:
                values = fit.problem.sample.x[space.places, column]
                x = _centred(values * along, codes, along)
                squares = np.asarray(np.bincount(codes, x * x), float)
                squares[squares <= VARIES * values.var() * np.mean(along**2)] = 0
                slope = SharedSlope(random, term, column, x, along, codes, squares, cells)
                if slope.groups >= LEAST_GROUPS and slope.spare >= LEAST_SPARE:
                    yield slope


def _centred(values: Floats, codes: Ints, along: Floats) -> Floats:
    levels = np.bincount(codes, values * along) / np.bincount(codes, along * along)
    return np.asarray(values - along * levels[codes])
