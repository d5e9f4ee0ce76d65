"""Predictions exactly as they were given, and the regression of the outcome on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats, Mask
from regreport.core.errors import DataError, OptionError
from regreport.core.options import ROLES, Options
from regreport.core.words import count, listing, number
from regreport.data.dataset import Dataset, Roles
from regreport.data.loading import load_dataset
from regreport.data.sampling import Pool, Sampler, with_levels
from regreport.data.source import Source
from regreport.design.expressions import quote
from regreport.design.formula import parse_formula
from regreport.design.learning import name_levels
from regreport.estimators.blocks import stack
from regreport.estimators.problem import make_problem
from regreport.families.outcome import Outcome
from regreport.families.scoring import Scores, auc
from regreport.families.softmax import indicators
from regreport.inference.fit import Fit, solve

LEAST_ROWS = 3
# A probability of exactly 0 has no log-odds. It is taken to lie below the smallest other one.
FLOOR_RANGE = (1e-9, 0.005)
ROUNDING_PER_CLASS = 0.0051
# Of the mean, that a variance may follow: the least, where a gamma takes over from a Poisson, and the most.
POWERS = (0.4, 1.5, 3.0)
COUNTS_AND_AMOUNTS = ("poisson", "quasipoisson", "negbin", "gamma")


@dataclass(frozen=True)
class Recalibration:
    """The scores before and after, on the same rows, each predicted by a recalibration that left it out."""

    before: Scores
    after: Scores

    @property
    def gain(self) -> float:
        """The share of the RMSE, or of the log loss, that it removes."""
        before, after = self.before.error, self.after.error
        return 1 - after / before if before > 0 else np.nan


@dataclass(frozen=True)
class Predictions:
    dataset: Dataset
    columns: tuple[str, ...]  # a single one, or one for each class in the outcome's order
    fit: Fit  # of the outcome on the predictions, or on their log-odds: the recalibration
    unit: float = 1.0  # 100 for percentages
    called: tuple[str, ...] = ()  # where the predictions name a class: the levels of their column
    assumptions: tuple[str, ...] = ()  # sentences on how they were understood
    direction: int = 0  # of a score that is no probability: 1 if events score higher, −1 if lower
    stated_family: str | None = None

    @property
    def has_probabilities(self) -> bool:
        """Or numbers: anything that has a size as well as an order."""
        return not (self.called or self.direction)

    @cached_property
    def natural_family(self) -> str | None:
        """For counts and amounts, the family whose variance grows with the mean as theirs does."""
        if self.outcome.classes or self.y.min() < 0 or self.given.min() <= 0 or not np.ptp(self.given):
            return None
        power = variance_power(self.given, (self.y - self.recalibrated) ** 2)
        is_count = not (self.y % 1).any()
        if not (self.stated_family or POWERS[0] < power < POWERS[-1] or (is_count and self.y.min() == 0)):
            return None
        if self.stated_family in ("quasipoisson", "gamma"):
            return self.stated_family
        return "negbin" if is_count else "gamma" if self.y.min() > 0 and power > POWERS[1] else "quasipoisson"

    @property
    def outcome(self) -> Outcome:
        return self.fit.outcome

    @property
    def y(self) -> Floats:
        return self.fit.problem.sample.y

    @cached_property
    def given(self) -> Floats:
        """For the sample."""
        return self.values(self.dataset.sample)

    def values(self, frame: pd.DataFrame) -> Floats:
        """Numbers, or rows × classes probabilities; a class that is named gets all the probability."""
        classes = self.outcome.classes
        if self.direction:
            return self.fit.family.mean(self.fit.design.matrix(frame) @ self.fit.solution.coefficients)
        if self.called:
            places = self.fit.design.evaluator.codes(self.fit.design.formula.terms[0][0], frame)
            return indicators(pd.Index(classes).get_indexer(list(self.called))[places], len(classes))
        values: Floats = frame[list(self.columns)].to_numpy(float) / self.unit
        if not classes:
            return values[:, 0]
        return values if values.shape[1] > 1 else np.column_stack([1 - values, values])

    def observed(self, frame: pd.DataFrame) -> Floats:
        return self.outcome.encode(self.fit.design, frame)

    @cached_property
    def scores(self) -> Scores:
        scoring = self.fit.family.scoring
        sums = self.dataset.rows.reduce(
            lambda f: scoring.sums(self.observed(f), self.values(f)), lambda a, b: a + b
        )
        found = scoring.from_sums(sums, self.y, self.given)
        if self.direction:
            return Scores(auc=found.auc)
        return Scores(error_rate=found.error_rate) if self.called else found

    @cached_property
    def baseline(self) -> Scores:
        """Of giving every row of the sample its mean, or its class shares."""
        guess = self.fit.family.observed(self.y).mean(axis=0)
        return self.fit.family.scoring(self.y, np.ones_like(self.given) * guess)

    @cached_property
    def recalibrated(self) -> Floats:
        """The sample, shaped like `given`."""
        return self.fit.means

    @property
    def recalibrated_rows(self) -> Mask:
        """Those of the sample that a fold left out. Forward validation leaves out only the later ones."""
        return ~np.isnan(self.fit.held_out[:, 0])

    @cached_property
    def recalibration(self) -> Recalibration | None:
        tested = self.recalibrated_rows
        if not self.has_probabilities or not tested.any() or not self.fit.solution.converged:
            return None
        y, after = self.y[tested], self.fit.family.mean(self.fit.held_out[tested])
        return Recalibration(
            self.fit.family.scoring(y, self.given[tested]), self.fit.family.scoring(y, after)
        )

    @cached_property
    def scattered(self) -> "Predictions":
        """With a sample from every period. In time order the usual one is a few unbroken runs, which show
        errors that run on but miss whatever lies between them."""
        if not (self.dataset.sampled and self.dataset.roles.time):
            return self
        dataset = _scattered(self.dataset)
        rows = dataset.sample.index.to_numpy()
        parts = self.fit.problem.blocks.reduce(lambda b: [b.take(np.isin(b.row, rows))], lambda a, b: a + b)
        fit = Fit(replace(self.fit.problem, dataset=dataset, sample=stack(parts)), self.fit.solution)
        return replace(self, dataset=dataset, fit=fit)


def variance_power(means: Floats, squares: Floats) -> float:
    """The power of the mean that the squared errors follow, across the fifths of the means."""
    fifths = np.array_split(np.argsort(means), min(5, len(means)))
    x, y = (np.log([values[rows].mean() + 1e-300 for rows in fifths]) for values in (means, squares))
    return float(np.cov(x, y)[0, 1] / x.var(ddof=1))


def _scattered(dataset: Dataset) -> Dataset:
    sampler = Sampler(dataset.sample_size, dataset.seed)
    pool = dataset.rows.reduce(lambda frame: Pool.of(sampler.size, frame, sampler.keys(frame)), Pool.merge)
    levels = {name: column.levels for name, column in dataset.columns.items() if column.levels}
    return replace(dataset, sample=with_levels(pool.frame(), levels))


def load_predictions(
    source: Source,
    observed: str,
    predicted: Sequence[str],
    options: Options,
    may_name_classes: bool = True,
    carried: tuple[str, ...] = (),
    is_score: bool = False,
) -> Predictions:
    roles = {role: source.resolve(name) for role in ROLES if (name := getattr(options, role))}
    observed, columns = source.resolve(observed), tuple(map(source.resolve, predicted))
    if not columns or len({observed, *columns}) <= len(columns):
        raise OptionError("--observed and --predicted must name different columns, each of them once.")
    options = replace(options, **roles)  # type: ignore[arg-type]
    stated = options.family if options.family in COUNTS_AND_AMOUNTS else None
    options = replace(options, family="gaussian") if stated else options
    dataset = load_dataset(
        source,
        Roles(
            (observed,),
            columns,
            options.weights,
            options.time,
            options.cluster,
            options.id,
            carried=carried,
            local_dates=True,
        ),
        options.seed,
        spare=True,
    )
    if dataset.rows_used < LEAST_ROWS:
        raise DataError(
            f"Only {count(dataset.rows_used, 'row')} of {dataset.name} can be used, and an audit needs "
            f"at least {LEAST_ROWS} with both an observed and a predicted value."
        )
    if len(columns) > 1 and options.family is None and dataset.sample[observed].nunique() > 2:
        options = replace(options, family="multinomial")
    outcome = make_problem(dataset, parse_formula(f"{quote(observed)} ~ 1"), options).outcome
    texts = [name for name in columns if dataset.columns[name].kind == "text"]
    if is_score and not texts:
        return _of_score(dataset, columns[0], outcome, options)
    named = texts or (may_name_classes and _names_classes(dataset, columns[0], outcome))
    if outcome.classes and len(columns) == 1 and named:
        return _of_classes(dataset, columns[0], outcome, options)
    if texts:
        levels = listing(dataset.columns[texts[0]].levels, 3)
        raise DataError(f"{texts[0]} holds text ({levels}), not numbers. Check --predicted.")
    if outcome.classes:
        return _of_probabilities(dataset, columns, outcome, options)
    if len(columns) > 1:
        raise OptionError(f"{observed} is a number, so --predicted takes one column. Audit each in turn.")
    return Predictions(
        dataset, columns, _regress(dataset, [quote(columns[0])], options), stated_family=stated
    )


def _regress(dataset: Dataset, terms: Sequence[str], options: Options) -> Fit:
    formula = parse_formula(f"{quote(dataset.roles.response[0])} ~ {' + '.join(terms)}")
    return solve(make_problem(dataset, formula, options))


def _of_score(dataset: Dataset, column: str, outcome: Outcome, options: Options) -> Predictions:
    if outcome.event is None:
        raise OptionError(f"--score is for two classes, which {outcome.name} does not have. Use --predicted.")
    fit = _regress(dataset, [quote(column)], options)
    direction = -1 if auc(fit.problem.sample.y == 1, dataset.sample[column].to_numpy(float)) < 0.5 else 1
    remark = (
        f"A {'lower' if direction < 0 else 'higher'} {column} is read as a greater chance that "
        f"{outcome.name} is {outcome.event}."
    )
    return Predictions(dataset, (column,), fit, assumptions=(remark,), direction=direction)


def _names_classes(dataset: Dataset, column: str, outcome: Outcome) -> bool:
    is_number = dataset.columns[outcome.name].kind != "text"
    return is_number and bool(np.isin(dataset.sample[column], outcome.values).all())


def _of_classes(dataset: Dataset, column: str, outcome: Outcome, options: Options) -> Predictions:
    fit = _regress(dataset, [f"C({quote(column)})"], options)
    evaluator, described = fit.design.evaluator, dataset.columns[column]
    (levels,) = (found for text, found in evaluator.levels.items() if text == f"C({quote(column)})")
    names = tuple(levels.names)
    if described.kind != "text" and dataset.columns[outcome.name].kind != "text":
        names = tuple(name_levels(evaluator, fit.design.formula.response, np.array(levels.values)).names)
    if unknown := [name for name in names if name not in outcome.classes]:
        raise DataError(
            f"{column} predicts {listing(unknown, 3)}, but {outcome.name} holds only "
            f"{listing(outcome.classes)}. Spell the classes alike, or give probabilities."
        )
    remark = f"{column} names a class for each row, and gives no probability."
    return Predictions(dataset, (column,), fit, called=names, assumptions=(remark,))


def _of_probabilities(
    dataset: Dataset, columns: tuple[str, ...], outcome: Outcome, options: Options
) -> Predictions:
    classes = outcome.classes
    if len(columns) != len(classes) and (len(columns), len(classes)) != (1, 2):
        raise OptionError(
            f"{outcome.name} has {len(classes)} classes ({listing(classes)}), so --predicted needs a column "
            f"of probabilities for each, and it names {len(columns)}."
        )
    unit = 100.0 if all(dataset.columns[name].unit == "%" for name in columns) else 1.0
    floor = _check_range(dataset, columns, outcome, unit)
    clip = partial(_clipped, columns, unit, floor)
    inside = replace(dataset, rows=dataset.rows.map(clip), sample=clip(dataset.sample))
    if len(columns) == 1:
        name = quote(columns[0])
        terms = [f"log({name} / ({unit:g} - {name}))"]
        remark = f"{columns[0]} is read as the probability that {outcome.name} is {outcome.event}."
    else:
        columns = _by_class(columns, outcome)
        terms = [f"log({quote(name)} / {quote(columns[0])})" for name in columns[1:]]
        pairs = listing((f"{name} for {k}" for name, k in zip(columns, classes, strict=True)), 8)
        remark = f"The probabilities are read as {pairs}."
    return Predictions(dataset, columns, _regress(inside, terms, options), unit, assumptions=(remark,))


def _check_range(dataset: Dataset, columns: tuple[str, ...], outcome: Outcome, unit: float) -> float:
    """Refuses what is no probability, and returns the value that stands in for zero."""

    def extremes(frame: pd.DataFrame) -> Floats:
        values = frame[list(columns)].to_numpy(float) / unit
        margins, off = np.minimum(values, 1 - values), np.abs(values.sum(axis=1) - 1)
        return np.array([part.min(initial=np.inf) for part in (values, -values, margins[margins > 0], -off)])

    low, high, least, off = dataset.rows.reduce(extremes, lambda a, b: np.minimum(a, b)) * [1, -1, 1, -1]
    if low < -1e-9 or high > 1 + 1e-6:
        fix = "Divide percentages by 100" if low >= 0 else "Turn log-odds into probabilities"
        raise DataError(
            f"{outcome.name} holds classes, so {listing(columns)} should hold probabilities from 0 to 1, "
            f"but the values run from {number(low)} to {number(high)}. {fix}, give a scorecard as --score, "
            f"or use --family gaussian if {outcome.name} was modelled as a number."
        )
    if len(columns) > 1 and off > ROUNDING_PER_CLASS * len(columns):
        raise DataError(
            f"{listing(columns)} should add up to 1 in each row, and are off by up to {number(off)}. Give "
            "one column for each class, from one model."
        )
    return float(np.clip(least / 4, *FLOOR_RANGE))


def _clipped(columns: tuple[str, ...], unit: float, floor: float, frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.copy()
    frame[list(columns)] = frame[list(columns)].clip(unit * floor, unit * (1 - floor))
    return frame


def _by_class(columns: tuple[str, ...], outcome: Outcome) -> tuple[str, ...]:
    """By the class that each name ends or starts with, else as given for the classes in sorted order."""
    for has in (str.endswith, str.startswith):
        owners = [
            max((k for k in outcome.classes if has(name.casefold(), k.casefold())), key=len, default=None)
            for name in columns
        ]
        if set(owners) == set(outcome.classes):
            return tuple(columns[owners.index(k)] for k in outcome.classes)
    return tuple(columns[place] for place in np.argsort(np.argsort(outcome.values)))
