"""How much the clusters can say of a contrast's variance.

A clustered variance is a sum of one square for each cluster. Under a working model of the errors, its mean
gives its bias and its variance gives its degrees of freedom (Bell and McCaffrey; Imbens and Kolesár).
All is in coordinates where the information is the identity, so the weighted design Z is orthonormal.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, fdtrc, fdtri, stdtr, stdtrit

from regreport.core.arrays import Floats

# A cluster's leverage this close to 1 means that the fit absorbs its scores in that direction.
ABSORBED = 1e-8
# The usual reference is kept while its 5% test rejects a true null no more often than this.
WORST_LEVEL = 0.07
MANY_CARRIERS = 20
MOST_PAIR_CELLS, BATCH = 10_000_000, 32


@dataclass(frozen=True)
class Reference:
    """Under the null, an estimate over its standard error is `stretch` times Student's t."""

    degrees: Floats | float
    stretch: Floats | float = 1.0

    def critical(self, level: float) -> Floats:
        return np.asarray(self.stretch * stdtrit(self.degrees, (1 + level) / 2))

    def p_value(self, ratio: Floats | float) -> Floats:
        return np.asarray(2 * stdtr(self.degrees, -np.abs(ratio) / self.stretch))


class _Products(NamedTuple):
    """Each is linear in the directions, and has one column for each."""

    directions: Floats
    adjusted: Floats  # by each cluster's CR2 factor
    fitted: Floats  # those times its gram
    shared: Floats  # and those times `Clusters.shared`

    def column(self, place: int) -> _Products:
        return _Products(*(part[..., place : place + 1].copy() for part in self))


