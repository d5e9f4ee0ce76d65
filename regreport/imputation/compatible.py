"""How likely the user's model makes a row's response, for each value that a gap might take."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regreport.core.arrays import Floats, Ints, Mask
from regreport.estimators.blocks import Block
from regreport.estimators.irls import irls_in_memory
from regreport.estimators.likelihood import rough_start
from regreport.estimators.problem import Problem
from regreport.estimators.resampling import refitted
from regreport.imputation.features import group_effects, group_means, standardized

TOLERANCE = 0.1  # in standard errors


class ResponseModel:
    """The model as typed, with the auxiliary columns and the groups' effects added."""

    def __init__(self, problem: Problem, learned: Mask, groups: Sequence[Ints]) -> None:
        self._problem, self._learned, self._groups = problem, learned, groups
        self._start: Floats | None = None

    def log_likelihoods(
        self,
        x: Floats,
        beside: Floats,
        rows: Ints,
        columns: Sequence[int],
        tried: Floats,
        random: np.random.Generator,
    ) -> Floats:
        """Of these rows, with `tried` in these columns of the design `x`. The coefficients are drawn by the
        Bayesian bootstrap, and the deviance is over the dispersion, so that no family is taken on trust."""
        own, learned = self._problem.sample, self._learned
        means = (group_means(standardized(x), codes, learned) for codes in self._groups)
        block = replace(own, x=np.hstack([x, beside, *means]))
        shares = random.exponential(size=len(own))
        coefficients = self._fit(block, shares, x.shape[1])
        for codes in self._groups:
            errors = (own.family.observed(own.y) - block.mean(coefficients)).reshape(len(own), -1)
            block = replace(block, x=np.hstack([block.x, group_effects(errors, codes, learned)]))
            coefficients = self._fit(block, shares, x.shape[1])
        predictor, family = block.predictor(coefficients), own.family
        spare = max(learned.sum() - np.count_nonzero(coefficients[:, 0]), 1)
        pearson = family.pearson(own.y[learned], own.precision[learned], predictor[learned])
        scale = 1.0 if family.classes else max(family.working_dispersion(pearson / spare), 1e-300)
        moved = predictor[rows] + (tried - x[np.ix_(rows, columns)]) @ coefficients[columns]
        with np.errstate(all="ignore"):
            found = -own.precision[rows] * family.deviances(own.y[rows], moved) / (2 * scale)
        return np.where(np.isnan(found), -np.inf, found)

    def _fit(self, block: Block, shares: Floats, width: int) -> Floats:
        rows = replace(block, weight=block.weight * shares).take(self._learned)
        if block.family.least_squares:
            return refitted(rows, np.zeros(0))[0]
        if self._start is None:
            self._start = rough_start(self._problem)
        start = np.pad(self._start, [(0, block.x.shape[1] - width), (0, 0)])
        return irls_in_memory(rows, start, TOLERANCE).coefficients
