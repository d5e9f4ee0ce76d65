"""Least squares by QR over blocks, with any error model applied to the rows first."""

from dataclasses import replace
from functools import partial
from operator import add

import numpy as np
from scipy.linalg import cho_solve, lapack

from regreport.core.arrays import Floats, Ints
from regreport.core.errors import OptionError
from regreport.core.options import BY_FITTED
from regreport.core.rank import Regression, factorize, regress
from regreport.core.triangle import merge_triangles, triangle
from regreport.data.rows import MemoryRows, Rows
from regreport.estimators.blocks import Block, preceding
from regreport.estimators.noise.joint import (
    ErrorPlan,
    carry,
    fit_errors,
    rounding_scale,
    steps_before,
    usual_step,
)
from regreport.estimators.noise.robust import Robust
from regreport.estimators.problem import Problem, too_few_rows
from regreport.estimators.solution import Noise, Solution

ROBUST_PASSES = 60
FEW_VALUES = 2
WIDE, DOWNDATE_TOLERANCE = 600, 1e-11
REFINED_CELLS = 1_000_000
REFINED_FROM, REFINED_TO = 1e2, 1e7  # conditioning at which refinement is needed, and at which it fails
SETTLED, FLAT = 1e-3, 1e-4  # a step of a robust fit, in its scale; a fit beside the other values


def weighted_triangle(block: Block, *added: Floats) -> Floats:
    """The R factor of √w·[X | added columns | y]."""
    columns = (block.x, *added, block.y)
    if (block.weight == 1).all():
        return triangle(*columns)
    root_weight = np.sqrt(block.weight)
    return triangle(*((column.T * root_weight).T for column in columns))


def fold_triangles(blocks: Rows[Block], folds: int) -> list[Floats]:
    """One pass: an R factor for each fold, from which the fit and its cross-validation both follow."""

    def summarize(block: Block) -> list[Floats]:
        # One gather along each column is much faster than picking each fold's rows in turn.
        order = np.argsort(block.fold.astype(np.int8), kind="stable")
        columns = np.empty((block.x.shape[1] + 1, len(block)))
        np.take(block.x.T, order, axis=1, out=columns[:-1], mode="clip")
        columns[-1] = block.y[order]
        if (block.weight != 1).any():
            columns *= np.sqrt(block.weight[order])
        ends = np.cumsum(np.bincount(block.fold, minlength=folds))
        return [triangle(part.T) for part in np.split(columns, ends[:-1], axis=1)]

    return blocks.reduce(summarize, lambda earlier, later: list(map(merge_triangles, earlier, later)))


def solve_least_squares(problem: Problem) -> Solution:
    options, folds = problem.options, problem.dataset.folds
    rows = problem.dataset.rows_used
    interpolates = rows <= len(problem.design.names) and rows <= problem.span.rank
    if interpolates and (
        rows < len(problem.design.names) or options.variance or options.robust or options.ar1
    ):
        raise too_few_rows(problem.dataset, len(problem.design.names))
    blocks, sample, noise, converged = problem.blocks, problem.sample, Noise(), True
    if options.variance or options.robust or options.ar1:
        noise, start = _learn_noise(problem)
        blocks, (sample,) = (_whitened(rows, noise, problem) for rows in (blocks, MemoryRows([sample])))
        if noise.robust:
            blocks, sample, converged = _resist(blocks, sample, noise.robust, start)
    is_wide = len(problem.design.names) > WIDE and not problem.dataset.sampled
    triangles = [weighted_triangle(sample)] if is_wide else fold_triangles(blocks, folds.count)
    fit = regress(merge_triangles(*triangles))
    if not fit.rank:
        raise too_few_rows(problem.dataset, len(problem.design.names))
    coefficients = fit.coefficients if problem.dataset.sampled else _refined(fit, sample)
    held_out = (
        _downdated(triangles[0], sample, problem)
        if is_wide
        else [regress(upper).coefficients for upper in training_triangles(triangles, problem)]
    )
    reworked = blocks is not problem.blocks
    return Solution(
        coefficients=coefficients[:, None],
        estimable=fit.kept,
        root=fit.root,
        parameters=fit.rank,
        fold_coefficients=np.array(held_out)[..., None],
        method=_method(problem, noise),
        converged=converged,
        inference=not interpolates,
        noise=noise,
        working=blocks if reworked else None,
        working_sample=sample if reworked else None,
    )


