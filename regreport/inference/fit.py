"""A fitted model: a problem, its solution, and what follows from the two."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from itertools import compress
from operator import add
from typing import TypeVar, cast

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats, Ints, Mask
from regreport.core.errors import DataError
from regreport.core.options import LEAVE_ONE_OUT, Options
from regreport.core.rank import factorize
from regreport.core.threads import one_thread
from regreport.core.triangle import triangle
from regreport.data.dataset import Dataset
from regreport.data.frequencies import row_numbers
from regreport.data.rows import MemoryRows, Rows
from regreport.data.subsets import sample_only, subset
from regreport.design.formula import Formula
from regreport.design.matrix import Design
from regreport.estimators.blocks import Block
from regreport.estimators.catalogue import Estimator, estimator_of, solve_problem
from regreport.estimators.designs.panel import Panel, panel_of
from regreport.estimators.groups.absorbed import Absorbed
from regreport.estimators.penalties.record import without_penalty
from regreport.estimators.problem import Problem, make_problem
from regreport.estimators.resampling import bootstrap_draws, leave_one_out
from regreport.estimators.shapes import with_fitted_shape
from regreport.estimators.solution import Solution
from regreport.families.base import Family
from regreport.families.linear import flatten
from regreport.families.outcome import Outcome
from regreport.inference.accuracy import Accuracy, held_out_predictor, measure_accuracy
from regreport.inference.clusters import Reference
from regreport.inference.covariance import Covariance
from regreport.inference.sandwiches import covariance
from regreport.inference.statistics import Statistics, measure_statistics

ESTIMABLE = 1e-6  # the share of its terms that rounding may leave of a sum that should be zero
T = TypeVar("T")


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

    @property
    def heading(self) -> str:
        return self.label if self.class_ is None else f"[{self.class_}] {self.label}"


def critical_value(level: float, degrees: float) -> float:
    return float(Reference(degrees).critical(level))


def two_sided(statistic: Floats | float, degrees: Floats | float) -> Floats:
    return Reference(degrees).p_value(statistic)


def is_estimable(rows: Floats, aliases: Floats) -> Mask:
    """Whether each of these combinations of the coefficients is the same however aliased ones are chosen."""
    return np.asarray(
        ~(np.abs(rows @ aliases.T) > ESTIMABLE * (np.abs(rows) @ np.abs(aliases.T))).any(axis=-1)
    )


@dataclass(frozen=True)
class Fit:
    """Each cached property costs at most one pass over the rows, and is computed when first read."""

    problem: Problem
    solution: Solution
    given_covariance: Covariance | None = None  # where a foreign model brings its own
    draws: tuple["Fit", ...] = ()  # where it pools imputations, the fit to each completed table

    @property
    def single(self) -> "Fit":
        """The fit to these very rows, whose residuals can be examined."""
        return self.draws[0] if self.draws else self

    def once(self, measure: Callable[..., T], *arguments: Hashable) -> T:
        """`measure(self, *arguments)`, computed the first time only. Callers share the result."""
        if (key := (measure, *arguments)) not in self._measured:
            self._measured[key] = measure(self, *arguments)
        return cast(T, self._measured[key])

    @cached_property
    def _measured(self) -> dict[Hashable, object]:
        return {}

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
    def family(self) -> Family:
        return self.problem.family

    @cached_property
    def estimator(self) -> Estimator:
        return estimator_of(self.problem)

    @property
    def options(self) -> Options:
        return self.problem.options

    @property
    def causes(self) -> tuple[str, ...]:
        """The predictors whose effects a design is there to estimate."""
        return self.treatment if self.options.did else self.design.formula.instrumented

    @cached_property
    def panel(self) -> Panel | None:
        """Where it is a difference in differences, in one linear predictor."""
        family, is_plain = self.family, self.estimator.target == "mean" and not self.estimator.shrinks
        if not self.options.did and (
            not is_plain
            or family.width > 1
            or family.threshold_names
            or family.is_censored
            or self.design.formula.random
        ):
            return None
        return panel_of(self.dataset, self.design, self.options)

    @property
    def treatment(self) -> tuple[str, ...]:
        return self.panel.term.variables if self.panel else ()

    @property
    def blocks(self) -> Rows[Block]:
        """Every row, as the error model reworks it; `.original` is the row as observed."""
        return self.problem.blocks if self.solution.working is None else self.solution.working

    @property
    def sample(self) -> Block:
        return self.problem.sample if self.solution.working_sample is None else self.solution.working_sample

    @cached_property
    def examined(self) -> Block:
        """The sample as the checks see it: as observed or, where only the working rows have a likelihood,
        those. Random effects are drawn, since their estimates would leave the residuals too small."""
        sample, drawn = self.sample if self.family.has_baseline else self.problem.sample, self.solution.drawn
        return sample if drawn is None else replace(sample, offset=np.asarray(sample.offset) + drawn)

    @cached_property
    def statistics(self) -> Statistics:
        return measure_statistics(self.problem, self.solution)

    @cached_property
    def accuracy(self) -> Accuracy:
        return measure_accuracy(self.problem, self.solution)

    @property
    def scale(self) -> float:
        """The root of the dispersion: σ, or 1 where the mean fixes the variance."""
        return float(np.sqrt(self.statistics.dispersion)) if self.family.has_scale else 1.0

    @property
    def stopped_short(self) -> bool:
        """Whether the solver gave up, for a reason other than separation."""
        return not self.solution.converged and self.solution.infinite is None

    @cached_property
    def predictor(self) -> Floats:
        """The sample's linear predictors."""
        return self.problem.sample.predictor(self.solution.coefficients)

    @cached_property
    def means(self) -> Floats:
        """The sample's fitted values, or probabilities."""
        return self.family.mean(self.predictor)

    @cached_property
    def aliases(self) -> Floats:
        """One row for each aliased column: a combination of the columns that is zero in every row used."""
        x = (self.problem.sample if self.family.has_baseline else self.sample).x
        lost = ~self.solution.estimable
        if self.estimator.shrinks or not lost.any():
            return np.zeros((0, len(lost)))
        if self.options.absorb:
            x = self.within_groups(self.dataset.sample, self.problem.sample.x)
        root = factorize(triangle(x * ~lost)).root
        found: Floats = np.eye(len(lost))[lost] - (x[:, lost].T @ (x @ root)) @ root.T
        sizes = np.abs(found) * np.linalg.norm(x, axis=0)
        return np.where(sizes < ESTIMABLE * sizes.max(axis=1, keepdims=True), 0.0, found)

    def within_groups(self, frame: pd.DataFrame, x: Floats) -> Floats:
        """These rows' columns less what any absorbed effects take: the gradient of their fitted values."""
        if (swept := self.design.swept(frame)) is None:
            return x
        # What rounding leaves of a column that is wholly absorbed would look like a lean on it.
        return np.asarray((x - swept) * ~self.wholly_absorbed)

    @cached_property
    def wholly_absorbed(self) -> Mask:
        record = self.solution.detail
        return np.isin(self.design.labels, record.wholly if isinstance(record, Absorbed) else ())

    @cached_property
    def class_sizes(self) -> Ints:
        size = len(self.outcome.classes)
        return self.problem.blocks.reduce(
            lambda block: np.bincount(block.y.astype(int), block.count, size).astype(int), add
        )

    @cached_property
    def unpenalized(self) -> "Fit | None":
        """None where the rows are too few for it."""
        try:
            return solve(without_penalty(self.problem))
        except DataError:
            return None

    @cached_property
    def held_out(self) -> Floats:
        """The sample's linear predictors, out of fold."""
        return held_out_predictor(self.problem.sample, self.solution, self.dataset.folds)

    @cached_property
    def covariance(self) -> Covariance:
        if self.given_covariance is not None:
            return self.given_covariance
        if self.solution.posterior is not None:
            return Covariance("posterior", self.solution.posterior, np.inf)
        if not self.solution.inference:
            return Covariance("none", np.full((self.solution.coefficients.size, 1), np.nan), np.inf)
        if asked := self.options.bootstrap:
            draws = bootstrap_draws(self.problem, self.solution)
            lost = (
                f"{asked - len(draws):,} of the {asked:,} resamples could not be fitted, and are left out."
                if len(draws) < asked
                else ""
            )
            factor = triangle(draws - draws.mean(axis=0)).T / np.sqrt(len(draws) - 1)
            plain = self.covariance_as("cluster" if self.options.cluster else "classical")
            return Covariance("bootstrap", factor, plain.degrees, draws=draws, remark=lost, ways=plain.ways)
        usual = (
            "survey"
            if self.options.sampling_weights
            else "cluster"
            if self.options.cluster
            else self.estimator.errors
        )
        return self.covariance_as(self.options.cov or usual)

    def covariance_as(self, kind: str) -> Covariance:
        return covariance(kind, self.problem, self.blocks, self.solution.portable, self.scale)

    @cached_property
    def coefficients(self) -> tuple[Coefficient, ...]:
        """In design order, class after class."""
        solution, design = self.solution, self.design
        known = solution.estimable[:, None] & design.uses(self.outcome.width)
        estimates = flatten(np.where(known, solution.coefficients, np.nan))
        if solution.infinite is not None:
            with np.errstate(invalid="ignore"):  # one with no direction has no sign either
                estimates[solution.infinite.ravel(order="F")] *= np.inf
        return self._tested(self.headings, estimates, self.covariance.errors, self.reference)

    @property
    def headings(self) -> list[tuple[str, str, str | None]]:
        """Each coefficient's term, label and class."""
        return [
            (f"{part}_{name}" if part else name, f"{part.capitalize()} part: {label}" if part else label, k)
            for part in self.family.parts or [""]
            for k in self.family.compared
            for name, label in zip(self.design.names, self.design.labels, strict=True)
        ]

    @cached_property
    def reference(self) -> Reference:
        """Of each coefficient's t or z."""
        return self.covariance.reference(np.eye(self.solution.coefficients.size))

    @cached_property
    def reported(self) -> tuple[Coefficient, ...]:
        """The same, but that thresholds, baselines or absorbed effects take the place of the intercept."""
        if self.family.has_baseline:
            return tuple(
                c for c, own in zip(self.coefficients, self.design.baselines, strict=True) if not own
            )[1:]
        if self.design.members:
            return tuple(compress(self.coefficients, self.design.uses(self.outcome.width).ravel("F")))
        if not (family := self.family).threshold_names:
            return self.coefficients[bool(self.options.absorb) and self.design.formula.intercept :]
        size = len(self.coefficients)
        contrasts = np.eye(size + len(family.shape))[size - 1 :]
        contrasts[0], contrasts[:, 0] = 0, -1
        estimates = np.array([0, *family.shape]) - self.coefficients[0].estimate
        headings = [(name, name, None) for name in family.threshold_names]
        errors, reference = self.covariance.error_of(contrasts), self.covariance.reference(contrasts)
        return (*self._tested(headings, estimates, errors, reference), *self.coefficients[1:])

    @property
    def without_baseline(self) -> tuple[Coefficient, ...]:
        """The coefficients, less those that stand for a baseline hazard."""
        return self.reported if self.family.has_baseline else self.coefficients

    def _tested(
        self,
        headings: Sequence[tuple[str, str, str | None]],
        estimates: Floats,
        errors: Floats,
        reference: Reference,
    ) -> tuple[Coefficient, ...]:
        errors = np.where(np.isfinite(estimates), errors, np.nan)
        testable = self.solution.inference and not (self.family.has_scale and self.statistics.perfect_fit)
        statistics = estimates / np.where((errors > 0) & testable, errors, np.nan)
        margin = reference.critical(self.options.level) * errors
        columns = [
            estimates,
            errors,
            statistics,
            reference.p_value(statistics),
            estimates - margin,
            estimates + margin,
        ]
        if (draws := self.covariance.draws) is not None:
            ends = np.quantile(draws, [self.options.alpha / 2, (1 + self.options.level) / 2], axis=0)
            # Resampling clusters cannot see an error that few of them carry.
            columns[-2:] = np.where(self.covariance.is_usual(reference), ends + 0 * errors, columns[-2:])
        return tuple(
            Coefficient(*heading, *row)
            for heading, row in zip(headings, np.transpose(columns).tolist(), strict=True)
        )


