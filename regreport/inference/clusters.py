"""How much the clusters can say of a contrast's variance.

A clustered variance is a sum of one square for each cluster. Under a working model of the errors, its mean
gives its bias and its variance gives its degrees of freedom (Bell and McCaffrey; Imbens and Kolesár).
All is in coordinates where the information is the identity, so the weighted design Z is orthonormal.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import chdtri, fdtrc, fdtri, stdtr, stdtrit

from regreport.core.arrays import Floats

if TYPE_CHECKING:
    from regreport.inference.fit import Fit

# A cluster's leverage this close to 1 means that the fit absorbs its scores in that direction.
ABSORBED = 1e-8
# The usual reference is kept while its 5% test rejects a true null no more often than this.
WORST_LEVEL = 0.07
MOST_PAIR_CELLS = 10_000_000


@dataclass(frozen=True)
class Reference:
    """Under the null, an estimate over its standard error is `stretch` times Student's t."""

    degrees: Floats | float
    stretch: Floats | float = 1.0

    def critical(self, level: float) -> Floats:
        return np.asarray(self.stretch * stdtrit(self.degrees, (1 + level) / 2))

    def p_value(self, ratio: Floats | float) -> Floats:
        return np.asarray(2 * stdtr(self.degrees, -np.abs(ratio) / self.stretch))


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

    @cached_property
    def adjusting(self) -> Floats:
        """CR2's (I − ZᵀZ)^(−1/2) for each cluster, without the directions that the cluster alone fixes."""
        leverages, vectors = np.linalg.eigh(self.grams)
        stretch = np.where(leverages < 1 - ABSORBED, np.abs(1 - leverages) + 1e-300, np.inf) ** -0.5
        return np.asarray((vectors * stretch[:, None, :]) @ vectors.transpose(0, 2, 1))

    def effective(self, contrast: Floats) -> float:
        """1 / Σs², where s is each cluster's share in the contrast's variance (Carter, Schnepel and
        Steigerwald). Equal shares give the number of clusters."""
        direction = self._directions(contrast)
        if not (whole := direction @ direction + self.ratio * direction @ self.shared @ direction) > 0:
            return np.nan
        shares = (self.grams @ direction @ direction + self.ratio * (self.totals @ direction) ** 2) / whole
        light = (1 - shares.sum()) ** 2 / max(self.count - len(shares), 1)
        return float(1 / (shares @ shares + light))

    def reference(self, contrasts: Floats, usual: float) -> Reference:
        """For q contrasts together: Wald's χ² over q·stretch² is F on q and `degrees`, by Hotelling's T²
        (Tipton and Pustejovsky's HTZ). For one contrast, that is Satterthwaite's approximation.

        `usual` is the degrees of freedom that hold where many clusters share the contrasts evenly.
        """
        directions, sizes, _ = np.linalg.svd(self._directions(contrasts).T, False)
        directions = directions[:, sizes > 1e-12 * sizes.max(initial=0)]
        if not (size := directions.shape[1]) or not len(self.grams):
            return Reference(usual)
        bias, freedom = self._moments(directions, 0.0 if self.bias_reduced else self.ratio)
        if self.bias_reduced and bias > 1 + 1e-6:  # some cluster's part is beyond any adjustment
            bias, freedom = self._moments(directions, self.ratio)
        degrees = min(freedom, self.count - 1) - size + 1
        if not degrees > 0:
            return Reference(np.nan, np.nan)
        inflation = max(bias / self.factor, 1) * (degrees + size - 1) / degrees
        if not self.bias_reduced:
            limit = chdtri(size, 0.05) / size if np.isinf(usual) else fdtri(size, usual, 0.95)
            if fdtrc(size, degrees, limit / inflation) <= WORST_LEVEL:
                return Reference(usual)
        return Reference(degrees, float(np.sqrt(inflation)))

    def _directions(self, contrasts: Floats) -> Floats:
        """Without any thresholds after the coefficients, and with no weight on any absorbed effects."""
        shared = min(contrasts.shape[-1], len(self.root))
        return contrasts[..., :shared] @ self.root[:shared]

    def _moments(self, directions: Floats, ratio: float) -> tuple[float, float]:
        """The true covariance over the mean of its estimate, and the degrees of freedom of the Wishart
        distribution that has the estimate's mean and total variance."""
        size = directions.shape[1]
        adjusted = self.adjusting @ directions if self.bias_reduced else directions
        fitted, along = self.grams @ adjusted, self.totals[:, None, :] @ adjusted
        erring = fitted + ratio * self.totals[:, :, None] * along
        own = np.swapaxes(adjusted, -1, -2) @ erring
        true = np.eye(size) + ratio * directions.T @ self.shared @ directions
        # The terms of clusters g and h have the covariance own·[g = h] − left[g]ᵀ·right[h].
        left = np.concatenate([erring, fitted], axis=1)
        right = np.concatenate([fitted, erring - fitted - ratio * self.shared @ fitted], axis=1)
        lost = left.transpose(0, 2, 1) @ right
        light = true - own.sum(axis=0) if len(own) < self.count else 0
        values, vectors = np.linalg.eigh((own - lost).sum(axis=0) + light)
        if values[0] < ABSORBED * true.max():
            return np.nan, np.nan
        unit = vectors / np.sqrt(values)
        own, lost = unit.T @ own @ unit, unit.T @ lost @ unit
        spread = _squares(own - lost) + max(_all_pairs(left @ unit, right @ unit) - _squares(lost), 0)
        return float(np.trace(unit.T @ true @ unit)) / size, size * (size + 1) / max(spread, 1e-300)


def effective_clusters(fit: Fit, contrasts: Floats | None = None) -> Floats:
    """How many equal clusters would carry each of `fit.coefficients` as these do: near 1 where one is
    treated. Or each of `contrasts`, such as a margin's gradient, along their last axis.

    Infinite where the errors are not clustered, and NaN for what has no estimate.
    """
    ways = fit.covariance.ways
    contrasts = np.eye(fit.solution.coefficients.size) if contrasts is None else contrasts
    return each(lambda row: min((way.effective(row) for way in ways), default=np.inf), contrasts)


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


def each(measure: Callable[[Floats], Any], contrasts: Floats, *shape: int) -> Floats:
    """`measure` of each contrast along the last axis."""
    found = [measure(row) for row in np.nan_to_num(contrasts).reshape(-1, contrasts.shape[-1])]
    return np.reshape(found, (*contrasts.shape[:-1], *shape))