def training_triangles(triangles: list[Floats], problem: Problem) -> list[Floats]:
    """The R factor of each split's training rows. Halves are shared, to save factorizations."""
    merged: dict[tuple[int, ...], Floats] = {(k,): upper for k, upper in enumerate(triangles)}

    def of(folds: tuple[int, ...]) -> Floats:
        if folds not in merged:
            gaps = [i for i in range(1, len(folds)) if folds[i] != folds[i - 1] + 1]
            cut = gaps[0] if gaps else len(folds) - 1 if folds[0] == 0 else 1
            merged[folds] = merge_triangles(of(folds[:cut]), of(folds[cut:]))
        return merged[folds]

    return [of(split.train) for split in problem.dataset.folds.splits]


def _downdated(upper: Floats, sample: Block, problem: Problem) -> list[Floats]:
    """Each split's coefficients from the normal equations less its other rows. With very many columns that is
    far quicker than a QR for each, and predictions can spare the digits."""
    lengths = np.linalg.norm(upper, axis=0) + 1e-300
    whole, found = (upper / lengths).T @ (upper / lengths), []
    for split in problem.dataset.folds.splits:
        rows = sample.take(~np.isin(sample.fold, split.train))
        lost = np.column_stack([rows.x, rows.y]) * np.sqrt(rows.weight)[:, None] / lengths
        gram = whole - lost.T @ lost
        factor, order, rank, _ = lapack.dpstrf(gram[:-1, :-1], tol=DOWNDATE_TOLERANCE)
        kept, coefficients = order[:rank] - 1, np.zeros(len(gram) - 1)
        coefficients[kept] = cho_solve((factor[:rank, :rank], False), gram[kept, -1], check_finite=False)
        found.append(coefficients * lengths[-1] / lengths[:-1])
    return found


def _refined(fit: Regression, block: Block) -> Floats:
    """One step of iterative refinement in extended precision, where the design is ill-conditioned."""
    if block.x.size > REFINED_CELLS:
        return fit.coefficients
    lengths = np.linalg.norm(block.x * np.sqrt(block.weight)[:, None], axis=0)
    if not REFINED_FROM < np.abs(fit.root * lengths[:, None]).max() < REFINED_TO:
        return fit.coefficients
    x = block.x.astype(np.longdouble)
    gradient = (block.weight * (block.y - x @ fit.coefficients)) @ x
    return np.asarray(fit.coefficients + fit.root @ (fit.root.T @ gradient.astype(float)))


def variance_is_grouped(problem: Problem, name: str) -> bool:
    design, sample = problem.design, problem.dataset.sample
    if name in design.formula.predictors and design.is_categorical(name):
        return True
    return problem.dataset.columns[name].kind == "text" or sample[name].nunique() <= FEW_VALUES


def _learn_noise(problem: Problem) -> tuple[Noise, Floats]:
    sample, options = problem.sample, problem.options
    root = factorize(weighted_triangle(sample)[:-1, :-1]).root
    by_fitted = options.variance == BY_FITTED
    grouped = sample.driver is not None and variance_is_grouped(problem, str(options.variance_column))
    steps = None if sample.time is None else steps_before(sample.time, usual_step(sample.time))
    plan = ErrorPlan(sample.driver, by_fitted, grouped, options.ar1, options.robust, steps)
    least = rounding_scale(sample.y, sample.weight)
    fit = fit_errors(sample.x @ root, sample.y, sample.weight, plan, least, options.seed, tolerance=1e-6)
    if fit.robust and _follows_ties(sample.y, fit.fitted):
        raise OptionError(
            f"Most rows have the very same {problem.outcome.name}, so a robust fit would follow those "
            "and ignore all the others. Leave out --robust, or model the other rows by themselves."
        )
    coefficients = root @ fit.coefficients
    return Noise(
        fit.variance, fit.rho, fit.robust, coefficients.tolist() if by_fitted else None
    ), coefficients