@dataclass(frozen=True)
class Clusters:
    """One way of clustering. The working model adds an effect of the cluster to each row's own error."""

    root: Floats  # from a contrast of the coefficients to a direction among the columns of Z
    grams: Floats  # clusters × columns × columns: ZᵀZ of each cluster that may weigh much
    totals: Floats  # clusters × columns: the sums of its rows of Z, along the cluster's effect
    shared: Floats  # the sum of the outer products of those totals, over all the clusters
    ratio: float  # the variance of the clusters' effects over that of the rows' own errors
    count: int  # with the light clusters that `grams` leaves out
    factor: float = 1.0  # by which the estimator multiplies its sum of squares
    bias_reduced: bool = False
    worst_level: float = WORST_LEVEL

    @cached_property
    def adjusting(self) -> Floats:
        """CR2's (I − ZᵀZ)^(−1/2) for each cluster, without the directions that the cluster alone fixes."""
        leverages, vectors = np.linalg.eigh(self.grams)
        stretch = np.where(leverages < 1 - ABSORBED, np.abs(1 - leverages) + 1e-300, np.inf) ** -0.5
        return np.asarray((vectors * stretch[:, None, :]) @ vectors.transpose(0, 2, 1))

    def effective(self, contrasts: Floats) -> Floats:
        """For each row, 1 / Σs², where s is each cluster's share in its variance (Carter, Schnepel and
        Steigerwald). Equal shares give the number of clusters."""
        found = []
        for part in self._batches(contrasts):
            whole = np.sum(part * (part + self.ratio * self.shared @ part), axis=0)
            own = np.sum(part * (self.grams @ part), axis=1) + self.ratio * (self.totals @ part) ** 2
            shares = own / np.where(whole > 0, whole, np.nan)
            light = (1 - shares.sum(axis=0)) ** 2 / max(self.count - len(shares), 1)
            found += np.where(whole > 0, 1 / (np.sum(shares**2, axis=0) + light), np.nan).tolist()
        return np.array(found)

    def carriers(self, contrasts: Floats) -> Floats:
        """`effective`, unless many clusters share a comparison within themselves. The working model gives
        them no slopes of their own, so the level of one unbalanced cluster would seem to carry it all."""
        within = replace(self, ratio=0.0).effective(contrasts)
        return np.where(within >= MANY_CARRIERS, within, self.effective(contrasts))

    def references(self, contrasts: Floats, usual: float) -> list[Reference]:
        """Of each row by itself."""
        return [
            self._reference(products.column(place), usual)
            for products in map(self._products, self._batches(contrasts))
            for place in range(products.directions.shape[1])
        ]

    def reference(self, contrasts: Floats, usual: float) -> Reference:
        """For q contrasts together: Wald's χ² over q·stretch² is F on q and `degrees`, by Hotelling's T²
        (Tipton and Pustejovsky's HTZ). For one contrast, that is Satterthwaite's approximation.

        `usual` is the degrees of freedom that hold where many clusters share the contrasts evenly.
        """
        directions, sizes, _ = np.linalg.svd(self._directions(contrasts).T, False)
        return self._reference(self._products(directions[:, sizes > 1e-12 * sizes.max(initial=0)]), usual)

    def _reference(self, products: _Products, usual: float) -> Reference:
        if not (products.directions.any() and len(self.grams)):
            return Reference(usual)
        size = products.directions.shape[1]
        bias, freedom = self._moments(products, 0.0 if self.bias_reduced else self.ratio)
        if self.bias_reduced and bias > 1 + 1e-6:  # some cluster's part is beyond any adjustment
            bias, freedom = self._moments(products, self.ratio)
        degrees = min(freedom, self.count - 1, usual) - size + 1
        if not degrees > 0:
            return Reference(np.nan, np.nan)
        inflation = max(bias / self.factor, 1) * (degrees + size - 1) / degrees
        if not self.bias_reduced:
            limit = chdtri(size, 0.05) / size if np.isinf(usual) else fdtri(size, usual, 0.95)
            if fdtrc(size, degrees, limit / inflation) <= self.worst_level:
                return Reference(usual)
        return Reference(degrees, float(np.sqrt(inflation)))

    def _directions(self, contrasts: Floats) -> Floats:
        """Without any thresholds after the coefficients, and with no weight on any absorbed effects."""
        shared = min(contrasts.shape[-1], len(self.root))
        return contrasts[..., :shared] @ self.root[:shared]

    def _batches(self, contrasts: Floats) -> Iterator[Floats]:
        """Directions of unit length, as columns. One product with the grams serves many of them."""
        directions = self._directions(contrasts).T
        directions /= np.linalg.norm(directions, axis=0) + 1e-300
        return (directions[:, start : start + BATCH] for start in range(0, len(contrasts), BATCH))

    def _products(self, directions: Floats) -> _Products:
        adjusted = self.adjusting @ directions if self.bias_reduced else directions
        fitted = self.grams @ adjusted
        return _Products(directions, adjusted, fitted, self.shared @ fitted)

    def _moments(self, products: _Products, ratio: float) -> tuple[float, float]:
        """The true covariance over the mean of its estimate, and the degrees of freedom of the Wishart
        distribution that has the estimate's mean and total variance."""
        directions, adjusted, fitted, shared = products
        size, along = directions.shape[1], self.totals[:, None, :] @ adjusted
        erring = fitted + ratio * self.totals[:, :, None] * along
        own = np.swapaxes(adjusted, -1, -2) @ erring
        true = np.eye(size) + ratio * directions.T @ self.shared @ directions
        # The terms of clusters g and h have the covariance own·[g = h] − left[g]ᵀ·right[h].
        left = np.concatenate([erring, fitted], axis=1)
        right = np.concatenate([fitted, erring - fitted - ratio * shared], axis=1)
        lost = left.transpose(0, 2, 1) @ right
        light = true - own.sum(axis=0) if len(own) < self.count else 0
        values, vectors = np.linalg.eigh((own - lost).sum(axis=0) + light)
        if values[0] < ABSORBED * true.max():
            return np.nan, np.nan
        unit = vectors / np.sqrt(values)
        own, lost = unit.T @ own @ unit, unit.T @ lost @ unit
        spread = _squares(own - lost) + max(_all_pairs(left @ unit, right @ unit) - _squares(lost), 0)
        return float(np.trace(unit.T @ true @ unit)) / size, size * (size + 1) / max(spread, 1e-300)


def _squares(parts: Floats) -> float:
    """Σ tr(P²) + tr(P)²."""
    return float(np.einsum("gst,gts->", parts, parts) + np.sum(np.einsum("gss->g", parts) ** 2))


def _all_pairs(left: Floats, right: Floats) -> float:
    """`_squares` of left[g]ᵀ·right[h] over every g and h, by the smaller of two tables. With very many
    contrasts neither fits, and the pairs of different clusters, which add little, are left out."""
    clusters, columns, size = left.shape
    if (min(clusters, columns) * size) ** 2 > MOST_PAIR_CELLS:
        return 0.0
    if clusters < columns:
        pairs = np.tensordot(left, right, (1, 1))
        return _squares(pairs.transpose(0, 2, 1, 3).reshape(-1, size, size))
    first, second = np.tensordot(left, left, (0, 0)), np.tensordot(right, right, (0, 0))
    return float(np.einsum("asbt,atbs->", first, second) + np.sum(first * second))