def once_per_variable(measure: Callable[[Fit, str], T]) -> Callable[[Fit, str], T]:
    """For what several parts of a report ask of the same fit."""
    return wraps(measure)(lambda fit, variable: fit.once(measure, variable))


def effective_clusters(fit: Fit, contrasts: Floats | None = None) -> Floats:
    """How many equal clusters would carry each of `fit.coefficients` as these do: near 1 where one is
    treated. Or each of `contrasts`, such as a margin's gradient, along their last axis.

    Infinite where the errors are not clustered, and NaN for what has no estimate.
    """
    contrasts = np.eye(fit.solution.coefficients.size) if contrasts is None else contrasts
    rows = np.nan_to_num(contrasts).reshape(-1, contrasts.shape[-1])
    found = np.min([np.full(len(rows), np.inf), *(way.carriers(rows) for way in fit.covariance.ways)], axis=0)
    return np.reshape(found, contrasts.shape[:-1])


@one_thread()
def fit_model(dataset: Dataset, formula: Formula, options: Options) -> Fit:
    return solve(make_problem(dataset, formula, options))


@one_thread()
def solve(problem: Problem) -> Fit:
    problem = with_fitted_shape(problem.with_groups(()))
    solution = solve_problem(problem)
    if solution.shape:
        problem = problem.with_family(replace(problem.family, shape=solution.shape))
    if problem.options.folds == LEAVE_ONE_OUT and solution.left_out is None:
        left_out = leave_one_out(
            problem, solution, estimator_of(problem).at_maximum and not problem.family.least_squares
        )
        return with_held_out(Fit(problem, solution), left_out, "leave-one-out cross-validation")
    return Fit(problem.with_groups(solution.groups), solution)


