"""The losses that gradient descent walks down, as functions of the coefficients of standardized columns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from regreport.core.arrays import Floats, Mask
from regreport.core.rank import regress
from regreport.core.triangle import merge_triangles, triangle
from regreport.data.rows import Rows
from regreport.estimators.blocks import Block
from regreport.estimators.least_squares import weighted_triangle
from regreport.estimators.problem import Problem
from regreport.families.linear import Linearized, unflatten
from regreport.families.softmax import indicators, log_probabilities

Loss = Callable[[Floats], tuple[float, Floats]]  # the mean over the rows, and its gradient


@dataclass(frozen=True)
class Frame:
    """Coordinates in which every column has variance 1 and, beside an intercept, mean 0."""

    transform: Floats  # columns × kept columns
    origin: Floats  # the coefficients at zero: the mean response for least squares
    kept: Mask
    unit: float  # a typical distance from there to the minimum

    def coefficients(self, point: Floats) -> Floats:
        return self.origin + self.transform @ point

    def point(self, coefficients: Floats) -> Floats:
        return np.linalg.solve(self.transform[self.kept], (coefficients - self.origin)[self.kept])

    @property
    def zero(self) -> Floats:
        return np.zeros((self.transform.shape[1], self.origin.shape[1]))


def standard_frame(problem: Problem, kept: Mask, about_mean: bool = False) -> Frame:
    sample, centred = problem.sample, problem.design.formula.intercept
    shares = sample.weight / sample.weight.sum()
    means = shares @ sample.x * centred
    means[0] = 0
    spreads = np.sqrt(shares @ (sample.x - means) ** 2)
    transform = np.diag(1 / np.where(spreads > 0, spreads, 1))
    transform[0] -= means * np.diag(transform)
    origin, unit = np.zeros((len(kept), problem.outcome.width)), 1.0
    if about_mean:
        origin[0] = shares @ sample.y * centred
        unit = float(np.sqrt(shares @ (sample.y - origin[0]) ** 2))
    return Frame(transform[:, kept], origin, kept, unit)


def least_squares_loss(blocks: Rows[Block], frame: Frame) -> Loss:
    """RSS / 2n. One pass gives an R factor, after which no step needs the rows."""
    upper, total = blocks.reduce(
        lambda block: (weighted_triangle(block), block.weight.sum()),
        lambda a, b: (merge_triangles(a[0], b[0]), a[1] + b[1]),
    )
    upper = upper / np.sqrt(total)
    x, y = upper[:, :-1] @ frame.transform, upper[:, -1:] - upper[:, :-1] @ frame.origin

    def loss(point: Floats) -> tuple[float, Floats]:
        errors = x @ point - y
        return float(np.sum(errors**2) / 2), x.T @ errors

    return loss


def classifier_loss(blocks: Rows[Block], frame: Frame, squared: bool) -> Loss:
    """Cross-entropy, or the mean squared error of the probabilities (the Brier score). One pass a call."""

    def loss(point: Floats) -> tuple[float, Floats]:
        sums: Floats = blocks.reduce(
            partial(_loss_sums, frame.coefficients(point), squared), lambda a, b: a + b
        )
        return float(sums[1] / sums[0]), frame.transform.T @ sums[2:].reshape(frame.origin.shape) / sums[0]

    return loss


def _loss_sums(coefficients: Floats, squared: bool, block: Block) -> Floats:
    logs = log_probabilities(block.predictor(coefficients))
    chances, own = np.exp(logs), indicators(block.y, logs.shape[1])
    slopes = errors = chances - own
    if squared:
        share = 0.5 if logs.shape[1] == 2 else 1.0  # two classes hold the same error twice
        losses = share * np.einsum("nk,nk->n", errors, errors)
        slopes = 2 * share * chances * (errors - np.einsum("nk,nk->n", errors, chances)[:, None])
    else:
        losses = -np.einsum("nk,nk->n", own, logs)
    gradient = block.x.T @ (slopes[:, 1:] * block.weight[:, None])
    return np.concatenate([[block.weight.sum(), block.weight @ losses], gradient.ravel()])


def gauss_newton_step(block: Block, coefficients: Floats) -> tuple[Floats, int]:
    """Toward the least squared error of the probabilities; and how many directions still affect them."""
    chances, root_weight = block.mean(coefficients).T, np.sqrt(block.weight)
    slopes = chances[:, None] * (np.eye(len(chances))[:, 1:, None] - chances[None, 1:])
    local = Linearized(
        slopes * root_weight, ((indicators(block.y, len(chances)).T - chances) * root_weight).ravel()
    )
    found = regress(triangle(local.expand(block.x), local.residual))
    return unflatten(found.coefficients, len(coefficients)), found.rank
