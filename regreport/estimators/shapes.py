"""The parameters that a family has besides its coefficients: the negative binomial's θ, and thresholds."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from operator import add
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from regreport.core.arrays import Floats
from regreport.core.errors import DataError
from regreport.core.rank import factorize
from regreport.core.triangle import triangle
from regreport.data.rows import MemoryRows, Rows
from regreport.estimators.blocks import Block
from regreport.estimators.irls import MAX_HALVINGS, irls
from regreport.estimators.likelihood import LARGE_DATA, rough_start
from regreport.estimators.problem import Problem
from regreport.estimators.solution import Solution
from regreport.families.base import Family

MAX_ROUNDS, SETTLED = 100, 1e-7


def with_fitted_shape(problem: Problem) -> Problem:
    """By maximum likelihood, with no penalty. On large data the sample's estimate is the start."""
    if not problem.family.shape or problem.family.parts:
        return problem
    family, coefficients = problem.family, rough_start(problem)
    step = _joint_step if family.is_joint else _shape_step
    for blocks in [MemoryRows([problem.sample]), *[problem.blocks] * problem.dataset.sampled]:
        for _ in range(MAX_ROUNDS):
            shape, coefficients = step(blocks, family, coefficients, problem.span.root)
            family, change = (
                replace(family, shape=tuple(shape.tolist())),
                np.abs(shape / family.shape - 1).max(),
            )
            if not change > SETTLED * (1e2 if blocks is problem.blocks else 1):
                break
    return problem.with_family(family)


def nearer_shape(block: Block, coefficients: Floats) -> tuple[Family, Floats]:
    """One step of the same, for a caller that iterates anyway."""
    family, step = block.family, _joint_step if block.family.is_joint else _shape_step
    shape, coefficients = step(MemoryRows([block]), family, coefficients, factorize(triangle(block.x)).root)
    return replace(family, shape=tuple(shape.tolist())), coefficients


def _shape_step(blocks: Rows[Block], family: Any, start: Floats, _: Floats) -> tuple[Floats, Floats]:
    """At the best coefficients for this shape, which suits one that is orthogonal to them, as θ is."""
    coefficients = irls(blocks.map(partial(replace, family=family)), start, LARGE_DATA).coefficients
    slope, bend = blocks.reduce(
        lambda b: family.shape_derivatives(b.y, b.weight, b.predictor(coefficients)), add
    )
    return family.stepped_shape(slope, bend), coefficients


def _joint_step(blocks: Rows[Block], family: Any, start: Floats, span: Floats) -> tuple[Floats, Floats]:
    """Newton's in all the parameters, halved until the shape stays in order and the likelihood rises."""
    score, root = joint_root(blocks, family, start, span)
    step, size = root @ score, len(start)

    def deviance(change: Floats) -> float:
        moved = replace(family, shape=tuple(family.shape + change[size:]))
        if (np.diff([0, *moved.shape]) <= 0).any():
            return np.inf
        ahead = start + change[:size, None]
        return -2 * float(
            blocks.reduce(lambda b: moved.log_densities(b.y, b.predictor(ahead), b.weight, 1.0).sum(), add)
        )

    current = deviance(0 * step)
    for _ in range(MAX_HALVINGS):
        if deviance(step) <= current + 1e-12 * abs(current):
            break
        step = step / 2
    return family.shape + step[size:], start + step[:size, None]


def with_joint_errors(problem: Problem, found: Solution) -> Solution:
    """With the scores and bread of the coefficients and the shape together."""
    family, coefficients = problem.family, found.coefficients
    bread = joint_root(problem.blocks, family, coefficients, found.root)[1]
    scores = partial(_joint_scores, coefficients, bread)
    return replace(found, bread=bread, scores=scores, parameters=found.parameters + len(family.shape))


def _joint_scores(coefficients: Floats, bread: Floats, block: Block) -> Floats:
    return block.family.joint(block.y, block.x, block.weight, block.predictor(coefficients))[0] @ bread


def joint_root(
    blocks: Rows[Block], family: Family, coefficients: Floats, span: Floats
) -> tuple[Floats, Floats]:
    """A root of the inverse information of coefficients and thresholds together, after the score along it.

    The sums are taken on the orthonormal columns x·span, where they keep their digits.
    """

    def summarize(block: Block) -> Floats:
        scores, information = family.joint(
            block.y, block.x @ span, block.weight, block.predictor(coefficients)
        )
        return np.vstack([scores.sum(axis=0), information])

    sums, back = blocks.reduce(summarize, add), block_diag(span, np.eye(len(family.shape)))
    if not np.isfinite(sums).all():
        raise DataError(
            "The predictors tell the ordered classes apart, so no thresholds can be estimated. Drop a "
            "predictor."
        )
    # Separated rows can leave a parameter no information or, by rounding, less than none.
    lengths = np.sqrt(np.where(np.diag(sums[1:]) > 1e-300, np.diag(sums[1:]), np.inf))
    values, vectors = np.linalg.eigh(sums[1:] / np.outer(lengths, lengths))
    values = np.abs(
        values
    )  # far from the maximum the likelihood may bend upward, and a step must still climb
    real = values > 1e-12
    root = vectors[:, real] / np.sqrt(values[real]) / lengths[:, None]
    return root.T @ sums[0], back @ root
