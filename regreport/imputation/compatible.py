"""How likely the user's model makes a row's response, for each value that a gap might take."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np

from regreport.core.arrays import Floats, Ints, Mask
from regreport.estimators.blocks import Block
from regreport.estimators.cox.fit import fit_cox
from regreport.estimators.cox.layout import Layout
from regreport.estimators.irls import irls_in_memory
from regreport.estimators.likelihood import rough_start
from regreport.estimators.problem import Problem
from regreport.estimators.resampling import refitted
from regreport.estimators.shapes import nearer_shape
from regreport.families.cox import Clocked, Cox
from regreport.families.events.base import AT_ONCE
from regreport.imputation.features import group_effects, group_means, standardized

TOLERANCE = 0.1  # in standard errors


class ResponseModel:
    """The model as typed, with the auxiliary columns and the groups' effects added."""

    def __init__(self, problem: Problem, learned: Mask, groups: Sequence[Ints]) -> None:
        self._problem, self._learned, self._groups = problem, learned, groups
        self._family = problem.family  # its shape follows the completed rows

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
        block = replace(own, x=np.hstack([x, beside, *means]), family=self._family)
        block = self._on_its_clock(block) if own.family.has_baseline else block
        shares = random.exponential(size=len(own))
        block, coefficients = self._fit(block, shares)
        for codes in self._groups:
            block = replace(
                block, x=np.hstack([block.x, group_effects(_errors(block, coefficients), codes, learned)])
            )
            block, coefficients = self._fit(block, shares)
        predictor, family, scale = block.predictor(coefficients), block.family, 1.0
        if not (family.classes or family.wrapper):
            spare = max(learned.sum() - np.count_nonzero(coefficients[:, 0]), 1)
            pearson = family.pearson(block.y[learned], own.precision[learned], predictor[learned])
            scale = max(family.working_dispersion(pearson / spare), 1e-300)
        moved = predictor[rows] + (tried - x[np.ix_(rows, columns)]) @ coefficients[columns]
        with np.errstate(all="ignore"):
            found = -own.precision[rows] * family.deviances(block.y[rows], moved) / (2 * scale)
        return np.where(np.isnan(found), -np.inf, found)

    def _fit(self, block: Block, shares: Floats) -> tuple[Block, Floats]:
        """The coefficients, and the rows with the shape that suits them."""
        rows = replace(block, weight=block.weight * shares).take(self._learned)
        if block.family.least_squares:
            return block, refitted(rows, np.zeros(0))[0]
        start = np.pad(self._start, [(0, block.x.shape[1] - len(self._start)), (0, 0)])
        coefficients = irls_in_memory(rows, start, TOLERANCE).coefficients
        if block.family.shape:
            self._family, coefficients = nearer_shape(rows, coefficients)
            block = replace(block, family=self._family)
        return block, coefficients

    @cached_property
    def _start(self) -> Floats:
        problem = self._problem
        return np.zeros((1, 1)) if problem.family.has_baseline else rough_start(problem)

    def _on_its_clock(self, block: Block) -> Block:
        """With each time as the baseline hazard that it ran up, so that a row has a likelihood of its own."""
        family, rows, width = cast(Cox, block.family), block.take(self._learned), block.x.shape[1]
        own = self._problem.design.baselines
        found = fit_cox(
            Layout(family, np.pad(own, (0, width - len(own))) | (np.arange(width) == 0), rows.x), rows
        )
        times = np.ones(len(block))
        times[self._learned] = found.by_row(found.hazards.expected()[:, None])[:, 0] / np.exp(
            rows.predictor(found.coefficients)[:, 0]
        )
        times = np.maximum(times, AT_ONCE)
        return replace(block, y=np.where(block.y > 0, times, -times), family=Clocked(horizon=family.horizon))


def _errors(block: Block, coefficients: Floats) -> Floats:
    """A censored response has no error but its working one."""
    if block.family.wrapper:
        return np.asarray(block.linearize(coefficients).residual.reshape(len(block), -1))
    return np.asarray(block.family.observed(block.y) - block.mean(coefficients)).reshape(len(block), -1)
