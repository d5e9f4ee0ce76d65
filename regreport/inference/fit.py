"""A fitted model: a problem, its solution, and what follows from the two."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from regreport.core.arrays import Floats, Ints
from regreport.core.options import Options
from regreport.core.threads import one_thread
from regreport.data.dataset import Dataset
from regreport.data.loading import sample_only, subset
from regreport.data.rows import MemoryRows, Rows
from regreport.design.formula import Formula
from regreport.design.matrix import Design
from regreport.estimators.descent.fit import solve_descent, wants_descent
from regreport.estimators.firth import solve_firth
from regreport.estimators.least_squares import solve_least_squares
from regreport.estimators.logistic import solve_logistic
from regreport.estimators.problem import Block, Problem, pose
from regreport.estimators.solution import Solution
from regreport.families.linear import flatten
from regreport.families.outcome import Outcome
from regreport.inference.accuracy import Accuracy, held_out_predictor, measure_accuracy
from regreport.inference.covariance import Covariance, covariance
from regreport.inference.statistics import Statistics, measure_statistics


@dataclass(frozen=True)
class Coefficient:
    """NaN stands for whatever is not defined."""

    term: str
    label: str
    class_: str | None  # of a multinomial model
    estimate: float
    std_error: float
    statistic: float
    p_value: float
    conf_low: float
    conf_high: float


def critical_value(level: float, degrees: float) -> float:
    return float(stdtrit(degrees, (1 + level) / 2))


def two_sided(statistic: Floats | float, degrees: float) -> Floats:
    return np.asarray(2 * stdtr(degrees, -np.abs(statistic)))


@dataclass(frozen=True)
class Fit:
    """Each cached property costs at most one pass over the rows, and is computed when first read."""

    problem: Problem
    solution: Solution
    given_covariance: Covariance | None = None  # where the solver or a foreign model brings its own

    @property
    def dataset(self) -> Dataset:
        return self.problem.dataset

    @property
    def design(self) -> Design:
        return self.problem.design

    @property
    def outcome(self) -> Outcome:
        return self.problem.outcome

    @property
    def options(self) -> Options:
        return self.problem.options

    @property
    def blocks(self) -> Rows[Block]:
        """Every row, as the error model reworks it; `.original` is the row as observed."""
        return self.problem.blocks if self.solution.working is None else self.solution.working

    @property
    def sample(self) -> Block:
        return self.problem.sample if self.solution.working_sample is None else self.solution.working_sample

    @cached_property
    def statistics(self) -> Statistics:
        return measure_statistics(self.problem, self.solution)

    @cached_property
    def accuracy(self) -> Accuracy:
        return measure_accuracy(self.problem, self.solution)

    @cached_property
    def held_out(self) -> Floats:
        """The sample's linear predictors, out of fold."""
        return held_out_predictor(self.problem.sample, self.solution.fold_coefficients, self.dataset.folds)

    @cached_property
    def covariance(self) -> Covariance:
        if self.given_covariance is not None:
            return self.given_covariance
        if not self.solution.inference:
            return Covariance("none", np.full((self.solution.coefficients.size, 1), np.nan), np.inf)
        # Fitted weights are never quite right, and classical errors take them as exact.
        usual = "HC3" if self.solution.noise.robust or self.solution.noise.variance else "classical"
        return self.covariance_as("cluster" if self.options.cluster else self.options.cov or usual)

    def covariance_as(self, kind: str) -> Covariance:
        classifier = self.outcome.is_classifier
        sigma = 1.0 if classifier else self.statistics.sigma
        return covariance(
            kind,
            self.blocks,
            self.solution.portable,
            classifier=classifier,
            rows=self.dataset.rows_used,
            sigma=sigma,
        )

    @cached_property
    def coefficients(self) -> tuple[Coefficient, ...]:
        """In design order, class after class."""
        solution, design, degrees = self.solution, self.design, self.covariance.degrees
        estimates = flatten(np.where(solution.estimable[:, None], solution.coefficients, np.nan))
        undefined = np.isnan(estimates) | (
            False if solution.infinite is None else solution.infinite.ravel(order="F")
        )
        errors = np.where(undefined, np.nan, self.covariance.errors)
        testable = (errors > 0) & solution.inference & (not self.statistics.perfect_fit)
        statistics = estimates / np.where(testable, errors, np.nan)
        margin = critical_value(self.options.level, degrees) * errors
        table = np.column_stack(
            [
                estimates,
                errors,
                statistics,
                two_sided(statistics, degrees),
                estimates - margin,
                estimates + margin,
            ]
        )
        classes = self.outcome.classes[1:] if self.outcome.family == "multinomial" else (None,)
        headings = [
            (name, label, k) for k in classes for name, label in zip(design.names, design.labels, strict=True)
        ]
        if solution.infinite is not None:
            table[solution.infinite.ravel(order="F"), 0] *= np.inf
        return tuple(
            Coefficient(*heading, *row) for heading, row in zip(headings, table.tolist(), strict=True)
        )


@one_thread()
def fit_model(dataset: Dataset, formula: Formula, options: Options) -> Fit:
    return solve(pose(dataset, formula, options))


@one_thread()
def solve(problem: Problem) -> Fit:
    if problem.options.penalty:
        from regreport.estimators.penalties.fit import fit_penalized

        return fit_penalized(problem)
    if wants_descent(problem.options):
        return Fit(problem, solve_descent(problem))
    if problem.options.firth:
        return Fit(problem, solve_firth(problem))
    if problem.outcome.is_classifier:
        return Fit(problem, solve_logistic(problem))
    return Fit(problem, solve_least_squares(problem))


def refit_on_sample(fit: Fit, rows: Ints | None = None) -> Fit:
    """The same columns fitted to the sample alone, or to these rows of it."""
    if not fit.dataset.sampled and rows is None:
        return fit
    dataset, block = sample_only(fit.dataset), fit.problem.sample
    if rows is not None:
        dataset = replace(subset(dataset, lambda frame: frame.index.isin(rows)), folds=dataset.folds)
        block = block.take(pd.Index(block.row).get_indexer(dataset.sample.index))
    return solve(replace(fit.problem, dataset=dataset, blocks=MemoryRows([block]), sample=block))
