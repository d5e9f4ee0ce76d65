"""The maximum-likelihood classifier, or under separation the limit that the likelihood tends to."""

from collections.abc import Callable
from functools import partial

import numpy as np

from regreport.core.arrays import Floats, Mask
from regreport.estimators.blocks import Block
from regreport.estimators.irls import MAX_ITERATIONS, Newton, irls, irls_in_memory, probe, reach
from regreport.estimators.problem import Problem, too_few_rows
from regreport.estimators.separation import Separation, find_separation, separation_remark
from regreport.estimators.solution import Solution

METHOD = "maximum likelihood, by iteratively reweighted least squares"
# In standard errors. The last step is still taken, so the error left is about the square of these.
EXACT, LARGE_DATA, FOLD, ROUGH = 1e-7, 1e-3, 1e-3, 0.1
# Log-odds at which a probability is 0 or 1 to the last digit.
CERTAIN = 40


def zero_start(problem: Problem) -> Floats:
    """Refuses a problem with too few rows."""
    columns, rows = len(problem.design.names), problem.dataset.rows_used
    if rows <= columns and rows <= problem.span.rank:
        raise too_few_rows(problem.dataset, columns)
    return np.zeros((columns, problem.outcome.width))


def solve_likelihood(problem: Problem) -> Solution:
    zero, sampled = zero_start(problem), problem.dataset.sampled
    fit = attempt = probe(problem.sample, zero, LARGE_DATA if sampled else EXACT)
    if separation := find_separation(problem, attempt):
        return _limit(problem, separation)
    if sampled or not attempt.converged:
        # Where only the sample is separated, its fit is far out and a poor start.
        start = attempt.coefficients if attempt.converged else zero
        fit = irls(problem.blocks, start, LARGE_DATA if sampled else EXACT)
    refit = partial(irls_in_memory, tolerance=ROUGH if sampled else FOLD)
    stopped = f"The fit did not converge in {MAX_ITERATIONS} iterations, so it has no standard errors."
    return Solution(
        coefficients=fit.coefficients,
        estimable=fit.estimable,
        root=fit.root,
        parameters=fit.root.shape[1],
        fold_coefficients=fit_folds(problem, refit, fit.coefficients, fit.kept),
        method=METHOD,
        converged=fit.converged,
        iterations=len(fit.deviances),
        inference=fit.converged,
        remarks=() if fit.converged else (stopped,),
    )


def fit_folds(
    problem: Problem, refit: Callable[[Block, Floats], Newton], start: Floats, kept: Mask
) -> Floats:
    def fit_one(rows: Block) -> Floats:
        fit = refit(rows, start)
        # A coefficient that only the held-out rows determine must not keep the value they gave it.
        return (refit(rows, 0 * start) if fit.kept.sum() < kept.sum() else fit).coefficients

    return problem.refit_folds(fit_one)


def rough_folds(problem: Problem) -> Floats:
    """Fold fits for separated data, stopped once the likelihood has all but ceased to rise."""
    start = irls_in_memory(problem.sample, zero_start(problem), tolerance=2.0)
    return fit_folds(problem, partial(irls_in_memory, tolerance=ROUGH), start.coefficients, start.kept)


def _limit(problem: Problem, separation: Separation) -> Solution:
    """The separated rows are pushed to certainty, and the rest are fitted as usual."""
    start = separation.finite_start
    start = start + (CERTAIN + reach(problem.sample.x, start).max()) * separation.direction
    fit = irls(problem.blocks, start, LARGE_DATA if problem.dataset.sampled else 1e-6, free=separation.free)
    return Solution(
        coefficients=fit.coefficients,
        estimable=separation.estimable,
        root=fit.root,
        parameters=int(separation.estimable.sum()) * problem.outcome.width,
        fold_coefficients=rough_folds(problem),
        method=METHOD,
        converged=False,
        iterations=len(fit.deviances),
        inference=fit.converged,
        infinite=separation.infinite,
        remarks=(separation_remark(problem, separation),),
        detail=separation,
    )
