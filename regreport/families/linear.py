"""A family as a least-squares problem near given coefficients: what IRLS, leverage and scores share."""

from dataclasses import dataclass

import numpy as np

from regreport.core.arrays import Floats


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

    mixing: Floats  # k × columns of coefficients × rows
    residual: Floats  # weighted Pearson residuals

    def expand(self, x: Floats) -> Floats:
        if self.mixing.shape[:2] == (1, 1):
            return x if (self.mixing == 1).all() else np.asarray(x * self.mixing[0, 0][:, None])
        return np.block([[x * weight[:, None] for weight in row] for row in self.mixing])

    def per_row(self, values: Floats) -> Floats:
        """Values of the expanded rows, summed for each row of data."""
        width, _, rows = self.mixing.shape
        return np.asarray(values.reshape(width, rows, *values.shape[1:]).sum(axis=0) if width > 1 else values)
