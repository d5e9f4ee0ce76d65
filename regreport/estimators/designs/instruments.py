"""Two-stage least squares.

The rows are reworked so that least squares on them is this fit: their columns are the first stage's fitted
values X̂, and their response is X̂b + u, for the structural residual u = y − Xb. Every sandwich then holds.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from regreport.core.arrays import Floats, Mask
from regreport.core.errors import DataError
from regreport.core.rank import Regression, factorize, regress
from regreport.core.triangle import merge_triangles, triangle
from regreport.core.words import count, listing
from regreport.design.instruments import written
from regreport.estimators.blocks import Block
from regreport.estimators.groups.absorbed import Sweep, solve_absorbed, sweep
from regreport.estimators.groups.dummies import Layout
from regreport.estimators.least_squares import fold_triangles, training_triangles, weighted_triangle
from regreport.estimators.problem import Problem, too_few_rows
from regreport.estimators.solution import NO_LIKELIHOOD, Solution

METHOD = "two-stage least squares"


@dataclass(frozen=True)
class Stages:
    endogenous: Mask
    first: Floats  # from the columns and then the instruments to the endogenous columns' fitted values
    second: Regression
    instruments: int  # that add to the controls and to each other

    @classmethod
    def of(cls, upper: Floats, endogenous: Mask) -> "Stages":
        """From the R factor of the columns, the instruments and the response."""
        x = upper[:, : len(endogenous)].copy()
        exogenous = np.append(~endogenous, np.ones(len(upper) - len(endogenous) - 1, bool))
        span = factorize(triangle(upper[:, :-1] * exogenous))
        first = span.root @ ((upper[:, :-1] @ span.root).T @ x[:, endogenous])
        x[:, endogenous] = upper[:, :-1] @ first
        second = regress(triangle(x, upper[:, -1]))
        return cls(endogenous, first, second, int(span.kept[len(endogenous) :].sum()))

    def rework(self, rows: Block) -> Block:
        """Its `instruments` are followed by the first stage's residuals."""
        assert rows.instruments is not None
        x = rows.x.copy(order="F")
        x[:, self.endogenous] = np.hstack([rows.x, rows.instruments]) @ self.first
        missed = (rows.x - x)[:, self.endogenous]
        y = rows.y - missed @ self.second.coefficients[self.endogenous]
        return replace(
            rows, x=x, y=y, instruments=np.hstack([rows.instruments, missed]), observed=rows.original
        )


def solve_instruments(problem: Problem) -> Solution:
    endogenous = problem.design.endogenous
    if problem.options.absorb:
        found = solve_absorbed(problem, partial(_within, problem), METHOD)
    else:
        found = _unabsorbed(problem)
    return replace(
        found,
        held=endogenous,
        figures=NO_LIKELIHOOD,
        own_leverage=partial(_own_leverage, endogenous, found.root),
        refit=partial(_refit, endogenous),
    )


def _unabsorbed(problem: Problem) -> Solution:
    triangles = fold_triangles(problem.blocks.map(_widened), problem.dataset.folds.count)
    stages = _identified(problem, merge_triangles(*triangles))
    folds = (Stages.of(upper, stages.endogenous) for upper in training_triangles(triangles, problem))
    return Solution(
        coefficients=stages.second.coefficients[:, None],
        estimable=stages.second.kept,
        root=stages.second.root,
        parameters=stages.second.rank,
        fold_coefficients=np.array([fold.second.coefficients for fold in folds])[..., None],
        method=METHOD,
        working=problem.blocks.map(stages.rework),
        working_sample=stages.rework(problem.sample),
    )


def _within(problem: Problem, rows: Block, layout: Layout, intercept: bool) -> Sweep:
    found, size = sweep(_widened(rows), layout, intercept), rows.x.shape[1]
    stages = _identified(problem, weighted_triangle(found.rows))
    swept = replace(found.rows, x=found.rows.x[:, :size], instruments=found.rows.x[:, size:])
    own = [*range(size), -1]
    return replace(
        found,
        rows=stages.rework(swept),
        fit=stages.second,
        effects=[effects[:, own] for effects in found.effects],
        means=found.means[own],
        lost=found.lost[own],
    )


def _widened(rows: Block) -> Block:
    assert rows.instruments is not None
    return replace(rows, x=np.hstack([rows.x, rows.instruments]))


def _identified(problem: Problem, upper: Floats) -> Stages:
    design, size = problem.design, len(problem.design.names)
    stages = Stages.of(upper, design.endogenous)
    span, controls = (factorize(triangle(upper[:, :size] * kept)) for kept in (True, ~design.endogenous))
    needed, labels = span.rank - controls.rank, listing(np.array(design.labels)[design.endogenous])
    others = "the controls and the fixed effects" if problem.options.absorb else "the controls"
    if problem.dataset.rows_used <= controls.rank + stages.instruments + needed:
        raise too_few_rows(problem.dataset, size + len(upper) - size - 1)
    if needed < design.endogenous.sum() and not (needed and span.kept[~design.endogenous].all()):
        raise DataError(f"{labels} never varies apart from {others}, so no instrument can show its effect.")
    if stages.instruments < needed:
        idle = len(upper) - size - 1 > stages.instruments
        raise DataError(
            f"Too few instruments: {count(needed, 'endogenous column')} ({labels}) "
            f"{'need' if needed > 1 else 'needs'} at least {needed}, and "
            f"{written(design.formula.instruments)} "
            f"gives {stages.instruments}{f' beyond {others}' if idle else ''}. Add an instrument."
        )
    if stages.second.rank < span.rank:
        raise DataError(
            f"The instruments do not move {labels} apart from {others} and from each other, so the effect "
            "has no estimate. Use other instruments."
        )
    return stages


def _own_leverage(endogenous: Mask, root: Floats, rows: Block) -> Floats:
    """w·xᵀ(X̂ᵀWX̂)⁻¹x̂, the weight of a row's response in its own fitted value, as AER has it."""
    assert rows.instruments is not None
    projected = rows.x @ root
    actual = projected + rows.instruments[:, -endogenous.sum() :] @ root[endogenous]
    own = rows.weight / rows.counts * np.einsum("ij,ij->i", actual, projected)
    return np.asarray(own if rows.group_leverage is None else own + rows.group_leverage)


def _refit(endogenous: Mask, rows: Block) -> tuple[Floats, int]:
    found = Stages.of(weighted_triangle(_widened(rows.less_offset())), endogenous).second
    return found.coefficients[:, None], found.rank
