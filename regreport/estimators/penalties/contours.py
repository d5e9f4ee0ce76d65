"""A penalized optimum in the plane of two coefficients, with all the others held where they are."""

from dataclasses import dataclass

import numpy as np

from regreport.core.arrays import Floats
from regreport.estimators.penalties.optimum import Optimum
from regreport.estimators.penalties.penalty import Penalty

_TURN = np.linspace(0, 2 * np.pi, 241)


@dataclass(frozen=True)
class Plane:
    """Here the loss is ½(u − centre)ᵀ·gram·(u − centre) plus a constant."""

    places: tuple[int, int]  # in `Optimum.w`
    estimate: Floats
    centre: Floats
    gram: Floats

    def contour(self, through: Floats) -> Floats:
        """2 × points: where the loss is the same as at `through`."""
        upper = np.linalg.cholesky(self.gram).T
        x, y = upper @ (through - self.centre)
        turn = _TURN + np.arctan2(y, x)
        circle = np.hypot(x, y) * np.array([np.cos(turn), np.sin(turn)])
        return np.asarray(self.centre[:, None] + np.linalg.solve(upper, circle))


def leading_plane(optimum: Optimum) -> Plane | None:
    """For the two largest standardized coefficients of different columns; among zeros, the one nearest
    to entering. None if all are zero, or no two columns can be told apart."""
    w, gram, downhill = optimum.w, optimum.local.gram, optimum.local.downhill(optimum.w)
    if not w.any():
        return None
    first, *rest = np.lexsort((-np.abs(downhill), -np.abs(w) * np.sqrt(np.diag(gram)))).tolist()
    for second in rest:
        distinct = gram[first, second] ** 2 < (1 - 1e-9) * gram[first, first] * gram[second, second]
        if distinct and optimum.columns[first] != optimum.columns[second]:
            pair = [first, second]
            block = gram[pair][:, pair]
            return Plane((first, second), w[pair], w[pair] + np.linalg.solve(block, downhill[pair]), block)
    return None


def region_edge(penalty: Penalty, through: Floats) -> Floats:
    """2 × points: where the penalty is the same as at `through`."""
    turn = np.sort(np.append(_TURN, np.arctan2(through[1], through[0]) % (2 * np.pi)))
    rays = np.array([np.cos(turn), np.sin(turn)]).round(14)
    if not penalty.r:
        unit = np.abs(through).max()
        norms = [np.sum(np.abs(points) ** penalty.q, axis=0) for points in (through / unit, rays)]
        return np.asarray(rays * unit * (norms[0] / norms[1]) ** (1 / penalty.q))
    # Along a ray the elastic net is a quadratic in the distance.
    level, linear = penalty(through), penalty.r * np.abs(rays).sum(axis=0)
    return np.asarray(rays * 2 * level / (linear + np.sqrt(linear**2 + 2 * (1 - penalty.r) * level)))
