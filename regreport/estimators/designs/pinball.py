"""The exact minimum of Σρ(y − x·b), by an interior-point method on the rows near the line.

Both the method and the pooling of far rows are Portnoy and Koenker's (1997).
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from regreport.core.arrays import Floats, Mask
from regreport.families.quantile import pinball

MOST_STEPS, GAP, STRIDE = 200, 1e-12, 0.9995
FEW_ROWS = 2_000  # that are solved for all at once
ON_LINE = 1e-9  # of the typical residual


class Minimum(NamedTuple):
    coefficients: Floats
    is_unique: bool = True
    converged: bool = True


def minimize_pinball(x: Floats, y: Floats, share: float, start: Floats | None = None) -> Minimum:
    """`x` has orthonormal columns. `start` is a solution to a like problem."""
    rows, size = x.shape
    band = max(int((rows * size) ** (2 / 3)), FEW_ROWS // 2)
    if rows <= max(FEW_ROWS, 2 * band):
        return _interior(x, y, share, x.T @ y if start is None else start)
    if start is None:
        chosen = np.random.default_rng(0).permutation(rows)[:band]
        start = _interior(x[chosen], y[chosen], share, x.T @ y).coefficients
    errors = y - x @ start
    errors -= np.quantile(errors, share)
    distances = np.abs(errors) / (np.sqrt(np.einsum("ij,ij->i", x, x)) + 1e-300)
    order, is_near, is_above = np.argsort(distances), np.zeros(rows, bool), errors > 0
    slack = ON_LINE * np.abs(errors).mean()
    while True:
        is_near[order[:band]] = True
        # The loss of the rows that stay on one side is that of their sum.
        sides = np.array([is_above & ~is_near, ~is_above & ~is_near], float)
        found = _interior(np.vstack([x[is_near], sides @ x]), np.append(y[is_near], sides @ y), share, start)
        crossed = ~is_near & (np.where(is_above, 1, -1) * (y - x @ found.coefficients) < -slack)
        if not crossed.any():
            return found
        if crossed.sum() > band / 10:
            band *= 2
        else:
            is_near |= crossed


def _interior(x: Floats, y: Floats, share: float, start: Floats) -> Minimum:
    """Mehrotra's steps on the dual: maximize y·a, with xᵀa = (1 − τ)·xᵀ1 and each a between 0 and 1.
    A residual is `over` − `under`; at the optimum a is 1 where it is positive and 0 where it is negative."""
    errors = y - x @ start
    unit = float(np.median(np.abs(errors)) or np.abs(errors).mean())
    if unit <= 1e-14 * np.abs(y).mean():
        unit = float(np.abs(errors).mean())
        if unit <= 1e-14 * np.abs(y).mean():
            return Minimum(start)
    errors, move = errors / unit, np.zeros(len(start))
    a, s = np.full(len(y), 1 - share), np.full(len(y), share)
    over, under, goal = np.maximum(errors, 0) + 0.1, np.maximum(-errors, 0) + 0.1, a @ x

    def direction(low: Floats, high: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """That which changes a·under by `low` and s·over by `high`."""
        pull = low / a - high / s
        step = lapack.dpotrs(factor, (ease * pull) @ x - (goal - a @ x))[0]
        da = ease * (pull - x @ step)
        return step, da, (low - under * da) / a, (high + over * da) / s

    def reach(da: Floats, dunder: Floats, dover: Floats) -> tuple[float, float]:
        primal = max((-da / a).max(), (da / s).max())
        dual = max((-dunder / under).max(), (-dover / over).max())
        return STRIDE / max(primal, STRIDE), STRIDE / max(dual, STRIDE)

    for _ in range(MOST_STEPS):
        if (gap := a @ under + s @ over) < GAP * len(y):
            break
        ease = 1 / (under / a + over / s)
        scaled = x * np.sqrt(ease)[:, None]
        gram = scaled.T @ scaled
        factor = lapack.dpotrf(gram + 1e-14 * np.trace(gram) * np.eye(len(gram)))[0]
        _, da, dunder, dover = direction(-a * under, -s * over)
        primal, dual = reach(da, dunder, dover)
        left = (a + primal * da) @ (under + dual * dunder) + (s - primal * da) @ (over + dual * dover)
        centre = gap * (left / gap) ** 3 / (2 * len(y))
        step, da, dunder, dover = direction(centre - a * under - da * dunder, centre - s * over + da * dover)
        primal, dual = reach(da, dunder, dover)
        a, s, move = a + primal * da, s - primal * da, move + dual * step
        under, over = under + dual * dunder, over + dual * dover
    errors = errors - x @ move
    polish, is_unique = _through(x, errors, np.minimum(a, s) > np.abs(errors), share)
    return Minimum(start + unit * (move + polish), is_unique, bool(gap < 1e4 * GAP * len(y)))


def _through(x: Floats, errors: Floats, is_on: Mask, share: float) -> tuple[Floats, bool]:
    """The step that takes the line exactly through these rows, and whether they fix it."""
    step, _, rank, _ = np.linalg.lstsq(x[is_on], errors[is_on], rcond=1e-9)
    before, after = (pinball(left, share).sum() for left in (errors, errors - x @ step))
    return step * (after <= before + GAP * len(errors)), bool(rank == x.shape[1])
