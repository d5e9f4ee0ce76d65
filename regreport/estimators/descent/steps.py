"""Gradient descent on any loss, with a name for each way that it can end."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from regreport.core.arrays import Floats
from regreport.estimators.descent.losses import Loss

Ending = Literal["converged", "diverged", "plateau", "iteration limit"]

WINDOW = 250  # iterations without progress that make a plateau
BLOW_UP = 1e6
RECENT, MAX_HALVINGS, LONGEST_MOVE = 10, 50, 5.0
ARMIJO = 1e-4  # the share of the promised fall that a step must deliver
STALLED, OFTEN = 0.99, 0.2  # of the earlier gradient; of the steps that go uphill


@dataclass(frozen=True)
class Run:
    point: Floats  # the last at which the loss had not blown up
    ending: Ending
    losses: Floats  # at the start and after each step
    gradients: Floats  # their lengths
    path: tuple[Floats, ...] = ()  # the points, where they are few enough to draw

    @property
    def iterations(self) -> int:
        return len(self.losses) - 1


@dataclass(frozen=True)
class Goal:
    """A gradient under `tolerance` may be the minimum or merely flat ground; `reached` tells which."""

    tolerance: float
    reached: Callable[[Floats], bool]
    unit: float = 1.0


def descend(loss: Loss, start: Floats, step: float | None, goal: Goal, limit: int) -> Run:
    """With no `step`, each is Barzilai and Borwein's, the inverse of the curvature along the last one,
    halved until the loss is under its highest recent value."""
    point, (value, gradient) = start, loss(start)
    losses, gradients = [value], [float(np.linalg.norm(gradient))]
    path = [start]
    rate, tolerance = step or 1.0, goal.tolerance * goal.unit
    ending: Ending = "iteration limit"
    for iteration in range(limit + 1):
        if gradients[-1] <= tolerance:
            if goal.reached(point):
                ending = "converged"
                break
            tolerance = gradients[-1] / 10
        if not gradients[-1] > 1e-16 * goal.unit or (iteration % 50 == 0 and _stalled(losses, gradients)):
            ending = "plateau"
            break
        if iteration == limit:
            break
        if step is None:
            rate = min(rate, LONGEST_MOVE * (goal.unit + float(np.linalg.norm(point))) / gradients[-1])
        elif rate * gradients[-1] > BLOW_UP**2 * goal.unit:
            ending = "diverged"
            break
        for _ in range(MAX_HALVINGS):
            moved = point - rate * gradient
            value, slope = loss(moved)
            if step or value <= max(losses[-RECENT:]) * (1 + 1e-13) - ARMIJO * rate * gradients[-1] ** 2:
                break
            rate /= 2
        losses.append(value)
        gradients.append(float(np.linalg.norm(slope)))
        if value > BLOW_UP * losses[0]:
            ending = "diverged"
            break
        if step is None:
            bend = float(np.sum(gradient * (gradient - slope)))
            rate = rate * gradients[-2] ** 2 / bend if bend > 0 else 2 * rate
        point, gradient = moved, slope
        path += [point] if point.size <= 2 else []
    if step and ending != "converged" and _overshoots(np.array(losses)):
        ending = "diverged"
    return Run(point, ending, np.array(losses), np.array(gradients), tuple(path))


def _stalled(losses: list[float], gradients: list[float]) -> bool:
    if len(losses) <= 2 * WINDOW:
        return False
    flat = min(losses[-WINDOW:]) > min(losses[:-WINDOW]) * (1 - 1e-7)
    return flat and min(gradients[-WINDOW:]) > STALLED * min(gradients[-2 * WINDOW : -WINDOW])


def _overshoots(losses: Floats) -> bool:
    """A bounded gradient cannot blow up: too long a step then ends above its start, or keeps bouncing."""
    rises = np.diff(losses[-51:]) > 1e-10 * losses[-1]
    return bool(losses[-1] > losses[0] * (1 + 1e-10) or (len(rises) and rises.mean() > OFTEN))
