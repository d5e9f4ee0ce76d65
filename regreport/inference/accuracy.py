"""How well predictions match: on the rows fitted, out of fold, and for a model with no predictors."""

from dataclasses import dataclass
from operator import add

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats, Ints, Mask
from regreport.data.folds import Folds
from regreport.design.scales import Scale
from regreport.estimators.problem import Block, Problem
from regreport.estimators.solution import Solution
from regreport.families.linear import LEAST_PROBABILITY, indicators, probabilities


@dataclass(frozen=True)
class Scores:
    """Every row counts alike, whatever its weight. A score of the other family is NaN."""

    rmse: float = np.nan
    mae: float = np.nan
    log_loss: float = np.nan
    brier: float = np.nan
    error_rate: float = np.nan  # of the most probable class
    auc: float = np.nan  # on the sample; for several classes, the mean of each against the rest


@dataclass(frozen=True)
class Accuracy:
    all_rows: Scores
    cross_validated: Scores
    baseline: Scores  # of the training rows' mean, or class shares, on the same folds
    original: "Accuracy | None" = None  # in the column's own units, where the formula transforms it


def auc(is_event: Mask, score: Floats) -> float:
    """The chance that an event outranks a non-event, ties counting half (Mann-Whitney)."""
    events, others = int(is_event.sum()), int((~is_event).sum())
    if not events or not others:
        return np.nan
    ranks = pd.Series(score).rank().to_numpy()
    return float((ranks[is_event].sum() - events * (events + 1) / 2) / (events * others))


def loss_sums(y: Floats, predicted: Floats) -> Floats:
    """The count and summed losses of numbers, or of rows × classes probabilities; NaN is no prediction."""
    known = ~np.isnan(predicted if predicted.ndim == 1 else predicted[:, 0])
    if not known.all():
        y, predicted = y[known], predicted[known]
    if predicted.ndim == 1:
        errors = y - predicted
        with np.errstate(over="ignore"):
            return np.array([len(y), errors @ errors, np.abs(errors).sum()])
    own = np.maximum(predicted[np.arange(len(y)), y.astype(int)], LEAST_PROBABILITY)
    squares = np.sum((indicators(y, predicted.shape[1]) - predicted) ** 2) / (
        2 if predicted.shape[1] == 2 else 1
    )
    return np.array([len(y), -np.log(own).sum(), squares, np.sum(predicted.argmax(axis=1) != y)])


def scores_from(sums: Floats, y: Floats, predicted: Floats) -> Scores:
    """From `loss_sums` over all rows; `y` and `predicted` are the sample, for the rank statistic."""
    if not sums[0]:
        return Scores()
    means = [float(total / sums[0]) for total in sums[1:]]
    if predicted.ndim == 1:
        return Scores(rmse=means[0] ** 0.5, mae=means[1])
    known, classes = ~np.isnan(predicted[:, 0]), predicted.shape[1]
    areas = [auc(y[known] == k, predicted[known, k]) for k in range(classes == 2, classes)]
    return Scores(log_loss=means[0], brier=means[1], error_rate=means[2], auc=float(np.mean(areas)))


def score(y: Floats, predicted: Floats) -> Scores:
    return scores_from(loss_sums(y, predicted), y, predicted)


def held_out_predictor(block: Block, fold_coefficients: Floats, folds: Folds) -> Floats:
    """Each row's linear predictors from the fit that left its fold out; NaN if it is never tested."""
    splits, columns, width = fold_coefficients.shape
    every = (block.x @ fold_coefficients.transpose(1, 0, 2).reshape(columns, -1)).reshape(
        len(block), splits, width
    )
    split = _split_of(block, folds)
    return np.where(split[:, None] < 0, np.nan, every[np.arange(len(block)), split])


def _split_of(block: Block, folds: Folds) -> Ints:
    table = np.full(folds.count, -1)
    table[[split.test for split in folds.splits]] = range(len(folds.splits))
    return np.asarray(table[block.fold])


def measure_accuracy(problem: Problem, solution: Solution) -> Accuracy:
    """One pass."""
    folds, outcome, sample = problem.dataset.folds, problem.outcome, problem.sample
    coefficients, fold_coefficients = solution.coefficients, solution.fold_coefficients
    scales = [Scale(""), *([outcome.scale] if outcome.scale and outcome.scale.steps else [])]
    training = [sample.y[np.isin(sample.fold, split.train)] for split in folds.splits]
    guesses = [
        np.array(
            [
                (indicators(y, len(outcome.classes)) if outcome.classes else scale.inverse(y)).mean(axis=0)
                for y in training
            ]
        )
        for scale in scales
    ]

    def pairs(block: Block) -> list[tuple[Floats, Floats]]:
        predictors = [block.x @ coefficients, held_out_predictor(block, fold_coefficients, folds)]
        split, found = _split_of(block, folds), []
        for scale, guess in zip(scales, guesses, strict=True):
            with np.errstate(invalid="ignore"):
                predicted = [
                    probabilities(p) if outcome.classes else scale.inverse(p[:, 0]) for p in predictors
                ]
            predicted.append(np.where(split < 0, np.nan, guess[split].T).T)
            found += [(scale.inverse(block.y), values) for values in predicted]
        return found

    sums = problem.blocks.reduce(lambda block: np.array([loss_sums(*pair) for pair in pairs(block)]), add)
    scores = [scores_from(total, *pair) for total, pair in zip(sums, pairs(sample), strict=True)]
    return Accuracy(
        scores[0], scores[1], scores[2], Accuracy(scores[3], scores[4], scores[5]) if scores[3:] else None
    )
