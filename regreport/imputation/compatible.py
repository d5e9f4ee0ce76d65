"""How likely the user's model makes a row's response, for each value that a gap might take."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np

from regreport.core.arrays import Floats, Ints, Mask
from regreport.core.errors import DataError
from regreport.data.rows import MemoryRows
from regreport.estimators.blocks import Block
from regreport.estimators.cox.fit import fit_cox
from regreport.estimators.cox.layout import Layout
from regreport.estimators.irls import irls, irls_in_memory
from regreport.estimators.likelihood import rough_start, zero_start
from regreport.estimators.problem import Problem
from regreport.estimators.resampling import refitted
from regreport.estimators.shapes import nearer_shape
from regreport.estimators.two_parts import solve_two_parts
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
        own, learned = replace(self._problem.sample, x=x, family=self._family), self._learned
        shares = random.exponential(size=len(own))
        block, coefficients = (
            self._in_two_parts(own, shares) if own.family.parts else self._widened(own, beside, shares)
        )
        predictor, family, scale = block.predictor(coefficients), block.family, 1.0
        if not (family.classes or family.is_censored or family.parts):
            spare = max(learned.sum() - np.count_nonzero(coefficients[:, 0]), 1)
            pearson = family.pearson(block.y[learned], own.precision[learned], predictor[learned])
            scale = max(family.working_dispersion(pearson / spare), 1e-300)
        moved = predictor[rows] + (tried - x[:, columns][rows]) @ coefficients[columns]
        with np.errstate(all="ignore"):
            found = -own.precision[rows] * family.deviances(block.y[rows], moved) / (2 * scale)
        return np.where(np.isnan(found), -np.inf, found)

    def _widened(self, block: Block, beside: Floats, shares: Floats) -> tuple[Block, Floats]:
        """The rows with the further columns and the shape that suits them, and their coefficients."""
        means = (group_means(standardized(block.x), codes, self._learned) for codes in self._groups)
        block = replace(block, x=np.hstack([block.x, beside, *means]))
        block, coefficients = self._fit(
            self._on_its_clock(block) if block.family.has_baseline else block, shares
        )
        for codes in self._groups:
            effects = group_effects(_errors(block, coefficients), codes, self._learned)
            block, coefficients = self._fit(replace(block, x=np.hstack([block.x, effects])), shares)
        return block, coefficients

    def _fit(self, block: Block, shares: Floats) -> tuple[Block, Floats]:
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
        return np.zeros((1, 1)) if self._family.has_baseline else rough_start(self._problem)

    def _in_two_parts(self, block: Block, shares: Floats) -> tuple[Block, Floats]:
        """Each part keeps to its own terms. Early on, the rows may fit so badly that the shape has no
        estimate; then it stays as it was."""
        problem, dataset = self._problem, self._problem.dataset
        problem = replace(problem, dataset=replace(dataset, folds=replace(dataset.folds, splits=())))
        rows = replace(block, weight=block.weight * shares).take(self._learned)
        with suppress(DataError):
            found = solve_two_parts(replace(problem, blocks=MemoryRows([rows]), sample=rows))
            self._family = replace(block.family, shape=found.shape)
            return replace(block, family=self._family), found.coefficients
        free = problem.design.uses(2).ravel("F")
        return block, irls(MemoryRows([rows]), zero_start(problem), TOLERANCE, free=free).coefficients

    def _on_its_clock(self, block: Block) -> Block:
        """With each time as the baseline hazard that it ran up, so that a row has a likelihood of its own."""
        family, rows, own = cast(Cox, block.family), block.take(self._learned), self._problem.design.baselines
        is_baseline = np.isin(np.arange(block.x.shape[1]), [0, *np.flatnonzero(own)])
        found, times = fit_cox(Layout(family, is_baseline, rows.x), rows), np.ones(len(block))
        expected = found.by_row(found.hazards.expected()[:, None])[:, 0]
        times[self._learned] = np.maximum(
            expected / np.exp(rows.predictor(found.coefficients)[:, 0]), AT_ONCE
        )
        return replace(block, y=np.where(block.y > 0, times, -times), family=Clocked(horizon=family.horizon))


def _errors(block: Block, coefficients: Floats) -> Floats:
    """One column of Pearson's residuals, or one for each class."""
    if block.family.classes:
        return np.asarray(block.family.observed(block.y) - block.mean(coefficients)).reshape(len(block), -1)
    return np.asarray(block.linearize(coefficients).residual.reshape(len(block), 1))
