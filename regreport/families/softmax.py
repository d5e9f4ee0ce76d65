"""From the log-odds of classes to their probabilities."""

import numpy as np

from regreport.core.arrays import Floats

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
