"""Errors on rows that a fit did not see, summed by fold so that their noise can be judged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import add

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats, Mask
from regreport.core.errors import DataError
from regreport.core.words import listing
from regreport.data.dataset import Dataset
from regreport.data.folds import make_folds
from regreport.data.new_rows import read_new_rows
from regreport.data.rows import Rows
from regreport.data.sampling import Pool, Sampler, pick
from regreport.data.source import Source
from regreport.design.evaluation import inside_factor
from regreport.design.expressions import Variable, name_of, spell
from regreport.design.groups import normal_nodes
from regreport.design.matrix import Design
from regreport.design.ratings import scored
from regreport.estimators.blocks import Block
from regreport.families.events.base import TimeToEvent
from regreport.families.outcome import Outcome, response_values
from regreport.families.scoring import Scores, called
from regreport.inference.accuracy import held_out_predictor
from regreport.inference.censored import overall_chance
from regreport.inference.fit import Fit, critical_value, two_sided


@dataclass(frozen=True)
class Losses:
    """The loss is the squared error in the column's own units, or a classifier's log loss."""

    rows: Floats  # in each fold that has any
    sums: Floats
    scores: Scores
    power: float  # of the mean loss, that gives the error

    @property
    def error(self) -> float:
        return self.scores.error


@dataclass(frozen=True)
class Gap:
    """How much larger one model's error is than another's, on the same rows."""

    size: float
    low: float
    high: float
    p_value: float


def cross_validated(fit: Fit) -> Losses:
    outcome, folds, solution = fit.outcome, fit.dataset.folds, fit.solution.portable
    return _losses(
        fit.problem.blocks,
        fit.problem.sample,
        folds.count,
        lambda block: in_own_units(outcome, block.truth, held_out_predictor(block, solution, folds)),
    )


def held_out(fit: Fit, dataset: Dataset, rivals: Sequence[Fit] = (), baseline: bool = False) -> Losses:
    """On those rows of `dataset` whose levels this fit and its rivals all know.

    With `baseline`, of the training rows' mean, quantile or class shares in place of the fit.
    """
    outcome, coefficients = fit.outcome, fit.solution.coefficients
    guess, block_of = _mean_response(fit) if baseline else None, _block_maker(fit, dataset, rivals)

    def pair(block: Block) -> tuple[Floats, Floats]:
        y, predicted = in_own_units(outcome, block.truth, block.predictor(coefficients))
        return y, predicted if guess is None else (np.ones_like(predicted).T * block.exposure).T * guess

    found = _losses(dataset.rows.map(block_of), block_of(dataset.sample), dataset.folds.count, pair)
    if not len(found.rows):
        raise DataError(
            "No held-out row can be predicted, since each has a level that the training rows lack. Leave "
            "out the factor that names the groups or periods, or group its levels."
        )
    return found


def _block_maker(fit: Fit, dataset: Dataset, rivals: Sequence[Fit] = ()) -> Callable[[pd.DataFrame], Block]:
    models = [(model.design, model.outcome) for model in rivals or [fit]]
    maker = replace(fit.problem.block_of, folds=dataset.folds, roles=dataset.roles, driver=None)
    design, coefficients, link = fit.design, fit.solution.coefficients, fit.family.link
    is_averaged = design.formula.random and not (fit.family.least_squares or fit.family.threshold_names)

    def block_of(frame: pd.DataFrame) -> Block:
        frame = frame[np.all([_has_known_levels(*model, frame) for model in models], axis=0)]
        block = maker(frame)
        if not (is_averaged and (unknown := design.new_group_variances(frame)).any()):
            return block
        # A new group gets the population's mean, as from `predict`, and not the middle group's.
        centre, nodes = block.predictor(coefficients)[:, 0], normal_nodes(True, unknown.max())
        means = sum(share * link.mean(centre + node * np.sqrt(unknown)) for node, share in nodes)
        shift = np.where(unknown > 0, link.predictor(np.asarray(means)) - centre, 0)
        return replace(block, offset=np.asarray(block.offset) + shift)

    return block_of


def held_out_calls(fit: Fit, dataset: Dataset) -> tuple[Floats, Floats, Floats]:
    """Each pair of a true class and a called one, the latter as certain probabilities, and its cases."""
    size, coefficients, cutoff = len(fit.outcome.classes), fit.solution.coefficients, fit.options.cutoff

    def counted(block: Block) -> Floats:
        pairs = block.y.astype(int) * size + called(block.mean(coefficients), cutoff)
        return np.bincount(pairs, block.cases, size**2).astype(float)

    cases = dataset.rows.map(_block_maker(fit, dataset)).reduce(counted, add)
    return np.repeat(np.arange(size, dtype=float), size), np.tile(np.eye(size), (size, 1)), cases


def in_own_units(outcome: Outcome, y: Floats, predictor: Floats) -> tuple[Floats, Floats]:
    """The response and its prediction: numbers in the column's units, or classes and probabilities."""
    with np.errstate(invalid="ignore"):
        return outcome.original(y), outcome.original(outcome.family.mean(predictor))


