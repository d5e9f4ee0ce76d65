"""A quadratic loss plus a penalty: all of a linear model, and each Newton step of a classifier."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from regreport.core.arrays import Floats
from regreport.estimators.penalties.penalty import Penalty

# Relative to the loss at w = 0: near enough to compare values of λ, and as near as rounding allows.
ROUGH, EXACT = 1e-5, 1e-22
MAX_SWEEPS, MAX_STEPS, MAX_HALVINGS = 1000, 300, 60
MAX_IDLE = 15  # steps that gain nothing, while rounding keeps the gap open


@dataclass(frozen=True)
class Quadratic:
    """The loss ½(wᵀ·gram·w − 2·pullᵀw + total)."""

    gram: Floats
    pull: Floats
    total: float

    def downhill(self, w: Floats) -> Floats:
        return self.pull - self.gram @ w

    def gain(self, penalty: Penalty, lambda_: float, w: Floats, moved: Floats) -> float:
        """How far the objective falls from `w` to `moved`, without subtracting two large losses."""
        step = moved - w
        shrinkage = (penalty.each(w) - penalty.each(moved)).sum()
        return float(step @ self.downhill(w + step / 2) + lambda_ * shrinkage)


def solve_positive(matrix: Floats, added: Floats, right: Floats) -> Floats:
    """(matrix + diag(added))⁻¹·right. A trace more on the diagonal damps any singular direction."""
    if not len(matrix):
        return right
    damping = 1e-14
    while True:
        system = matrix.copy()
        system.flat[:: len(matrix) + 1] += added + damping * np.abs(matrix.diagonal()) + damping**10
        _, solution, failed = lapack.dposv(system.T, right, overwrite_a=True)
        if not failed:
            return np.asarray(solution)
        damping *= 100


def elastic_path(loss: Quadratic, r: float, lambdas: Floats, start: Floats, tolerance: float) -> Floats:
    """λ × coefficients, by scikit-learn's coordinate descent: warm starts, stopping on the duality gap."""
    from sklearn import config_context
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import enet_path

    # Given the Gram matrix, the solver reads only the shape of X and the length of y.
    with warnings.catch_warnings(), config_context(skip_parameter_validation=True):
        warnings.simplefilter("ignore", ConvergenceWarning)
        _, path, _ = enet_path(
            np.empty((1, len(start))),
            np.sqrt([loss.total]),
            l1_ratio=r,
            alphas=lambdas,
            precompute=np.ascontiguousarray(loss.gram),
            Xy=np.ascontiguousarray(loss.pull),
            coef_init=start.copy(),
            check_input=False,
            tol=tolerance,
            max_iter=MAX_SWEEPS,
        )
    return np.asarray(path.T)


def minimize(
    loss: Quadratic, penalty: Penalty, lambda_: float, start: Floats, tolerance: float, jumps: bool = True
) -> Floats:
    """The optimum; for q < 1 a local one, which keeps the zeros of `start` unless it `jumps`."""
    if penalty.is_ridge or not len(start):
        return solve_positive(loss.gram, np.full(len(start), lambda_), loss.pull)
    if not penalty.selects:
        with np.errstate(over="ignore"):  # a trial step whose penalty overflows is simply refused
            return _newton(loss, penalty, lambda_, start, tolerance)
    if penalty.is_convex:
        start = elastic_path(loss, penalty.r, np.array([lambda_]), start, max(tolerance, 1e-8)).ravel()
        if tolerance > EXACT:
            return start
    return _active_set(loss, penalty, lambda_, start, tolerance, jumps)


def follow_path(loss: Quadratic, penalty: Penalty, lambdas: Floats, tolerance: float = ROUGH) -> Floats:
    """λ × coefficients, each from the one before."""
    path: list[Floats] = [np.zeros(len(loss.pull))]
    if penalty.r and len(loss.pull):
        return elastic_path(loss, penalty.r, lambdas, path[0], tolerance)
    for lambda_ in lambdas:
        path.append(minimize(loss, penalty, lambda_, path[-1], tolerance / 10))
    return np.array(path[1:])


def optimality_gap(loss: Quadratic, penalty: Penalty, lambda_: float, w: Floats) -> float:
    """A bound on how far the objective is above its minimum (the duality gap), as a share of the loss
    at zero. For q < 1 there is no such bound, and this is what moving the nonzero coefficients,
    each alone, could still gain."""
    downhill, q, r = loss.downhill(w), penalty.q, penalty.r
    # The slope is known only to rounding, which would swamp a tiny λ. That doubt is counted separately.
    rounding = 1e-15 * (np.abs(loss.gram) @ np.abs(w) + np.abs(loss.pull))
    ideal = np.where(w == 0, 0, lambda_ * penalty.slope(w))
    downhill = np.clip(ideal, downhill - rounding, downhill + rounding)
    if not penalty.is_convex:
        slack = (downhill - lambda_ * penalty.slope(w))[w != 0]
        gap = np.sum(slack**2 / np.diag(loss.gram)[w != 0]) / 2
    elif r == 1:
        shrink = lambda_ / float(np.abs(downhill).max(initial=lambda_))
        squares = max(loss.total - float(w @ (loss.pull + downhill)), 0)
        gap = (1 - shrink) ** 2 * squares / 2 + lambda_ * penalty(w) - shrink * downhill @ w
    else:
        dual = q / (q - 1)
        with np.errstate(over="ignore"):
            conjugate = np.sum((np.maximum(np.abs(downhill) / lambda_ - r, 0) / (1 - r)) ** dual) / dual
            gap = lambda_ * (penalty(w) + (1 - r) * conjugate) - downhill @ w
    return float((max(gap, 0) + rounding @ np.abs(w)) / (loss.total / 2 or 1))


