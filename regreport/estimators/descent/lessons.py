"""Runs of gradient descent that are made only to teach: other steps, another loss, and the loss surface."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from regreport.core.arrays import Floats
from regreport.data.rows import MemoryRows
from regreport.estimators.descent.fit import Descent, loss_on
from regreport.estimators.descent.losses import Loss
from regreport.estimators.descent.steps import Goal, Run, descend
from regreport.estimators.irls import probe, reach
from regreport.estimators.problem import Problem

STEP_ITERATIONS, LOSS_ITERATIONS, LESSON_ROWS = 60, 150, 10_000
WRONG_LOG_ODDS = 10.0
# In inverses of the sharpest curvature. Past 2 a quadratic loss diverges; the others flatten, and need more.
SMALL_STEP, LARGE_STEPS = 0.01, {"least squares": 2.2, "cross-entropy": 6.0, "mse": 6.0}
SURFACE, CONTOURS = 31, 7


def sharpest_curvature(loss: Loss, point: Floats, unit: float) -> float:
    """The Hessian's largest eigenvalue, by power iteration on differences of the gradient."""
    direction, gradient, size = np.random.default_rng(0).normal(size=point.shape), loss(point)[1], 0.0
    for _ in range(25):
        direction = (loss(point + 1e-5 * unit * direction / np.linalg.norm(direction))[1] - gradient) / (
            1e-5 * unit
        )
        if not (size := float(np.linalg.norm(direction))):
            break
    return size


def _run(loss: Loss, start: Floats, step: float | None, unit: float, iterations: int) -> Run:
    return descend(loss, start, step, Goal(1e-12, lambda _: True, unit), iterations)


def _loss(problem: Problem, record: Descent, name: str) -> Loss:
    places = np.random.default_rng(problem.options.seed).permutation(len(problem.sample))[:LESSON_ROWS]
    return loss_on(MemoryRows([problem.sample.take(np.sort(places))]), record.frame, name)


def _rounded(step: float) -> float:
    return float(f"{step:.2g}")


@dataclass(frozen=True)
class StepLesson:
    small: float
    large: float
    limit: float  # the step past which it cannot settle
    slow: Run
    wild: Run
    automatic: Run


def step_lesson(problem: Problem, record: Descent) -> StepLesson | None:
    """None where there is no minimum, or no way to fall."""
    loss, zero, unit = _loss(problem, record, record.loss), record.frame.zero, record.frame.unit
    automatic = _run(loss, zero, None, unit, STEP_ITERATIONS)
    start, least = automatic.losses[0], automatic.losses.min()
    curvatures = [sharpest_curvature(loss, point, unit) for point in (zero, automatic.point)]
    if record.separated or not min(curvatures) > 0 or not start - least > 1e-9 * start:
        return None
    small, large = _rounded(SMALL_STEP / max(curvatures)), _rounded(LARGE_STEPS[record.loss] / curvatures[1])
    slow, wild = (_run(loss, zero, step, unit, STEP_ITERATIONS) for step in (small, large))
    return StepLesson(small, large, 2 / curvatures[1], slow, wild, automatic)


@dataclass(frozen=True)
class LossLesson:
    called: int | None  # the class that the start calls every row; None without an intercept
    step: float
    runs: list[Run]  # of cross-entropy, then of squared error


def loss_lesson(problem: Problem, record: Descent) -> LossLesson | None:
    """From a start that is sure and wrong."""
    frame, sample, size, rarest = record.frame, problem.sample, len(problem.outcome.classes), None
    entropy, squared = (_loss(problem, record, name) for name in ("cross-entropy", "mse"))
    start = frame.zero
    if problem.design.formula.intercept:
        rarest = int(np.bincount(sample.y.astype(int), minlength=size).argmin())
        start[0] = WRONG_LOG_ODDS * (np.arange(1, size) == rarest) if rarest else -WRONG_LOG_ODDS
    else:
        uphill = entropy(start)[1]
        if not (typical := float(np.median(reach(sample.x, frame.transform @ uphill)))):
            return None
        start = uphill * WRONG_LOG_ODDS / typical
    step = _rounded(1 / sharpest_curvature(entropy, frame.zero, 1.0))
    return LossLesson(
        rarest, step, [_run(loss, start, step, 1.0, LOSS_ITERATIONS) for loss in (entropy, squared)]
    )


def loss_surface(problem: Problem, record: Descent, path: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """About a path of two coefficients: the grid's two axes, the loss over it, and levels for contours."""
    loss = _loss(problem, record, record.loss)
    half = 0.7 * max(np.ptp(path, axis=0).max(), 1e-3 * record.frame.unit)
    x, y = ((values.min() + values.max()) / 2 + np.linspace(-half, half, SURFACE) for values in path.T)
    heights = np.array([[loss(np.array([[a], [b]]))[0] for a in x] for b in y])
    return x, y, heights, np.quantile(heights, np.linspace(0.1, 0.95, CONTOURS) ** 2)


def newton_run(problem: Problem, record: Descent) -> tuple[Floats, Floats, bool]:
    """IRLS from the same start: the loss and the size of the gradient at each step, and whether it
    converged."""
    frame, sample = record.frame, problem.sample
    newton, loss = probe(sample, frame.origin, 1e-6), loss_on(MemoryRows([sample]), frame, record.loss)
    losses, gradients = zip(*(loss(frame.point(coefficients)) for coefficients in newton.path), strict=True)
    return np.array(losses), np.linalg.norm(gradients, axis=(1, 2)), newton.converged
