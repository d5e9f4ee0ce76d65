"""The maximum of the likelihood, or under separation the limit that the likelihood tends to."""

from collections.abc import Callable
from functools import partial

import numpy as np

from regreport.core.arrays import Floats, Mask
from regreport.core.errors import DataError
from regreport.estimators.blocks import Block
from regreport.estimators.irls import MAX_ITERATIONS, Newton, irls, irls_in_memory, probe, reach
from regreport.estimators.problem import Problem, too_few_rows
from regreport.estimators.separation import Separation, find_separation, separation_remark
from regreport.estimators.solution import Solution
from regreport.families.linear import unflatten

METHOD = "{} (iteratively reweighted least squares)"
# In standard errors. The last step is still taken, so the error left is about the square of these.
EXACT, LARGE_DATA, FOLD, ROUGH = 1e-7, 1e-3, 1e-3, 0.1
# Log-odds at which a probability is 0 or 1 to the last digit.
CERTAIN = 40
MANY_COEFFICIENTS = 200


def zero_start(problem: Problem) -> Floats:
    """Refuses a problem with too few rows."""
    columns, rows = len(problem.design.names), problem.dataset.rows_used
    if rows <= columns and rows <= problem.span.rank:
        raise too_few_rows(problem.dataset, columns)
    return np.zeros((columns, problem.outcome.width))


def rough_start(problem: Problem) -> Floats:
    """Least squares on the family's starting values or, if that leaves the mean's range, on their mean."""
    zero, sample, root = zero_start(problem), problem.sample, problem.span.root
    wanted = problem.family.start(sample.y)
    if not wanted.any() and sample.offset is None:
        return zero
    offset = sample.predictor(zero)
    starts = [
        root @ (root.T @ (sample.x.T @ target))
        for target in (wanted - offset, 0 * wanted + (wanted - offset).mean())
    ]
    best = min(starts, key=lambda start: np.nan_to_num(sample.deviance(start), nan=np.inf, posinf=np.inf))
    if not np.isfinite(sample.deviance(best)):
        raise DataError(
            f"With the {problem.family.link_name} link no mean can be found that is possible for every "
            "row. Try another --link."
        )
    return best


def noise_unit(problem: Problem, start: Floats) -> float:
    """About the root of the dispersion, by which a tolerance in standard errors must be multiplied."""
    spread = float(np.sqrt(problem.sample.deviance(start) / len(problem.sample)))
    return 1.0 if problem.outcome.classes else max(spread, 1e-8 if problem.family.has_scale else 1.0)


def solve_likelihood(problem: Problem) -> Solution:
    first, sampled = rough_start(problem), problem.dataset.sampled
    unit = noise_unit(problem, first)
    tolerance, sides = unit * (LARGE_DATA if sampled else EXACT), problem.family.sides(problem.sample.y)
    may_separate = sides is None or not np.all(sides)
    fit = attempt = (probe if may_separate else irls_in_memory)(problem.sample, first, tolerance)
    if may_separate and (separation := find_separation(problem, attempt)):
        return _limit(problem, separation)
    if sampled or not attempt.converged:
        # Where only the sample is separated, its fit is far out and a poor start.
        fit = irls(problem.blocks, attempt.coefficients if attempt.converged else first, tolerance)
    _refuse_edge(problem, fit.coefficients)
    # The tolerance is on all the coefficients together, so each of very many needs less.
    rough = ROUGH * np.sqrt(first.size) if first.size > MANY_COEFFICIENTS else ROUGH if sampled else FOLD
    refit = partial(irls_in_memory, tolerance=unit * rough)
    stopped = f"The fit did not converge in {MAX_ITERATIONS} iterations, so it has no standard errors."
    return Solution(
        coefficients=fit.coefficients,
        estimable=fit.estimable,
        root=fit.root,
        parameters=fit.root.shape[1],
        fold_coefficients=fit_folds(problem, refit, fit.coefficients, fit.kept),
        method=METHOD.format(problem.family.method),
        converged=fit.converged,
        iterations=len(fit.deviances),
        inference=fit.converged,
        remarks=() if fit.converged else (stopped,),
    )


def _refuse_edge(problem: Problem, coefficients: Floats) -> None:
    """There a row has no variance, and so all the weight. Neither Newton's steps nor Wald's errors hold."""
    sample, family = problem.sample, problem.family
    if (rows := family.at_edge(sample.y, sample.predictor(coefficients))).any():
        raise DataError(
            f"With the {family.link_name} link the best fit puts the mean of {problem.outcome.name} at "
            f"{sample.y[rows][0]:g}, as in row {sample.row[rows][0]}, and no standard error holds at that "
            "limit. Leave out --link. For differences, --family gaussian --cov HC3 also serves, and for "
            "ratios --family quasipoisson --cov HC3."
        )


def fit_folds(
    problem: Problem, refit: Callable[[Block, Floats], Newton], start: Floats, kept: Mask
) -> Floats:
    def fit_one(rows: Block) -> Floats:
        fit = refit(rows, start)
        # A coefficient that only the held-out rows determine must not keep the value they gave it.
        return (
            fit.coefficients
            if fit.kept.sum() >= kept.sum()
            else refit(
                rows, np.where(unflatten(1.0 * fit.kept, len(start)), rough_start(problem), 0)
            ).coefficients
        )

    return problem.refit_folds(fit_one)


def rough_folds(problem: Problem) -> Floats:
    """Fold fits for separated data, stopped once the likelihood has all but ceased to rise."""
    start = irls_in_memory(problem.sample, rough_start(problem), tolerance=2.0)
    return fit_folds(problem, partial(irls_in_memory, tolerance=ROUGH), start.coefficients, start.kept)


def _limit(problem: Problem, separation: Separation) -> Solution:
    """The separated rows are pushed to certainty, and the rest are fitted as usual."""
    start = separation.finite_start if problem.family.is_softmax else rough_start(problem)
    start = start + (CERTAIN + reach(problem.sample.x, start).max()) * separation.direction
    fit = irls(problem.blocks, start, LARGE_DATA if problem.dataset.sampled else 1e-6, free=separation.free)
    _refuse_edge(problem, fit.coefficients)
    return Solution(
        coefficients=fit.coefficients,
        estimable=separation.estimable,
        root=fit.root,
        parameters=int(separation.estimable.sum()) * problem.outcome.width,
        fold_coefficients=rough_folds(problem),
        method=METHOD.format(problem.family.method),
        converged=False,
        iterations=len(fit.deviances),
        inference=fit.converged,
        infinite=separation.infinite,
        remarks=(separation_remark(problem, separation),),
        detail=separation,
    )
