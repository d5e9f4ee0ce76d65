"""Least squares from an R factor, with the later of any dependent columns left out."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, solve_triangular

from regreport.core.arrays import Floats, Mask
from regreport.core.triangle import triangle

# On columns of unit length. R's 1e-7 drops a real term of NIST's Filip polynomial.
RANK_TOLERANCE = 1e-11


@dataclass(frozen=True)
class Factorization:
    kept: Mask
    root: Floats  # columns × rank: X·root is orthonormal, and root·rootᵀ is (XᵀX)⁻¹

    @property
    def rank(self) -> int:
        return int(self.root.shape[1])


@dataclass(frozen=True)
class Regression(Factorization):
    coefficients: Floats  # zero for a column that is left out
    effects: Floats  # the response's component along each kept column, given those before it
    residual_ss: float


def independent_columns(upper: Floats, tolerance: float = RANK_TOLERANCE) -> Mask:
    """The columns that are no combination of those before them, whatever their units."""
    lengths = np.linalg.norm(upper, axis=0)
    scaled = upper / np.where(lengths > 0, lengths, 1)
    kept = np.abs(np.diag(scaled)) > tolerance
    if not (spoiling := ~kept & upper.any(axis=1)).any():
        return np.asarray(kept)
    # The diagonal means nothing after a dependent column whose row is in use, so go on by Gram-Schmidt.
    first = int(spoiling.argmax())
    rest = scaled[first:, first:]
    basis, rank = np.empty((rest.shape[1], len(rest))), 0
    for j, column in enumerate(rest.T, start=first):
        for _ in range(2):
            column = column - (basis[:rank] @ column) @ basis[:rank]
        length = np.linalg.norm(column)
        kept[j] = length > tolerance
        if kept[j]:
            basis[rank], rank = column / length, rank + 1
    return np.asarray(kept)


def factorize(upper: Floats, tolerance: float = RANK_TOLERANCE) -> Factorization:
    kept = independent_columns(upper, tolerance)
    return Factorization(kept, _root(upper if kept.all() else triangle(upper[:, kept]), kept))


def regress(upper: Floats, tolerance: float = RANK_TOLERANCE) -> Regression:
    """The last column on the others, from the R factor of them all."""
    kept = independent_columns(upper[:-1, :-1], tolerance)
    if not kept.all():
        upper = triangle(upper[:, np.append(kept, True)])
    coefficients = np.zeros(len(kept))
    if kept.any():
        coefficients[kept] = solve_triangular(upper[:-1, :-1], upper[:-1, -1], check_finite=False)
    return Regression(
        kept, _root(upper[:-1, :-1], kept), coefficients, upper[:-1, -1], float(upper[-1, -1] ** 2)
    )


def _root(upper: Floats, kept: Mask) -> Floats:
    root = np.zeros((len(kept), len(upper)))
    if len(upper):
        root[kept] = lapack.dtrtri(upper)[0]
    return root
