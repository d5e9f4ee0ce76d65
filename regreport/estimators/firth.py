"""Firth's classifier: it maximizes ℓ + ½ log det I, which is finite even under separation."""

from functools import partial

import numpy as np

from regreport.core.arrays import Floats
from regreport.core.rank import Factorization, factorize
from regreport.core.triangle import merge_triangles, triangle
from regreport.data.rows import MemoryRows, Rows
from regreport.estimators.blocks import Block
from regreport.estimators.irls import MAX_HALVINGS, Newton, evaluate, reach
from regreport.estimators.likelihood import EXACT, LARGE_DATA, ROUGH, fit_folds, zero_start
from regreport.estimators.problem import Problem
from regreport.estimators.solution import Solution
from regreport.families.linear import flatten, unflatten
from regreport.families.softmax import indicators, probabilities

MAX_ITERATIONS, MEMORY = 300, 8


def solve_firth(problem: Problem) -> Solution:
    zero, sampled = zero_start(problem), problem.dataset.sampled
    fit = _in_memory(problem.sample, zero, ROUGH if sampled else EXACT)
    if sampled:
        fit = firth(problem.blocks, fit.coefficients, LARGE_DATA)
    refit = partial(_in_memory, tolerance=ROUGH if sampled else 1e-2)
    stopped = f"Firth's fit did not converge in {MAX_ITERATIONS} iterations, so it has no standard errors."
    return Solution(
        coefficients=fit.coefficients,
        estimable=fit.estimable,
        root=fit.root,
        parameters=fit.root.shape[1],
        fold_coefficients=fit_folds(problem, refit, fit.coefficients, fit.kept),
        method="Firth's penalized likelihood",
        converged=fit.converged,
        iterations=len(fit.deviances),
        inference=fit.converged,
        remarks=() if fit.converged else (stopped,),
    )


def penalized_deviance(blocks: Rows[Block], coefficients: Floats) -> tuple[float, Factorization]:
    """One pass: −2ℓ − log det I, and the information I as a factorization."""
    upper, deviance = evaluate(blocks, coefficients)
    information = factorize(upper[:-1, :-1])
    return deviance + 2 * float(
        np.log(np.abs(np.diag(information.root[information.kept]))).sum()
    ), information


def adjusted_score(coefficients: Floats, root: Floats, block: Block) -> tuple[Floats, Floats]:
    """The gradient of ℓ + ½ log det I, and the R factor of an approximation to its curvature.

    With Q the covariance of a row's linear predictors, the penalty adds to the residual of class r
    ½ p_r (Q_rr − Σ p_s Q_ss − 2 (Qp)_r + 2 pᵀQp), which for two classes is h (½ − p).
    """
    predictor, width = block.predictor(coefficients), coefficients.shape[1]
    chances = probabilities(predictor)[:, 1:].T
    spread = block.x @ root.reshape(width, len(coefficients), -1)
    mean = np.einsum("kn,knr->nr", chances, spread)
    distances = np.einsum("knr,knr->kn", spread, spread - 2 * mean)
    base = np.einsum("nr,nr->n", mean, mean)
    variance = np.sum(chances * distances, axis=0) + base
    residuals = (
        indicators(block.y, width + 1)[:, 1:].T - chances + chances * (distances + base - variance) / 2
    )
    # In a saturated model the penalty is half a row more in every class.
    local = block.family.linearize(
        block.y, block.weight * (1 + variance * (width + 1) / (2 * width)), predictor
    )
    return ((residuals * block.weight) @ block.x).ravel(), triangle(local.expand(block.x))


def firth(blocks: Rows[Block], start: Floats, tolerance: float, watch: Floats | None = None) -> Newton:
    """Two passes a step. The curvature leaves out part of the penalty's, which L-BFGS updates supply."""
    coefficients = start
    current, information = penalized_deviance(blocks, start)
    deviances, path, converged = [current], [start], False
    history: list[tuple[Floats, Floats]] = []
    previous: Floats | None = None
    step = 0 * start
    for _ in range(MAX_ITERATIONS):
        score, upper = blocks.reduce(
            partial(adjusted_score, coefficients, information.root),
            lambda a, b: (a[0] + b[0], merge_triangles(a[1], b[1])),
        )
        if converged := bool(np.linalg.norm(score @ information.root) < tolerance):
            break
        if previous is not None and flatten(step) @ (previous - score) > 0:
            history = [*history, (flatten(step), previous - score)][-MEMORY:]
        step, previous = unflatten(_quasi_newton(score, factorize(upper).root, history), len(start)), score
        if watch is not None:  # the objective can have several maxima; short steps keep to the nearest
            step = step / max(1, reach(watch, step).max() / (5 + reach(watch, coefficients).max()))
        for _ in range(MAX_HALVINGS):
            trial, there = penalized_deviance(blocks, coefficients + step)
            if there.rank >= information.rank and trial <= current + 1e-11 * (1 + abs(current)):
                break
            step = step / 2
        else:
            break
        coefficients, current, information = coefficients + step, trial, there
        deviances.append(current)
        path.append(coefficients)
    return Newton(
        coefficients, information.root, information.kept, tuple(deviances), converged, step, tuple(path)
    )


def _in_memory(block: Block, start: Floats, tolerance: float) -> Newton:
    return firth(MemoryRows([block]), start, tolerance, block.x)


def _quasi_newton(score: Floats, root: Floats, history: list[tuple[Floats, Floats]]) -> Floats:
    """The inverse curvature root·rootᵀ, updated by BFGS for each past step, times the score."""
    if not history:
        return np.asarray(root @ (score @ root))
    step, change = history[-1]
    share = step @ score / (step @ change)
    inner = _quasi_newton(score - share * change, root, history[:-1])
    return np.asarray(inner + step * (share - change @ inner / (step @ change)))
