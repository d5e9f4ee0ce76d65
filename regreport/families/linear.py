"""A family as a least-squares problem near given coefficients: what IRLS, leverage and scores share."""

from dataclasses import dataclass

import numpy as np

from regreport.core.arrays import Floats
from regreport.estimators.problem import Block

# Keeps a Pearson residual finite where a probability rounds to zero.
LEAST_PROBABILITY = 1e-15


def log_probabilities(predictor: Floats) -> Floats:
    """Log softmax over the reference class, whose predictor is zero, and the others."""
    if predictor.shape[1] == 1:
        eta = predictor[:, 0]
        shared = np.log1p(np.exp(-np.abs(eta)))
        return np.array([-np.maximum(eta, 0) - shared, np.minimum(eta, 0) - shared]).T
    scores = np.column_stack([np.zeros(len(predictor)), predictor])
    scores -= scores.max(axis=1, keepdims=True)
    return np.asarray(scores - np.log(np.exp(scores).sum(axis=1, keepdims=True)))


def probabilities(predictor: Floats) -> Floats:
    """Rows × classes, the reference first."""
    return np.exp(log_probabilities(predictor))


def indicators(y: Floats, classes: int) -> Floats:
    return np.asarray((np.arange(classes)[:, None] == y).T, dtype=float)


def row_deviances(y: Floats, predictor: Floats) -> Floats:
    """−2 log of the probability given to each row's own class."""
    return np.asarray(-2 * log_probabilities(predictor)[np.arange(len(y)), y.astype(int)])


def deviance(block: Block, coefficients: Floats) -> float:
    return float(block.weight @ row_deviances(block.y, block.x @ coefficients))


def flatten(coefficients: Floats) -> Floats:
    """Columns × classes as one vector, class after class: the order of every covariance matrix."""
    return coefficients.ravel(order="F")


def unflatten(vector: Floats, columns: int) -> Floats:
    return vector.reshape((columns, -1), order="F")


@dataclass(frozen=True)
class Linearized:
    """With M = `expand(x)` and r = `residual`, MᵀM is the information and Mᵀr the score.

    A row with k linear predictors becomes k rows; all the first ones come first.
    """

    mixing: Floats  # k × k × rows
    residual: Floats  # weighted Pearson residuals

    def expand(self, x: Floats) -> Floats:
        if len(self.mixing) == 1:
            return x if (self.mixing == 1).all() else np.asarray(x * self.mixing[0, 0][:, None])
        return np.block([[x * weight[:, None] for weight in row] for row in self.mixing])

    def per_row(self, values: Floats) -> Floats:
        """Values of the expanded rows, summed for each row of data."""
        width, _, rows = self.mixing.shape
        return np.asarray(values.reshape(width, rows, *values.shape[1:]).sum(axis=0) if width > 1 else values)


def linearize(y: Floats, weight: Floats, predictor: Floats, classifier: bool) -> Linearized:
    root_weight = np.sqrt(weight)
    if not classifier:
        return Linearized(root_weight[None, None], root_weight * (y - predictor[:, 0]))
    # diag(p) − ppᵀ has a Cholesky factor in closed form: each class against those left after it.
    width = predictor.shape[1]
    chance = np.maximum(probabilities(predictor), LEAST_PROBABILITY).T
    mixing, residual = np.zeros((width, width, len(y))), np.empty((width, len(y)))
    left = chance[0]
    for j in reversed(range(width)):
        own = chance[j + 1]
        spread = np.sqrt(own * left / (own + left))
        mixing[j, j] = spread * root_weight
        mixing[j, j + 1 :] = -chance[j + 2 :] / left * mixing[j, j]
        later = (y == 0) | (y > j + 1)
        residual[j] = root_weight * ((y == j + 1) * left - later * own) / (own + left) / spread
        left = left + own
    return Linearized(mixing, residual.ravel())
