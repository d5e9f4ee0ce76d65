"""A family as a least-squares problem near given coefficients: what IRLS, leverage and scores share."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from regreport.core.arrays import Floats
from regreport.core.triangle import triangle

LARGE_CELLS = 200_000
WELL_CONDITIONED = 1e-6  # the least share of a column's sum of squares that those before it leave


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

    def scores(self, x: Floats) -> Floats:
        """Rows × flattened coefficients."""
        pulls = np.einsum("mkn,mn->nk", self.mixing, self.residual.reshape(len(self.mixing), -1))
        return np.asarray(pulls[:, :, None] * x[:, None, :]).reshape(len(x), pulls.shape[1] * x.shape[1])

    def triangle(self, x: Floats) -> Floats:
        """The R factor of [M | r]. Where M is large and well conditioned, Cholesky's way is much faster."""
        width = self.mixing.shape[1]
        if x.size * width * width < LARGE_CELLS:
            return triangle(self.expand(x), self.residual)
        if len(self.mixing) == width == 1:
            expanded = self.expand(x)
            gram, pull = expanded.T @ expanded, self.residual @ expanded
        else:
            pull = (
                np.einsum("mkn,mn->kn", self.mixing, self.residual.reshape(len(self.mixing), -1)) @ x
            ).ravel()
            gram = np.zeros((width, x.shape[1]) * 2)
            for weights, pairs in self._products(x):
                gram += (weights.T @ pairs).reshape(width, width, x.shape[1], -1).transpose(0, 2, 1, 3)
            gram = gram.reshape(len(pull), -1)
        whole = np.block([[gram, pull[:, None]], [pull, self.residual @ self.residual]])
        upper, failed = lapack.dpotrf(whole)
        if failed or (np.diag(upper) ** 2 < WELL_CONDITIONED * np.diag(whole)).any():
            return triangle(self.expand(x), self.residual)
        return np.asarray(upper)

    def leverage(self, x: Floats, root: Floats) -> Floats:
        """For each row of data, the sum of squares of its rows of M·root."""
        width, size = self.mixing.shape[1], x.shape[1]
        if width <= size:
            # Transposed, so that the product is stored by columns as the design is, which is faster.
            basis = (root.T @ self.expand(x).T).T
            return self.per_row(np.einsum("ij,ij->i", basis, basis))
        # With many classes M is large, and tr(Wᵢ·xᵢᵀVxᵢ) needs none of it.
        covariance = (
            (root @ root.T).reshape(width, size, width, size).transpose(1, 3, 0, 2).reshape(size**2, -1)
        )
        parts = [np.sum(weights * (pairs @ covariance), axis=1) for weights, pairs in self._products(x)]
        return np.concatenate([np.zeros(0), *parts])

    def _products(self, x: Floats) -> Iterator[tuple[Floats, Floats]]:
        """For a few rows at a time: each one's weights between classes, and the products of its columns."""
        for start in range(
            0, len(x), step := max(LARGE_CELLS // max(self.mixing.shape[1], x.shape[1]) ** 2, 1)
        ):
            mixing, rows = self.mixing[..., start : start + step].T.copy(), x[start : start + step]
            weights = (mixing @ mixing.transpose(0, 2, 1)).reshape(len(rows), -1)
            yield weights, (rows[:, :, None] * rows[:, None, :]).reshape(len(rows), -1)

    def per_row(self, values: Floats) -> Floats:
        """Values of the expanded rows, summed for each row of data."""
        width, _, rows = self.mixing.shape
        return np.asarray(values.reshape(width, rows, *values.shape[1:]).sum(axis=0) if width > 1 else values)
