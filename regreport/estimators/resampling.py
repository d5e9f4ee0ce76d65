"""Refits on other weightings of the rows: leaving each one out, and the bootstrap."""

from __future__ import annotations

from dataclasses import replace
from operator import add

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats
from regreport.core.errors import DataError, OptionError
from regreport.core.rank import regress
from regreport.estimators.blocks import Block
from regreport.estimators.irls import irls_in_memory
from regreport.estimators.least_squares import weighted_triangle
from regreport.estimators.left_out import left_out_errors
from regreport.estimators.problem import Problem
from regreport.estimators.solution import Solution
from regreport.families.linear import flatten

MOST_REFITS = 5_000  # rows, where leaving each out needs a fit of its own
TOLERANCE = 1e-4


def refitted(rows: Block, start: Floats) -> tuple[Floats, int]:
    """The coefficients that maximize the likelihood of these rows, and their rank."""
    if rows.family.least_squares:
        found = regress(weighted_triangle(rows.less_offset()))
        return found.coefficients[:, None], found.rank
    fit = irls_in_memory(rows, start, TOLERANCE)
    return fit.coefficients, int(fit.kept.sum()) * fit.converged


def leave_one_out(problem: Problem, solution: Solution, is_plain: bool) -> pd.DataFrame:
    """Each row's linear predictors from a fit to the others. For least squares that is y − e / (1 − h)."""
    options, coefficients, root, noise = problem.options, solution.coefficients, solution.root, solution.noise
    if options.freq:
        raise OptionError("--folds loo does not go with --freq. Give a number of folds.")
    if (
        problem.family.least_squares
        and options.penalty in (None, "ridge")
        and not (noise.robust or noise.rho)
    ):

        def closed_form(block: Block) -> list[pd.DataFrame]:
            weight = block.weight / noise.variances(block.x, block.driver)
            errors = left_out_errors(block.y - block.predictor(coefficients)[:, 0], block.x, weight, root)
            return [pd.DataFrame(block.y - errors, block.row)]

        return pd.concat(problem.blocks.reduce(closed_form, add))
    if not is_plain or solution.infinite is not None:
        raise OptionError(
            "--folds loo is for least squares, ridge and finite maximum likelihood. Give a number of folds."
        )
    if problem.dataset.rows_used > MOST_REFITS:
        raise OptionError(
            f"For this family --folds loo refits once a row, and stops at {MOST_REFITS:,}. Give a number "
            "of folds."
        )
    sample, places = problem.sample, np.arange(len(problem.sample))
    rows = [
        sample.take(places == k).predictor(refitted(sample.take(places != k), coefficients)[0])[0]
        for k in places
    ]
    return pd.DataFrame(rows, sample.row)


def bootstrap_draws(problem: Problem, solution: Solution) -> Floats:
    """Resamples × flattened coefficients. A resample that loses a level, or is separated, is left out."""
    sample, options = problem.sample, problem.options
    if problem.dataset.sampled:
        raise OptionError(
            f"--bootstrap stops at {len(sample):,} rows. With more, --cov HC0 or --cluster gives the same "
            "errors."
        )
    if problem.design.groups or sample.second_cluster is not None:
        raise OptionError("--bootstrap does not take random effects or two kinds of cluster. Leave it out.")
    units = np.arange(len(sample)) if sample.cluster is None else pd.factorize(sample.cluster)[0]
    size, random, draws = units.max() + 1, np.random.default_rng(options.seed), []
    for _ in range(options.bootstrap or 0):
        times = np.bincount(random.integers(size, size=size), minlength=size)[units]
        rows = replace(sample, weight=sample.weight * times).take(times > 0)
        found, rank = solution.refit(rows) if solution.refit else refitted(rows, solution.coefficients)
        draws += [flatten(found)] if rank == solution.root.shape[1] else []
    if len(draws) < (options.bootstrap or 0) / 2:
        raise DataError(
            "Most resamples cannot be fitted, as a level is rare or the classes are nearly separated. "
            "Leave out --bootstrap."
        )
    return np.array(draws)
