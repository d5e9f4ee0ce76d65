"""The R factor of a tall matrix: the summary of rows from which every least-squares figure follows."""

import numpy as np
from scipy.linalg import lapack

from regreport.core.arrays import Floats

CACHED_CELLS = 65_536
QUICK_CELLS = 200_000
QUICK_CONDITION = 1e6  # of MᵀM with its columns scaled; Cholesky's way then keeps ten digits


def triangle(*columns: Floats) -> Floats:
    """Upper-triangular R, square, with RᵀR = MᵀM for the matrix M of these columns side by side."""
    parts = [column[:, None] if column.ndim == 1 else column for column in columns]
    height, width = len(parts[0]), sum(part.shape[1] for part in parts)
    step = max(CACHED_CELLS // max(width, 1), 16 * width)
    upper = np.zeros((width, width))
    # Slabs that fit the processor's cache are several times faster than one tall factorization.
    for start in range(0, height if width else 0, step):
        above = width if start else 0
        slab = np.empty((above + min(step, height - start), width), order="F")
        slab[:above] = upper[:above]
        np.concatenate([part[start : start + step] for part in parts], axis=1, out=slab[above:])
        depth = min(slab.shape)
        factored = lapack.dgeqrf(slab, lwork=64 * width, overwrite_a=True)[0]
        upper[:depth] = np.triu(factored[:depth])
    return upper


def quick_triangle(*columns: Floats, weight: Floats | None = None) -> Floats:
    """For tests, which can spare digits: by Cholesky's way where M is large and well conditioned."""
    whole = np.vstack([column.T for column in columns]).T
    if weight is not None:
        whole *= np.sqrt(weight)[:, None]
    if whole.size >= QUICK_CELLS:
        gram = np.dot(whole.T, whole)  # dot lets other threads run
        lengths = np.sqrt(np.diag(gram)) + 1e-150
        scaled = gram / lengths / lengths[:, None]
        upper, failed = lapack.dpotrf(scaled)
        if not failed and lapack.dpocon(upper, np.abs(scaled).sum(axis=0).max())[0] * QUICK_CONDITION > 1:
            return np.asarray(upper * lengths)
    return triangle(whole)


def merge_triangles(*triangles: Floats) -> Floats:
    """The R factor of all the rows behind these factors (TSQR)."""
    return triangles[0] if len(triangles) == 1 else triangle(np.vstack(triangles))