def with_held_out(fit: Fit, predictors: pd.DataFrame, description: str) -> Fit:
    """With these linear predictors, by row number, in place of those that its own folds give."""
    dataset = replace(fit.dataset, folds=replace(fit.dataset.folds, description=description))
    return Fit(replace(fit.problem, dataset=dataset), replace(fit.solution, left_out=predictors))


def refit_on_sample(fit: Fit, rows: Ints | None = None) -> Fit:
    """The same columns fitted to the sample alone, or to these rows of it."""
    if not fit.dataset.sampled and rows is None:
        return fit
    dataset, block = sample_only(fit.dataset), fit.problem.sample
    if rows is not None:
        dataset = replace(
            subset(dataset, lambda frame: np.isin(row_numbers(frame), rows)), folds=dataset.folds
        )
        block = block.take(fit.dataset.sample.index.get_indexer(dataset.sample.index))
    return solve(replace(fit.problem, dataset=dataset, blocks=MemoryRows([block]), sample=block))


def sample_fit(fit: Fit) -> Fit:
    """Refitted there. A sample may lack what gives a rare level its estimate, and then keeps the estimates
    of all the rows, with the errors of its own size."""
    with suppress(DataError):
        return refit_on_sample(fit)
    own, dataset, block = fit.solution, sample_only(fit.dataset), fit.problem.sample
    share, scores = dataset.rows_used / fit.dataset.rows_used, own.scores
    absorbed = (own.parameters - own.estimable.sum()) * bool(fit.options.absorb)
    solution = replace(
        own,
        root=own.root / share**0.5,
        bread=None if own.bread is None else own.bread / share**0.5,
        scores=scores and (lambda rows: scores(rows) / share**0.5),
        parameters=own.parameters - round(absorbed * (1 - share)),
        nested=round(own.nested * share),
        working=None if own.working_sample is None else MemoryRows([own.working_sample]),
    )
    return Fit(replace(fit.problem, dataset=dataset, blocks=MemoryRows([block])), solution)


@dataclass(frozen=True)
class Estimate:
    value: float = np.nan
    low: float = np.nan
    high: float = np.nan