def _follows_ties(y: Floats, fitted: Floats) -> bool:
    """Whether most rows share one response, and the fit is flat at that value."""
    middle = np.median(y)
    others = np.abs(y - middle)[y != middle]
    return bool(0 < len(others) < len(y) / 2 and np.abs(fitted - middle).max() < FLAT * np.median(others))


def _whitened(blocks: Rows[Block], noise: Noise, problem: Problem) -> Rows[Block]:
    """The rows with the variance model in their weights and, for AR(1), as Prais-Winsten differences."""
    weighted = blocks.map(
        lambda b: replace(b, weight=b.weight / noise.variances(b.x, b.driver), observed=b.original)
    )
    if not noise.rho or problem.sample.time is None:
        return weighted
    before, step = preceding(weighted), usual_step(problem.sample.time)

    def difference(block: Block) -> Block:
        lead = before(block)
        assert block.time is not None and lead.time is not None
        steps = steps_before(block.time, step, lead.time[0] if len(lead) else -np.inf)
        carried, shrink = carry(noise.rho, steps)
        first = lead if len(lead) else block.take(slice(1))  # the first row of all carries nothing

        def lagged(name: str) -> Floats:
            return np.concatenate([getattr(first, name), getattr(block, name)])[: len(block)]

        carried *= np.sqrt(lagged("weight") / block.weight)
        x = (block.x - carried[:, None] * lagged("x")) * shrink[:, None]
        return replace(block, x=x, y=(block.y - carried * lagged("y")) * shrink, steps=steps)

    return weighted.map(difference)


def _resist(
    blocks: Rows[Block], sample: Block, robust: Robust, start: Floats
) -> tuple[Rows[Block], Block, bool]:
    """Iterate to the M-estimate, then rework the rows so that weighted least squares returns it and
    its sandwich covariance is the M-estimate's: weights ψ(r)/r, and errors scaled by 1 / mean ψ′."""
    residuals = np.sqrt(sample.weight) * (sample.y - sample.x @ start)
    mean_trust = float(robust.weights(residuals).mean())
    stretch = mean_trust / max(float(robust.slopes(residuals).mean()), 0.05)

    def reweighted(coefficients: Floats, block: Block) -> Floats:
        trust = robust.weights(np.sqrt(block.weight) * (block.y - block.x @ coefficients)) + 1e-12
        return weighted_triangle(replace(block, weight=block.weight * trust))

    converged = False
    for _ in range(ROBUST_PASSES):
        upper = blocks.reduce(partial(reweighted, start), merge_triangles)
        previous, start = start, regress(upper).coefficients
        if converged := bool(np.linalg.norm(upper[:-1, :-1] @ (start - previous)) < SETTLED * robust.scale):
            break

    def pseudo_values(block: Block) -> Block:
        fitted = block.x @ start
        errors = block.y - fitted
        trust = robust.weights(np.sqrt(block.weight) * errors) / mean_trust + 1e-12
        return replace(block, y=fitted + errors * stretch, weight=block.weight * trust)

    return blocks.map(pseudo_values), pseudo_values(sample), converged


def _method(problem: Problem, noise: Noise) -> str:
    method = (
        "weighted least squares" if problem.options.weights or noise.variance else "ordinary least squares"
    )
    if noise.robust:
        method = (
            "robust MM regression" if noise.robust.degrees is None else "regression with Student-t errors"
        )
    elif noise.rho:
        method = "generalized least squares"
    return f"{method} with AR(1) errors" if noise.rho else method


def normal_equations(blocks: Rows[Block], columns: Ints) -> Floats:
    """[XᵀWX | XᵀWy] for these columns."""
    return blocks.reduce(
        lambda b: (b.x[:, columns].T * b.weight) @ np.column_stack([b.x[:, columns], b.y]), add
    )