def _newton(loss: Quadratic, penalty: Penalty, lambda_: float, w: Floats, tolerance: float) -> Floats:
    """For a smooth penalty, q > 1."""
    if not w.any():
        w = _smooth_start(loss, penalty, lambda_)
    idle = 0
    for _ in range(MAX_STEPS):
        slack = loss.downhill(w) - lambda_ * penalty.slope(w)
        # Below q = 2 the curvature is unbounded at zero, and would pin a coefficient there.
        curvature = lambda_ * penalty.curvature(np.maximum(np.abs(w), 1e-16 * np.abs(w).max()))
        step = solve_positive(loss.gram, curvature, slack)
        if penalty.q < 2:
            # Newton overshoots zero, so a coefficient that would cross gets the parabola lying above P.
            careful = np.zeros(len(w), bool)
            while (crossing := (w * (w + step) < 0) & ~careful).any():
                careful |= crossing
                step = solve_positive(loss.gram, curvature / np.where(careful, penalty.q - 1, 1), slack)
        expected = step @ slack
        for _ in range(MAX_HALVINGS if expected > 1e-14 * loss.total else 0):
            if loss.gain(penalty, lambda_, w, w + step) > 0:
                break
            step = step / 2
        w = w + step
        if expected <= tolerance * loss.total:
            idle += 1
            if idle > MAX_IDLE or optimality_gap(loss, penalty, lambda_, w) <= max(10 * tolerance, 1e-13):
                break
    return w


def _smooth_start(loss: Quadratic, penalty: Penalty, lambda_: float) -> Floats:
    """Each coefficient as if it were alone, held back by the loss or the penalty, whichever is sooner."""
    by_penalty = (np.abs(loss.pull) / lambda_) ** (1 / (penalty.q - 1))
    by_loss = np.abs(loss.pull) / np.maximum(np.diag(loss.gram), 1e-300)
    return np.asarray(np.sign(loss.pull) * np.minimum(by_loss, by_penalty))


def _active_set(
    loss: Quadratic, penalty: Penalty, lambda_: float, w: Floats, tolerance: float, jumps: bool
) -> Floats:
    """Solve for the nonzero coefficients with their signs fixed, then let others enter or leave.

    It finishes what coordinate descent leaves on correlated columns. For q < 1 each solve uses the
    penalty's tangent, which lies above it, so the objective never rises.
    """
    w, enough = w.copy(), tolerance * loss.total
    for _ in range(MAX_STEPS + 10 * len(w)):
        active = np.flatnonzero(w)
        now = w[active]
        slack = loss.downhill(w)[active] - lambda_ * penalty.slope(now)
        step = solve_positive(loss.gram[active][:, active], lambda_ * penalty.curvature(now), slack)
        crossing = np.flatnonzero(now * (now + step) <= 0)
        if len(crossing):
            reach = -now[crossing] / step[crossing]
            w[active] += reach.min() * step
            w[active[crossing[reach.argmin()]]] = 0
            continue
        w[active] += step
        if step @ slack > enough:
            continue
        if not jumps or (moved := _jump(loss, penalty, lambda_, w, enough)) is None:
            break
        w = moved
    return w


def _jump(loss: Quadratic, penalty: Penalty, lambda_: float, w: Floats, enough: float) -> Floats | None:
    """`w` with coefficients moved to or from zero, if that is where one of them alone does best."""
    downhill, diagonal = loss.downhill(w), np.maximum(np.diag(loss.gram), 1e-200)
    best = _best_alone(penalty, lambda_ / diagonal, w + downhill / diagonal)
    step = np.where((best == 0) != (w == 0), best - w, 0.0)
    gains = step * (downhill - diagonal * step / 2) + lambda_ * (penalty.each(w) - penalty.each(w + step))
    if gains.max() <= enough:
        return None
    together = w + np.where(gains > enough, step, 0.0)
    if loss.gain(penalty, lambda_, w, together) >= gains.max():
        return together
    return w + np.where(np.arange(len(w)) == gains.argmax(), step, 0.0)


def _best_alone(penalty: Penalty, strength: Floats, target: Floats) -> Floats:
    """The global minimum of ½(w − target)² + strength·P(w), for each coefficient."""
    q, size = penalty.q, np.abs(target)
    if penalty.is_convex:
        best = np.maximum(size - strength * penalty.r, 0) / (1 + strength * (1 - penalty.r))
        return np.asarray(np.sign(target) * best)
    least = (2 * strength * (1 - q) / q) ** (1 / (2 - q))
    kept = size > least + strength * least ** (q - 1)
    value, best = size[kept], np.zeros(len(size))
    for _ in range(5):
        force = strength[kept] * value ** (q - 1)
        value = value - (value + force - size[kept]) / (1 + (q - 1) * force / value)
    best[kept] = value
    return np.asarray(np.sign(target) * best)
