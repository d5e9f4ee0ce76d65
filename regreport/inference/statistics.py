"""Figures for the model as a whole, by statsmodels' conventions."""

from dataclasses import dataclass, replace
from operator import add
from typing import Any

import numpy as np
from scipy.special import xlogy

from regreport.core.arrays import Floats
from regreport.estimators.blocks import Block
from regreport.estimators.irls import irls
from regreport.estimators.noise.joint import carry
from regreport.estimators.noise.robust import student_log_density
from regreport.estimators.problem import Problem
from regreport.estimators.solution import Solution
from regreport.inference.censored import censored_figures

# Residuals this small beside the response are rounding in the arithmetic.
PERFECT, CANCELLED = 1e-13, 1e-15


@dataclass(frozen=True)
class Statistics:
    df_model: float
    df_residual: float
    log_likelihood: float
    aic: float  # −2ℓ + 2k, where k counts coefficients but not σ
    bic: float  # −2ℓ + k log n
    deviance: (
        float  # the weighted residual sum of squares, or twice the log-likelihood short of a perfect fit
    )
    null_deviance: float
    r_squared: float = np.nan  # about the weighted mean, or about zero in a model with no constant
    adj_r_squared: float = np.nan
    sigma: float = np.nan
    noise_variance: float = np.nan  # by maximum likelihood: RSS / n
    noise_precision: float = np.nan
    pseudo_r_squared: float = np.nan  # McFadden's: 1 − deviance / null deviance
    perfect_fit: bool = False
    dispersion: float = np.nan  # Pearson's χ² over the residual degrees of freedom; σ² for least squares
    theta: float = np.nan
    within_r_squared: float = np.nan  # of what absorbed effects leave
    intraclass_correlation: float = np.nan  # the share of the variance that lies between random groups
    concordance: float = np.nan  # Harrell's, within strata
    events: int | None = None
    censored: int | None = None  # rows
    horizon: float = np.nan


def measure_statistics(problem: Problem, solution: Solution) -> Statistics:
    """One pass."""
    if problem.family.is_censored:
        return Statistics(**censored_figures(problem, solution))
    figures: Any = solution.figures
    return replace(
        (_of_gaussian if problem.family.least_squares else _of_likelihood)(problem, solution), **figures
    )


def _of_likelihood(problem: Problem, solution: Solution) -> Statistics:
    family = problem.family
    rows = problem.dataset.rows_used
    used = solution.parameters
    coefficients = solution.coefficients

    def summarize(block: Block) -> Floats:
        predictor = block.predictor(coefficients)
        pearson = family.pearson(block.y, block.weight, predictor)
        totals = np.atleast_1d(block.weight @ family.observed(block.y))
        return np.array(
            [block.weight @ family.deviances(block.y, predictor), pearson, block.weight.sum(), *totals]
        )

    deviance, pearson, weight, *totals = problem.blocks.reduce(summarize, add).tolist()
    null, likelihood = _null_deviance(problem, np.array(totals) / weight, weight), -deviance / 2
    perfect = family.has_scale and deviance <= PERFECT * null
    if not family.classes:  # as in R, a dispersion here is the mean deviance
        scale = max(deviance / rows, 1e-300)
        likelihood = problem.blocks.reduce(
            lambda b: b.cases @ family.log_densities(b.y, b.predictor(coefficients), b.precision, scale), add
        )
    theta = getattr(family, "theta", np.nan)
    counted = used + np.isfinite(theta)
    return Statistics(
        df_model=used - problem.has_constant * (max(len(family.classes) - 1, 1)),
        df_residual=rows - used,
        log_likelihood=likelihood,
        aic=2 * counted - 2 * likelihood,
        bic=float(np.log(rows)) * counted - 2 * likelihood,
        deviance=deviance,
        null_deviance=null,
        pseudo_r_squared=1 - deviance / null if null else np.nan,
        perfect_fit=perfect,
        dispersion=pearson / (rows - used) if rows > used else np.nan,
        theta=theta,
    )


def _null_deviance(problem: Problem, mean: Floats, weight: float) -> float:
    """Of the model with an intercept and any offset."""
    if problem.family.parts:
        return np.nan
    problem = problem.with_groups(())
    family, sample = problem.family, problem.sample
    if sample.offset is not None:
        level = (family.start(sample.y) - sample.offset[:, None]).mean(keepdims=True)
        return irls(problem.blocks.map(lambda b: replace(b, x=np.ones((len(b), 1)))), level, 1e-4).deviances[
            -1
        ]
    if family.classes:
        return float(-2 * weight * xlogy(mean, mean).sum())
    with np.errstate(all="ignore"):
        level = family.link.predictor(mean)
    return float(
        problem.blocks.reduce(lambda b: b.weight @ family.deviances(b.y, np.full((len(b), 1), level)), add)
    )


def _of_gaussian(problem: Problem, solution: Solution) -> Statistics:
    rows, used, noise = problem.dataset.rows_used, solution.parameters, solution.noise
    coefficients, constant = solution.coefficients[:, 0], problem.has_constant
    centre = float(np.average(problem.sample.y, weights=problem.sample.weight)) if constant else 0.0

    def summarize(block: Block) -> Floats:
        seen = block.original
        weight = seen.weight / noise.variances(seen.x, seen.driver)
        errors, y = seen.y - seen.predictor(solution.coefficients)[:, 0], seen.y - centre
        working = errors if block is seen else block.y - block.x @ coefficients
        degrees = noise.robust.degrees if noise.robust else None
        heavy = 0.0
        if noise.robust and degrees:
            heavy = student_log_density(np.sqrt(weight) * errors / noise.robust.scale, degrees).sum()
        serial = 0 if block.steps is None else 2 * np.log(carry(noise.rho, block.steps)[1]).sum()
        squares = [weight @ values**2 for values in (working, errors, y, seen.y)]
        return np.array(
            [
                *squares,
                weight @ y,
                weight.sum(),
                seen.counts @ np.log(weight * seen.precision / seen.weight) + serial,
                heavy,
            ]
        )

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
        likelihood = (log_weights - rows * (np.log(2 * np.pi * variance) + 1)) / 2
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
        dispersion=(noise.robust.scale if noise.robust else sigma) ** 2,
        noise_variance=variance,
        noise_precision=1 / variance if variance else np.inf,
        perfect_fit=perfect,
    )
