"""Errors on rows that a fit did not see, summed by fold so that their noise can be judged."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import add

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats, Ints, Mask
from regreport.core.errors import DataError
from regreport.data.dataset import Dataset
from regreport.design.evaluation import inside_factor
from regreport.design.expressions import Variable, spell
from regreport.design.matrix import Design
from regreport.estimators.blocks import Block
from regreport.families.outcome import Outcome, response_values
from regreport.families.scoring import Scores, Scoring
from regreport.inference.accuracy import held_out_predictor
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
    outcome, folds, coefficients = fit.outcome, fit.dataset.folds, fit.solution.fold_coefficients

    def pair(block: Block) -> tuple[Floats, Floats]:
        return in_own_units(outcome, block.y, held_out_predictor(block, coefficients, folds))

    sums = fit.problem.blocks.reduce(
        lambda block: _by_fold(outcome.family.scoring, block.fold, folds.count, *pair(block)), add
    )
    return _losses(outcome.family.scoring, sums, *pair(fit.problem.sample))


def held_out(fit: Fit, dataset: Dataset, rivals: Sequence[Fit] = (), baseline: bool = False) -> Losses:
    """On those rows of `dataset` whose levels this fit and its rivals all know.

    With `baseline`, of the training rows' mean or class shares in place of the fit.
    """
    design, outcome, folds, coefficients = fit.design, fit.outcome, dataset.folds, fit.solution.coefficients
    models = [(model.design, model.outcome) for model in rivals or [fit]]
    guess = _mean_response(fit) if baseline else None

    def scored(frame: pd.DataFrame) -> tuple[Ints, Floats, Floats]:
        frame = frame[np.all([_has_known_levels(*model, frame) for model in models], axis=0)]
        y, predicted = in_own_units(
            outcome,
            outcome.encode(design, frame),
            outcome.family.predictor(design.matrix(frame), coefficients),
        )
        return folds.assign(frame), y, predicted if guess is None else np.zeros_like(predicted) + guess

    def summarize(frame: pd.DataFrame) -> Floats:
        fold, y, predicted = scored(frame)
        return _by_fold(outcome.family.scoring, fold, folds.count, y, predicted)

    sums = dataset.rows.reduce(summarize, add)
    if not sums[:, 0].any():
        raise DataError(
            "No held-out row can be predicted, since each has a level that the training rows lack. Leave "
            "out the factor that names the groups or periods, or group its levels."
        )
    return _losses(outcome.family.scoring, sums, *scored(dataset.sample)[1:])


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


def _by_fold(scoring: Scoring, fold: Ints, folds: int, y: Floats, predicted: Floats) -> Floats:
    return np.array([scoring.sums(y[fold == k], predicted[fold == k]) for k in range(folds)])


def _losses(scoring: Scoring, sums: Floats, y: Floats, predicted: Floats) -> Losses:
    sums = sums[sums[:, 0] > 0]
    return Losses(sums[:, 0], sums[:, 1], scoring.from_sums(sums.sum(axis=0), y, predicted), scoring.power)


def _mean_response(fit: Fit) -> Floats:
    outcome = fit.outcome
    total = fit.problem.blocks.reduce(lambda b: outcome.original(b.family.observed(b.y)).sum(axis=0), add)
    return np.asarray(total / fit.dataset.rows_used)


def _has_known_levels(design: Design, outcome: Outcome, frame: pd.DataFrame) -> Mask:
    evaluator, formula = design.evaluator, design.formula
    known = np.ones(len(frame), bool)
    for factor in dict.fromkeys([formula.response, *(factor for term in formula.terms for factor in term)]):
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
