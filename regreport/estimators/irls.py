"""Maximum likelihood by iteratively reweighted least squares, with step-halving."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

import numpy as np

from regreport.core.arrays import Floats, Mask
from regreport.core.rank import Regression, regress
from regreport.core.triangle import merge_triangles, triangle
from regreport.data.rows import MemoryRows, Rows
from regreport.estimators.blocks import Block
from regreport.families.linear import unflatten

MAX_ITERATIONS, MAX_HALVINGS = 100, 30
# A fit drifts when a step of under this many standard errors still moves some log-odds this far.
DRIFT_STEP, DRIFT_REACH = 1e-2, 0.5

T = TypeVar("T")


@dataclass(frozen=True)
class Step(Generic[T]):
    """What weighted least squares proposes at one point."""

    change: Floats
    size: float  # in the units of the tolerance
    local: T  # the solver's own record
    drifts: bool = False  # toward a maximum at infinity


@dataclass(frozen=True)
class Ascent(Generic[T]):
    point: Floats
    last: Step[T]
    converged: bool
    deviances: tuple[float, ...]  # at the start and after each step
    path: tuple[Floats, ...]  # the point behind each deviance


def climb(
    at: Callable[[Floats], tuple[float, Callable[[], Step[T]]]], start: Floats, tolerance: float
) -> Ascent[T]:
    """The loop, whatever solves its least squares: a QR factorization, a sweep of absorbed effects, or the
    penalized system of random ones. `at` gives a point's deviance, and a way to the step from there."""
    point, (current, propose) = start, at(start)
    deviances, path, converged = [current], [start], False
    for _ in range(MAX_ITERATIONS):
        step = propose()
        change = step.change
        if step.drifts:
            break
        if converged := bool(step.size < tolerance):
            point = point + change
            break
        for _ in range(MAX_HALVINGS):
            trial, propose = at(point + change)
            if trial <= current + 1e-9 * (1 + abs(current)):
                break
            change = change / 2
        else:
            break
        point, current = point + change, trial
        deviances.append(current)
        path.append(point)
    return Ascent(point, step, converged, tuple(deviances), tuple(path))


@dataclass(frozen=True)
class Newton:
    coefficients: Floats
    root: Floats
    kept: Mask  # in the order of `families.flatten`
    deviances: tuple[float, ...]  # at the start and after each step
    converged: bool
    step: Floats  # the last one proposed
    path: tuple[Floats, ...]  # the coefficients behind each deviance

    @property
    def estimable(self) -> Mask:
        return np.asarray(self.kept.reshape(-1, len(self.coefficients)).any(axis=0))


def summarize(coefficients: Floats, block: Block) -> tuple[Floats, float]:
    """The R factor of the working regression, and the deviance."""
    predictor, family = block.predictor(coefficients), block.family
    deviance = float(block.weight @ family.deviances(block.y, predictor))
    if not np.isfinite(deviance):  # a mean has left its range
        return np.zeros((coefficients.size + 1,) * 2), np.inf
    return family.linearize(block.y, block.weight, predictor).triangle(block.x), deviance


def evaluate(blocks: Rows[Block], coefficients: Floats) -> tuple[Floats, float]:
    """One pass."""
    return blocks.reduce(
        partial(summarize, coefficients), lambda a, b: (merge_triangles(a[0], b[0]), a[1] + b[1])
    )


def reach(x: Floats, step: Floats) -> Floats:
    """For each row, the most that a step changes the log-odds between any two classes."""
    change = x @ step
    return np.asarray(change.max(axis=1, initial=0) - change.min(axis=1, initial=0))


def irls(
    blocks: Rows[Block],
    start: Floats,
    tolerance: float = 1e-7,
    *,
    free: Mask | None = None,
    watch: Floats | None = None,
) -> Newton:
    """Newton's method, one pass a step, until the next step is under `tolerance` standard errors.

    Coefficients outside `free` keep their start. With `watch`, the design of all the rows, the fit gives
    up as soon as it drifts, and convergence proves a finite maximum: a step that changes no log-odds by 1
    leaves every linearized probability positive, and those solve the score equations exactly.
    """

    def step_from(upper: Floats) -> Step[Regression]:
        local = regress(upper if free is None else triangle(upper * np.append(free, True)))
        change = unflatten(local.coefficients, len(start)) if len(start) else start
        size = float(np.linalg.norm(local.effects))
        drifts = (
            watch is not None
            and size < max(DRIFT_STEP, tolerance)
            and bool(reach(watch, change).max() > DRIFT_REACH)
        )
        return Step(change, size, local, drifts)

    def at(coefficients: Floats) -> tuple[float, Callable[[], Step[Regression]]]:
        upper, deviance = evaluate(blocks, coefficients)
        return deviance, partial(step_from, upper)

    found = climb(at, start, tolerance)
    local = found.last.local
    return Newton(
        found.point, local.root, local.kept, found.deviances, found.converged, found.last.change, found.path
    )


def irls_in_memory(block: Block, start: Floats, tolerance: float = 1e-3) -> Newton:
    return irls(MemoryRows([block]), start, tolerance)


def probe(block: Block, start: Floats, tolerance: float = 1e-3) -> Newton:
    """A fit that converges only if the likelihood of these rows has a finite maximum."""
    return irls(MemoryRows([block]), start, tolerance, watch=block.x)
