"""Logistic and softmax regression by iteratively reweighted least squares, with step-halving."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from regreport.arrays import Floats, Mask
from regreport.data.rows import MemoryRows, Rows
from regreport.data.triangle import merge_triangles, triangle
from regreport.models.families import deviance, linearize, unflatten
from regreport.models.problem import Block
from regreport.models.rank import regress

MAX_ITERATIONS, MAX_HALVINGS = 60, 30


@dataclass(frozen=True)
class Newton:
    coefficients: Floats
    root: Floats
    kept: Mask  # in the order of `families.flatten`
    deviances: tuple[float, ...]  # at the start and after each step
    converged: bool


def _summarize(coefficients: Floats, block: Block) -> tuple[Floats, float]:
    local = linearize(block.y, block.weight, block.x @ coefficients, classifier=True)
    return triangle(local.expand(block.x), local.residual), deviance(block, coefficients)


def irls(blocks: Rows[Block], start: Floats, tolerance: float = 1e-7) -> Newton:
    """Newton's method, one pass a step, until the next step is under `tolerance` standard errors."""

    def evaluate(coefficients: Floats) -> tuple[Floats, float]:
        return blocks.reduce(
            partial(_summarize, coefficients), lambda a, b: (merge_triangles(a[0], b[0]), a[1] + b[1])
        )

    coefficients = start
    upper, current = evaluate(coefficients)
    deviances, converged = [current], False
    for _ in range(MAX_ITERATIONS):
        local = regress(upper)
        step = unflatten(local.coefficients, len(start))
        if converged := bool(np.linalg.norm(local.effects) < tolerance):
            coefficients = coefficients + step
            break
        for _ in range(MAX_HALVINGS):
            upper, trial = evaluate(coefficients + step)
            if trial <= current + 1e-9 * (1 + current):
                break
            step = step / 2
        else:
            break
        coefficients, current = coefficients + step, trial
        deviances.append(current)
    return Newton(coefficients, local.root, local.kept, tuple(deviances), converged)


def irls_in_memory(block: Block, start: Floats, tolerance: float = 1e-3) -> Newton:
    return irls(MemoryRows([block]), start, tolerance)
