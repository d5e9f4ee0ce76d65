"""Penalized likelihoods, by proximal Newton steps."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from regreport.core.arrays import Floats, Ints
from regreport.data.rows import MemoryRows, Rows
from regreport.estimators.blocks import Block
from regreport.estimators.irls import irls_in_memory
from regreport.estimators.penalties.optimum import Optimum, hat_root
from regreport.estimators.penalties.penalty import Penalty, lambda_grid
from regreport.estimators.penalties.quadratic import (
    EXACT,
    ROUGH,
    Quadratic,
    minimize,
    optimality_gap,
    solve_positive,
)
from regreport.estimators.penalties.scaling import Scaler, Scaling
from regreport.estimators.problem import Problem
from regreport.families.softmax import LEAST_PROBABILITY, log_probabilities

MAX_ITERATIONS, MAX_HALVINGS = 60, 30
COSTLY_CELLS, COSTLY_COEFFICIENTS = 20_000, 60
STALE = 0.2  # the share by which a fall may miss its forecast before the curvature is computed again


@dataclass(frozen=True)
class Sums:
    """The negative log-likelihood with its derivatives, over the coefficients class after class."""

    loss: float
    downhill: Floats
    hessian: Floats

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(self.loss + other.loss, self.downhill + other.downhill, self.hessian + other.hessian)


def _differences(theta: Floats) -> Floats:
    """From (classes × …) to differences from the reference. A binomial model has those already."""
    return theta if len(theta) == 1 else theta[1:] - theta[0]


def _sums(theta: Floats, with_hessian: bool, scaling: Scaling | None, block: Block) -> Sums:
    z = block.x if scaling is None else scaling.apply(block.x)
    if len(theta) == 1:
        predictor = block.family.predictor(z, theta.T, block.offset)
        local = block.family.linearize(block.y, block.weight, predictor)
        rooted = local.expand(z) if with_hessian else z[:, :0]
        loss = float(block.weight @ block.family.deviances(block.y, predictor)) / 2
        return Sums(loss, (local.mixing[0, 0] * local.residual) @ z, rooted.T @ rooted)
    logs = log_probabilities((_differences(theta) @ z.T).T).T
    own = np.arange(len(logs))[:, None] == block.y
    chance = np.exp(logs[-len(theta) :])
    downhill = (block.weight * (own[-len(theta) :] - chance)) @ z
    classes, size = theta.shape if with_hessian else (0, 0)
    hessian = np.empty((classes, size, classes, size))
    for a in range(classes):
        for b in range(a + 1):
            spread = chance[a] * (chance[b] if a != b else 1 - chance[a]) + LEAST_PROBABILITY * (a == b)
            rooted = z * np.sqrt(block.weight * spread)[:, None]
            hessian[a, :, b] = hessian[b, :, a] = rooted.T @ rooted * (1 if a == b else -1)
    loss = -float(((logs * own) @ block.weight).sum())
    return Sums(loss, downhill.ravel(), hessian.reshape(classes * size, classes * size))


class Descent:
    """Coefficients (classes × scaled columns) on their way to an optimum, with the loss where they are.

    The curvature costs far more than the slope, so along a path it is kept until it misleads a step.
    """

    def __init__(
        self, rows: Rows[Block], scaling: Scaling | None, weight: float, free: int, theta: Floats
    ) -> None:
        self.rows, self.scaling, self.weight, self.theta = rows, scaling, weight, theta
        places = np.arange(theta.size).reshape(theta.shape)
        # One number added to every class's intercept changes nothing, so the reference's stays put.
        self.free: Ints = places[int(len(theta) > 1) :, :free].ravel()
        self.penalized: Ints = places[:, free:].ravel()
        self.iterations = 0
        self._settle(theta, self._evaluate(theta, True))

    @property
    def w(self) -> Floats:
        return self.theta.ravel()[self.penalized]

    @property
    def local(self) -> Quadratic:
        """The loss to second order, with the free intercepts at their best."""
        downhill = self.downhill[self.penalized] - self.downhill[self.free] @ self.lift
        moved = self.gram @ self.w
        # The squared length of the working response, whose residuals have about unit variance.
        total = self.w @ (moved + 2 * downhill) + len(self.theta)
        return Quadratic(self.gram, moved + downhill, max(float(total), 1.0))

    def converge(self, penalty: Penalty, lambda_: float, enough: float, exact: bool = False) -> None:
        """Step until what is left to gain is under `enough`. Each step is one pass."""
        jumps, tolerance = True, EXACT if exact else min(ROUGH / 10, enough)
        for _ in range(MAX_ITERATIONS):
            step = self._step_to(minimize(self.local, penalty, lambda_, self.w, tolerance, jumps))
            before = self.loss + lambda_ * penalty(self.w)
            for halvings in range(MAX_HALVINGS if penalty.is_convex or not jumps else 1):
                taken = step / 2**halvings
                theta = self.theta + taken.reshape(self.theta.shape)
                trial = self._evaluate(theta, exact)
                after = trial.loss + lambda_ * penalty(theta.ravel()[self.penalized])
                if after <= before * (1 + 1e-13):
                    break
            else:
                if penalty.is_convex or not jumps:
                    return
                jumps = False  # the quadratic is no guide as far off as a jump to or from zero
                continue
            expected = float(taken @ self.hessian @ taken)
            surprise = abs(taken @ (self.downhill - trial.downhill) / expected - 1) if expected > 0 else 0
            self._settle(theta, self._evaluate(theta, True) if surprise > STALE and not exact else trial)
            self.iterations += 1
            left = expected * 4**halvings * (1 if exact else min(max(surprise, 0.1), 1) ** 2)
            if left <= min(enough, 1e-3 * after):
                return

    def _step_to(self, w: Floats) -> Floats:
        step, change = np.zeros(self.theta.size), w - self.w
        step[self.penalized] = change
        step[self.free] = self._solve_free(self.downhill[self.free]) - self.lift @ change
        return step

    def _solve_free(self, right: Floats) -> Floats:
        return solve_positive(self.hessian[self.free][:, self.free], np.zeros(len(self.free)), right)

    def _evaluate(self, theta: Floats, with_hessian: bool) -> Sums:
        sums = self.rows.reduce(partial(_sums, theta, with_hessian, self.scaling), Sums.__add__)
        return Sums(sums.loss / self.weight, sums.downhill / self.weight, sums.hessian / self.weight)

    def _settle(self, theta: Floats, sums: Sums) -> None:
        self.theta, self.loss, self.downhill = theta, sums.loss, sums.downhill
        if sums.hessian.size == theta.size**2:
            self.hessian: Floats = sums.hessian
            between = sums.hessian[self.free][:, self.penalized]
            self.lift: Floats = self._solve_free(between) if between.size else between
            self.gram: Floats = sums.hessian[self.penalized][:, self.penalized] - between.T @ self.lift


def _moments(origin: Floats, block: Block) -> Floats:
    shifted = block.x - origin
    return np.array(
        [block.weight @ shifted, block.weight @ shifted**2, np.full(len(origin), block.weight.sum())]
    )


@dataclass(frozen=True)
class ClassifierSolver:
    """Paths use the sample; the optimum uses every row."""

    penalty: Penalty
    scaler: Scaler
    problem: Problem
    is_quadratic: ClassVar[bool] = False

    @property
    def costly(self) -> bool:
        size = self._classes * len(self.problem.design.names)
        return size > COSTLY_COEFFICIENTS or size * len(self.problem.sample) > COSTLY_CELLS

    @cached_property
    def grid(self) -> Floats:
        scaling, rows = self._scaled(self.problem.sample)
        loss = self._start(rows, scaling.free).local
        return lambda_grid(
            self.penalty, loss.gram, loss.pull, 3.5 if len(rows) > 2 * len(loss.pull) else 2, 6
        )

    def path(self, train: tuple[int, ...], lambdas: Floats) -> Floats:
        sample = self.problem.sample
        return self._restored(*self._follow(sample.take(np.isin(sample.fold, train)), lambdas))

    def test_loss(self, path: Floats, fold: int) -> Floats:
        rows = self._folds[fold]
        predictors = rows.x @ path + rows.predictor(0 * path[0])
        losses = rows.family.deviances(np.tile(rows.y, len(path)), predictors.reshape(-1, path.shape[2])) / 2
        losses = np.minimum(losses, rows.family.largest_loss)
        return np.asarray(losses.reshape(len(path), len(rows)) @ rows.weight)

    def fold_weight(self, fold: int) -> float:
        return float(self._folds[fold].weight.sum())

    def refit(self, rows: Block, lambdas: Floats) -> Floats:
        return np.asarray(self._restored(*self._follow(rows, lambdas))[-1])

    def optimum(self, lambdas: Floats) -> Optimum:
        lambda_, blocks, sample = float(lambdas[-1]), self.problem.blocks, self.problem.sample
        first, squares, weights = blocks.reduce(partial(_moments, sample.x[0].copy()), lambda a, b: a + b)
        shift, weight = first / weights, float(weights[0])
        scaling = self.scaler.learn(sample.x[0] + shift, np.sqrt(np.maximum(squares / weights - shift**2, 0)))
        rough, path = self._follow(sample, lambdas)
        start = rough.restore(path[-1].T)
        start[0] += scaling.centre @ start
        descent = Descent(blocks, scaling, weight, scaling.free, (start.T * scaling.scale)[:, scaling.used])
        descent.converge(self.penalty, lambda_, 1e-14, exact=True)
        order = np.concatenate([descent.free, descent.penalized])
        factor = _square_root(descent.hessian[order][:, order])
        found = hat_root(factor, descent.w, len(descent.free), self.penalty, lambda_)
        root: Floats = np.zeros((descent.theta.size, found.shape[1]))
        root[order] = found
        root = scaling.restore(_differences(root.reshape(*descent.theta.shape, found.shape[1])))
        classes, columns = np.unravel_index(descent.penalized, descent.theta.shape)
        unsettled = float(np.sum(descent.downhill[descent.free] ** 2))
        return Optimum(
            coefficients=self._restored(scaling, descent.theta[None])[0],
            root=np.concatenate(list(root)) / np.sqrt(weight),
            degrees=float(np.sum((factor @ found) ** 2)),
            scaling=scaling,
            w=descent.w,
            columns=np.flatnonzero(scaling.used)[columns],
            classes=classes,
            local=descent.local,
            loss=descent.loss,
            weight=weight,
            gap=optimality_gap(descent.local, self.penalty, lambda_, descent.w) + unsettled,
            iterations=descent.iterations,
        )

    @property
    def _classes(self) -> int:
        """With several, the reference is penalized like the others."""
        width = self.problem.outcome.width
        return width + (width > 1)

    @cached_property
    def _folds(self) -> list[Block]:
        sample = self.problem.sample
        return [sample.take(sample.fold == fold) for fold in range(self.problem.dataset.folds.count)]

    def _scaled(self, rows: Block) -> tuple[Scaling, Block]:
        root_weight = np.sqrt(rows.weight)
        scaling = self.scaler.of_factor(rows.x * root_weight[:, None], root_weight)
        return scaling, replace(rows, x=np.asfortranarray(scaling.apply(rows.x)))

    def _start(self, rows: Block, free: int) -> Descent:
        """At the model with only its free intercepts."""
        theta = np.zeros((self._classes, rows.x.shape[1]))
        if rows.family.is_softmax:
            totals = np.bincount(rows.y.astype(int), rows.weight, len(self.problem.outcome.classes))
            logs = np.log(np.maximum(totals / totals.sum(), 1e-9))
            theta[:, :free] = (logs - logs[0])[-self._classes :, None]
        elif free:
            level = (rows.family.start(rows.y) - rows.predictor(theta.T)).mean(keepdims=True)
            theta[:, :1] = irls_in_memory(replace(rows, x=rows.x[:, :1]), level).coefficients
        return Descent(MemoryRows([rows]), None, float(rows.weight.sum()), free, theta)

    def _follow(self, rows: Block, lambdas: Floats) -> tuple[Scaling, Floats]:
        """λ × classes × scaled columns."""
        scaling, rows = self._scaled(rows)
        free, basis = scaling.free, None
        if self.penalty.is_ridge and rows.x.shape[1] > len(rows) + free:
            # Ridge does not care how the columns are rotated, and its optimum lies in the rows' span.
            basis, upper = np.linalg.qr(rows.x[:, free:].T)
            rows = replace(rows, x=np.column_stack([rows.x[:, :free], upper.T]))
        descent, steps = self._start(rows, free), []
        for lambda_ in lambdas:
            descent.converge(self.penalty, lambda_, 0.003 / len(rows))
            steps.append(descent.theta)
        path = np.array(steps)
        if basis is not None:
            path = np.concatenate([path[..., :free], path[..., free:] @ basis.T], axis=-1)
        return scaling, path

    @staticmethod
    def _restored(scaling: Scaling, path: Floats) -> Floats:
        return scaling.restore(_differences(path.transpose(1, 0, 2)).transpose(1, 2, 0))


def _square_root(matrix: Floats) -> Floats:
    """F with FᵀF = matrix, without the directions that hold only rounding."""
    lengths = np.sqrt(np.diag(matrix))
    values, vectors = np.linalg.eigh(matrix / np.outer(lengths, lengths))
    real = values > 1e-13 * values.max(initial=0)
    return np.asarray((vectors[:, real] * np.sqrt(values[real])).T * lengths)
