"""How well predictions match: on the rows fitted, out of fold, and for a model with no predictors."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from operator import add

import numpy as np

from regreport.core.arrays import Floats, Ints
from regreport.data.folds import Folds
from regreport.design.scales import Scale
from regreport.estimators.blocks import Block
from regreport.estimators.problem import Problem
from regreport.estimators.solution import Solution
from regreport.families.scoring import Scores
from regreport.inference.censored import horizon_scores


@dataclass(frozen=True)
class Accuracy:
    all_rows: Scores
    cross_validated: Scores
    baseline: Scores  # of the training rows' mean, rate or class shares, on the same folds
    original: "Accuracy | None" = None  # in the column's own units, where the formula transforms it

    @property
    def in_own_units(self) -> "Accuracy":
        return self.original or self


def held_out_predictor(block: Block, solution: Solution, folds: Folds) -> Floats:
    """Each row's linear predictors from the fit that left its fold out; NaN if it is never tested."""
    if solution.left_out is not None:
        return np.asarray(solution.left_out.reindex(block.row)).reshape(
            len(block), math.prod(solution.left_out.shape[1:])
        )
    fold_coefficients = solution.fold_coefficients
    if block.family.on_link_scale:
        found, split = np.nan * block.predictor(solution.coefficients), _split_of(block, folds)
        for place, coefficients in enumerate(fold_coefficients):
            found[split == place] = block.take(split == place).predictor(coefficients)
        return found
    splits, columns, width = fold_coefficients.shape
    every = (block.x @ fold_coefficients.transpose(1, 0, 2).reshape(columns, -1)).reshape(
        len(block), splits, width
    )
    split = _split_of(block, folds)
    offset = block.family.predictor(block.x[:, :0], solution.coefficients[:0], block.offset)
    return np.where(split[:, None] < 0, np.nan, every[np.arange(len(block)), split] + offset)


def _split_of(block: Block, folds: Folds) -> Ints:
    table = np.full(folds.count, -1)
    table[[split.test for split in folds.splits]] = range(len(folds.splits))
    return np.asarray(table[block.fold])


def measure_accuracy(problem: Problem, solution: Solution) -> Accuracy:
    """One pass. A row's imputed values were drawn to suit its response, so it is never tested."""
    folds, outcome, sample, family = problem.dataset.folds, problem.outcome, problem.sample, problem.family
    coefficients, portable, scoring = solution.coefficients, solution.portable, family.scoring
    if scoring.needs_all_rows:
        unseen = held_out_predictor(sample, solution, folds)
        return Accuracy(*horizon_scores(sample, sample.predictor(coefficients), unseen, folds))
    scales = [Scale(""), *([outcome.scale] if outcome.scale and outcome.scale.steps else [])]
    observed, cases = family.observed(sample.y), sample.cases
    training = [cases * np.isin(sample.fold, split.train) for split in folds.splits]
    guesses = [
        np.array([scoring.best_guess(scale.inverse(observed), share, sample.exposure) for share in training])
        for scale in scales
    ]

    imputed = problem.dataset.untested_rows

    def pairs(block: Block) -> Iterator[tuple[Floats, Floats, Floats]]:
        split = _split_of(block, folds)
        cases = block.cases
        unseen = held_out_predictor(block, portable, folds)
        if len(imputed):
            untested = np.isin(block.row, imputed)
            split, unseen = np.where(untested, -1, split), np.where(untested[:, None], np.nan, unseen)
        with np.errstate(invalid="ignore"):
            means = [
                block.mean(coefficients),
                family.mean(unseen),
            ]
            for scale, guess in zip(scales, guesses, strict=True):
                predicted = [
                    *map(scale.inverse, means),
                    np.where(split < 0, np.nan, guess[split].T * block.exposure).T,
                ]
                yield from ((scale.inverse(block.y), values, cases) for values in predicted)

    sums = problem.blocks.reduce(lambda block: np.array([scoring.sums(*pair) for pair in pairs(block)]), add)
    found = [scoring.from_sums(total, *pair) for total, pair in zip(sums, pairs(sample), strict=True)]
    return Accuracy(
        found[0], found[1], found[2], Accuracy(found[3], found[4], found[5]) if found[3:] else None
    )
