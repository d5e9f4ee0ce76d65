"""Figures for the model as a whole, by statsmodels' conventions."""

from dataclasses import dataclass
from operator import add

import numpy as np
from scipy.special import xlogy

from regreport.core.arrays import Floats
from regreport.estimators.blocks import Block
from regreport.estimators.noise.robust import student_log_density
from regreport.estimators.problem import Problem
from regreport.estimators.solution import Solution

# Residuals this small beside the response are rounding in the arithmetic.
PERFECT, CANCELLED = 1e-13, 1e-15


@dataclass(frozen=True)
class Statistics:
    df_model: float
    df_residual: float
    log_likelihood: float
    aic: float  # −2ℓ + 2k, where k counts coefficients but not σ
    bic: float  # −2ℓ + k log n
    deviance: float  # the weighted residual sum of squares, or −2ℓ
    null_deviance: float
    r_squared: float = np.nan  # about the weighted mean, or about zero in a model with no constant
    adj_r_squared: float = np.nan
    sigma: float = np.nan
    noise_variance: float = np.nan  # by maximum likelihood: RSS / n
    noise_precision: float = np.nan
    pseudo_r_squared: float = np.nan  # McFadden's: 1 − deviance / null deviance
    perfect_fit: bool = False


def measure_statistics(problem: Problem, solution: Solution) -> Statistics:
    """One pass."""
    return (_of_gaussian if problem.family.least_squares else _of_classifier)(problem, solution)


def _of_classifier(problem: Problem, solution: Solution) -> Statistics:
    classes, rows, used = len(problem.outcome.classes), problem.dataset.rows_used, solution.parameters
    coefficients = solution.coefficients
    sums = problem.blocks.reduce(
        lambda b: np.append(np.bincount(b.y.astype(int), b.weight, classes), b.deviance(coefficients)),
        add,
    )
    totals, total = sums[:-1], float(sums[-1])
    null = float(-2 * xlogy(totals, totals / totals.sum()).sum())
    return Statistics(
        df_model=used - problem.has_constant * problem.outcome.width,
        df_residual=rows - used,
        log_likelihood=-total / 2,
        aic=total + 2 * used,
        bic=total + float(np.log(rows)) * used,
        deviance=total,
        null_deviance=null,
        pseudo_r_squared=1 - total / null,
    )


def _of_gaussian(problem: Problem, solution: Solution) -> Statistics:
    rows, used, noise = problem.dataset.rows_used, solution.parameters, solution.noise
    coefficients, constant = solution.coefficients[:, 0], problem.has_constant
    centre = float(np.average(problem.sample.y, weights=problem.sample.weight)) if constant else 0.0

    def summarize(block: Block) -> Floats:
        seen = block.original
        weight = seen.weight / noise.variances(seen.x, seen.driver)
        errors, y = seen.y - seen.x @ coefficients, seen.y - centre
        working = errors if block is seen else block.y - block.x @ coefficients
        degrees = noise.robust.degrees if noise.robust else None
        heavy = 0.0
        if noise.robust and degrees:
            heavy = student_log_density(np.sqrt(weight) * errors / noise.robust.scale, degrees).sum()
        squares = [weight @ values**2 for values in (working, errors, y, seen.y)]
        return np.array([*squares, weight @ y, weight.sum(), np.log(weight).sum(), heavy])

    blocks = problem.blocks if solution.working is None else solution.working
    working_ss, residual_ss, total_ss, size, shift, weights, log_weights, heavy = blocks.reduce(
        summarize, add
    ).tolist()
    total_ss -= shift**2 / weights if constant else 0
    # Terms that cancel, as in end − start, leave rounding in proportion to themselves.
    terms = np.abs(problem.sample.x) @ np.abs(coefficients)
    perfect = working_ss <= max(PERFECT**2 * size, CANCELLED**2 * weights * float(np.mean(terms**2)))
    variance, residual_df = (0.0 if perfect else working_ss / rows), rows - used
    likelihood = np.nan
    if noise.robust is None and variance:
        likelihood = (log_weights + np.log1p(-(noise.rho**2)) - rows * (np.log(2 * np.pi * variance) + 1)) / 2
    elif noise.robust and noise.robust.degrees and not noise.rho:
        likelihood = heavy + log_weights / 2 - rows * np.log(noise.robust.scale)
    unexplained = residual_ss / total_ss
    sigma = float(np.sqrt(variance * rows / residual_df)) if residual_df > 0 else np.nan
    if noise.robust:
        variance = np.nan
    return Statistics(
        df_model=used - constant,
        df_residual=residual_df,
        log_likelihood=float(likelihood),
        aic=float(2 * used - 2 * likelihood),
        bic=float(np.log(rows) * used - 2 * likelihood),
        deviance=residual_ss,
        null_deviance=total_ss,
        r_squared=1 - unexplained,
        adj_r_squared=1 - unexplained * (rows - constant) / residual_df if residual_df > 0 else np.nan,
        sigma=noise.robust.scale if noise.robust else sigma,
        noise_variance=variance,
        noise_precision=1 / variance if variance else np.inf,
        perfect_fit=perfect,
    )