def gap(losses: Losses, best: Losses, level: float, overlapping: bool) -> Gap:
    """A paired t interval over the folds.

    Cross-validation's fits share most of their rows, so there the variance is raised from 1/k to
    1/k + 1/(k − 1) of the folds' own, which is Nadeau and Bengio's correction.
    """
    folds, size = len(losses.rows), losses.error - best.error
    if folds < 2 or not np.isfinite(size):
        return Gap(size, np.nan, np.nan, np.nan)
    if size <= 1e-9 * best.error:
        return Gap(0.0, 0.0, 0.0, 1.0)
    error = _standard_error(losses.sums - best.sums, losses.rows)
    error *= np.sqrt(1 + folds / (folds - 1)) if overlapping else 1
    if losses.power != 1:
        error /= losses.error + best.error  # a − b = (a² − b²) / (a + b)
    margin = critical_value(level, folds - 1) * error
    p_value = float(two_sided(size / error, folds - 1)) if error else 0.0
    return Gap(size, float(size - margin), float(size + margin), p_value)


def error_range(losses: Losses, level: float) -> tuple[float, float]:
    """A t interval over the folds, for the logarithm of the mean loss, which is skewed."""
    mean, folds = losses.sums.sum() / losses.rows.sum(), len(losses.rows)
    if folds < 2 or not 0 < mean < np.inf:
        return np.nan, np.nan
    margin = critical_value(level, folds - 1) * _standard_error(losses.sums, losses.rows) / mean
    low, high = (mean * np.exp([-margin, margin])) ** losses.power
    return float(low), float(high)


def _standard_error(sums: Floats, rows: Floats) -> float:
    """Of the mean per row, with each fold as a cluster."""
    departures = sums - rows * sums.sum() / rows.sum()
    return float(np.sqrt(departures @ departures * len(rows) / (len(rows) - 1)) / rows.sum())


def _losses(
    blocks: Rows[Block], sample: Block, folds: int, pair: Callable[[Block], tuple[Floats, Floats]]
) -> Losses:
    scoring = sample.family.scoring

    def by_fold(block: Block) -> Floats:
        parts = (*pair(block), block.cases)
        return np.array([scoring.sums(*(part[block.fold == k] for part in parts)) for k in range(folds)])

    sums = by_fold(sample) if scoring.needs_all_rows else blocks.reduce(by_fold, add)
    scores, sums = scoring.from_sums(sums.sum(axis=0), *pair(sample), sample.cases), sums[sums[:, 0] > 0]
    return Losses(sums[:, 0], sums[:, 1], scores, scoring.power)


def _mean_response(fit: Fit) -> Floats:
    outcome = fit.outcome
    if isinstance(fit.family, TimeToEvent):
        return np.array([overall_chance(fit.problem.sample, fit.family.horizon)])
    if fit.family.centre != "mean":  # a quantile, which cannot be summed over blocks
        sample = fit.problem.sample
        return fit.family.scoring.best_guess(outcome.original(sample.y), sample.cases, 1.0)
    sums = fit.problem.blocks.reduce(
        lambda b: np.append(b.cases @ outcome.original(b.family.observed(b.y)), np.sum(b.cases * b.exposure)),
        add,
    )
    return np.asarray(sums[:-1] / sums[-1])


def _has_known_levels(design: Design, outcome: Outcome, frame: pd.DataFrame) -> Mask:
    evaluator, formula = design.evaluator, design.formula
    known = np.ones(len(frame), bool)
    factors = [*dict.fromkeys([formula.response, *formula.factors])]
    for rating in scored(factors):
        if evaluator.is_text(inner := inside_factor(rating)):
            known &= frame[name_of(inner)].isin(evaluator.numbering(rating)).to_numpy()
    for factor in factors:
        if evaluator.is_factor(factor):
            inner = inside_factor(factor)
            if isinstance(inner, Variable):
                values = frame[inner.name]
            else:
                values = pd.Series(evaluator.numbers(inner, frame))
            known &= values.isin(evaluator.levels[spell(factor)].values).to_numpy()
    if outcome.values:
        known[known] = np.isin(response_values(formula.response, evaluator, frame[known]), outcome.values)
    return known


@dataclass(frozen=True)
class FinalTest:
    rows: int
    unscored: int  # test rows with a level that the winner never saw
    scores: Scores
    low: float  # of its RMSE or log loss
    high: float
    baseline: Scores


def final_test(winner: Fit, test: Dataset) -> FinalTest:
    losses = held_out(winner, test)
    rows, baseline = int(losses.rows.sum()), held_out(winner, test, baseline=True).scores
    return FinalTest(
        rows, test.rows_used - rows, losses.scores, *error_range(losses, winner.options.level), baseline
    )


def read_test_rows(source: Source, training: Dataset) -> Dataset:
    """The complete rows of another table, typed as the training rows were."""
    names = list(training.roles.required)
    rows = read_new_rows(source, [training.columns[name] for name in names])
    rows = rows.map(lambda frame: pick(frame, frame[names].notna().all(axis=1).to_numpy()))
    if part := training.roles.part:
        level = training.sample[part].iloc[0]
        rows = rows.map(lambda frame: pick(frame, frame[part].isin([level]).to_numpy()))
    sampler = Sampler(training.sample_size, training.seed)
    if not (size := rows.reduce(len, add)):
        raise DataError(f"No row of {source.name} has a value in each of {listing(names)}.")
    sample = rows.reduce(lambda frame: Pool.of(sampler.size, frame, sampler.keys(frame)), Pool.merge).frame()
    folds = make_folds(sample, sampled=True, seed=training.seed, cluster=training.roles.cluster)
    return replace(training, name=source.name, rows=rows, sample=sample, rows_used=size, folds=folds)
