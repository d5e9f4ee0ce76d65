"""Penalized least squares from one small factor per fold, so that only one pass reads the rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.linalg import solve_triangular

from regreport.core.arrays import Floats
from regreport.core.triangle import triangle
from regreport.estimators.blocks import Block, stack
from regreport.estimators.least_squares import fold_triangles
from regreport.estimators.penalties.optimum import Optimum, hat_root
from regreport.estimators.penalties.penalty import Penalty, lambda_grid
from regreport.estimators.penalties.quadratic import (
    EXACT,
    ROUGH,
    Quadratic,
    follow_path,
    minimize,
    optimality_gap,
)
from regreport.estimators.penalties.scaling import Scaler, Scaling
from regreport.estimators.problem import Problem

COSTLY_COLUMNS, AMPLE_ROWS = 150, 100_000
SCARCE_ROWS = 1.5  # to a column


@dataclass(frozen=True)
class Spectrum:
    """The singular value decomposition of the penalized columns, which solves ridge for every λ."""

    values: Floats
    directions: Floats  # values × columns
    along: Floats  # the response's component along each
    beyond: float  # its sum of squares outside them

    def ridge(self, lambdas: Floats) -> Floats:
        return np.asarray(self.values * self.along / (self.values**2 + lambdas[:, None]) @ self.directions)


@dataclass(frozen=True)
class Scaled:
    """Rows reduced to the loss ½‖y − z·w‖², with a free intercept taken out."""

    scaling: Scaling
    z: Floats
    y: Floats
    constant: Floats
    mean: float  # of the response
    weight: float

    @cached_property
    def quadratic(self) -> Quadratic:
        return Quadratic(self.z.T @ self.z, self.y @ self.z, float(self.y @ self.y))

    @cached_property
    def spectrum(self) -> Spectrum:
        # With the longest columns first, small singular values keep their digits beside huge ones.
        order = np.argsort(-np.linalg.norm(self.z, axis=0), kind="stable")
        both = _short(np.column_stack([self.z[:, order], self.y]))
        left, values, directions = np.linalg.svd(both[:, :-1], full_matrices=False)
        along = both[:, -1] @ left
        beyond = float(np.sum((both[:, -1] - left @ along) ** 2))
        return Spectrum(values, directions[:, np.argsort(order)], along, beyond)

    def restore(self, path: Floats) -> Floats:
        intercept = np.full((len(path), self.scaling.free), self.mean)
        return self.scaling.restore(np.hstack([intercept, path])[..., None])


def _short(factor: Floats) -> Floats:
    return triangle(factor) if len(factor) > factor.shape[1] else factor


def _row_factor(block: Block) -> Floats:
    return np.column_stack([np.ones(len(block)), block.x, block.y]) * np.sqrt(block.weight)[:, None]


def _with_constant(block: Block) -> Block:
    return replace(block, x=np.column_stack([np.ones(len(block)), block.x]))


def fold_factors(problem: Problem) -> list[Floats]:
    """For each fold, F with FᵀF = MᵀWM, where M is [1 | X | y]. One pass."""
    folds = problem.dataset.folds.count
    if problem.dataset.rows_used <= folds * len(problem.design.names):
        # With so few rows, a triangle would be larger than the fold that it summarizes.
        rows = problem.blocks.reduce(lambda block: block, lambda a, b: stack([a, b]))
        return [_row_factor(rows.take(rows.fold == k)) for k in range(folds)]
    if not problem.design.formula.intercept:
        return fold_triangles(problem.blocks.map(_with_constant), folds)
    return [np.column_stack([upper[:, 0], upper]) for upper in fold_triangles(problem.blocks, folds)]


@dataclass(frozen=True)
class LinearSolver:
    penalty: Penalty
    scaler: Scaler
    factors: list[Floats]
    rows: int
    is_quadratic: ClassVar[bool] = True

    @cached_property
    def whole(self) -> Scaled:
        return self.scaled(_short(np.vstack(self.factors)))

    @property
    def costly(self) -> bool:
        """With ample rows a few inner folds choose λ as well as all of them, so savings start sooner."""
        patient = self.penalty.q == 2 and self.rows < AMPLE_ROWS
        return len(self.scaler.excluded) > (COSTLY_COLUMNS if patient else COSTLY_COLUMNS / 3)

    @cached_property
    def grid(self) -> Floats:
        loss = self.whole.quadratic
        depth = 2.5 if self.rows <= SCARCE_ROWS * len(loss.pull) else 5.5 if self.penalty.is_ridge else 4
        quick = self.penalty.is_ridge or (self.penalty.q == 2 and len(loss.pull) <= COSTLY_COLUMNS)
        return lambda_grid(self.penalty, loss.gram, loss.pull, depth, 12 if quick else 6)

    def scaled(self, factor: Floats) -> Scaled:
        weight = float(factor[:, 0] @ factor[:, 0])
        factor = factor / np.sqrt(weight)
        constant, x, y = factor[:, 0], factor[:, 1:-1], factor[:, -1]
        scaling, mean = self.scaler.of_factor(x, constant), float(constant @ y)
        z = scaling.apply(x, constant)[:, scaling.free :]
        return Scaled(scaling, z, y - scaling.free * mean * constant, constant, mean, weight)

    def training(self, train: tuple[int, ...]) -> Scaled:
        return self.scaled(np.vstack([self.factors[fold] for fold in train]))

    def path(self, train: tuple[int, ...], lambdas: Floats) -> Floats:
        rows = self.training(train)
        return rows.restore(self._path(rows, lambdas))

    def test_loss(self, path: Floats, fold: int) -> Floats:
        factor = self.factors[fold]
        return np.asarray(np.sum((path[..., 0] @ factor[:, 1:-1].T - factor[:, -1]) ** 2, axis=1))

    def fold_weight(self, fold: int) -> float:
        return float(np.sum(self.factors[fold][:, 0] ** 2))

    def refit(self, rows: Block, lambdas: Floats) -> Floats:
        scaled = self.scaled(_row_factor(rows))
        return np.asarray(scaled.restore(self._path(scaled, lambdas))[-1])

    def optimum(self, lambdas: Floats) -> Optimum:
        rows, lambda_, penalty = self.whole, float(lambdas[-1]), self.penalty
        loss, scaling = rows.quadratic, rows.scaling
        w = self._exact(lambdas)
        factor = np.column_stack([rows.constant[:, None][:, : scaling.free], rows.z])
        root = hat_root(factor, w, scaling.free, penalty, lambda_)
        return Optimum(
            coefficients=rows.restore(w[None])[0],
            root=scaling.restore(root) / np.sqrt(rows.weight),
            degrees=float(np.sum((factor @ root) ** 2)),
            scaling=scaling,
            w=w,
            columns=np.flatnonzero(scaling.used)[scaling.free :],
            classes=np.zeros(len(w), int),
            local=loss,
            loss=float(np.sum((rows.y - rows.z @ w) ** 2) / 2),
            weight=rows.weight,
            gap=0.0 if penalty.is_ridge else optimality_gap(loss, penalty, lambda_, w),
        )

    def _path(self, rows: Scaled, lambdas: Floats) -> Floats:
        if self.penalty.is_ridge:
            return rows.spectrum.ridge(lambdas)
        return follow_path(rows.quadratic, self.penalty, lambdas, self._tolerance)

    @cached_property
    def _tolerance(self) -> float:
        """Errors are compared with the noise, so a close fit needs a smaller gap."""
        rows = self.whole
        if self.rows <= SCARCE_ROWS * rows.z.shape[1]:
            return 10 * ROUGH
        unexplained = triangle(rows.z, rows.y)[-1, -1] ** 2 / rows.quadratic.total
        return float(np.clip(10 * ROUGH * unexplained, 1e-12, ROUGH))

    def _exact(self, lambdas: Floats) -> Floats:
        rows, lambda_, penalty = self.whole, float(lambdas[-1]), self.penalty
        loss, size = rows.quadratic, rows.z.shape[1]
        if penalty.is_ridge and size:
            # Least squares with √λ·I as extra rows; unlike the spectrum, exact for columns of any sizes.
            prior = np.sqrt(lambda_) * np.eye(size, size + 1)
            upper = triangle(np.vstack([np.column_stack([rows.z, rows.y]), prior]))
            return np.asarray(solve_triangular(upper[:-1, :-1], upper[:-1, -1]))
        w = minimize(loss, penalty, lambda_, self._path(rows, lambdas)[-1], EXACT)
        if not penalty.is_convex and size:
            # Coming from zero misses columns that help only together, so come from the other side too.
            dense = rows.spectrum.ridge(np.array([1e-4 * np.diag(loss.gram).min()]))[0]
            other = minimize(loss, penalty, lambda_, dense, EXACT)
            return other if loss.gain(penalty, lambda_, w, other) > 0 else w
        return w
