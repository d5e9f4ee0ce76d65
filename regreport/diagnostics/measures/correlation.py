"""How alike errors are within groups and along an order, and what serial correlation does to a variance."""

from __future__ import annotations

import numpy as np
from scipy.special import fdtrc, ndtr

from regreport.core.arrays import Floats, Ints
from regreport.diagnostics.search.workspace import orthonormal
from regreport.estimators.noise.joint import LARGEST_RHO, autocorrelation

MANY_GROUPS = 8  # fewer are categories, rather than a sample of groups
LEAST_SEEN = 1e-3
Correlation = tuple[float, float]  # with its p-value


def serial_gain(shares: Floats, rho: float) -> Floats:
    """aᵀRa − aᵀa for each column a, with Rᵢⱼ = ρ^|i−j|."""
    from scipy.signal import lfilter

    return np.asarray(2 * np.sum(shares * (lfilter([1.0], [1.0, -rho], shares, axis=0) - shares), axis=0))


def variance_seen(basis: Floats, rho: float) -> float:
    """The share of AR(1) errors' variance that the residuals keep, tr((I − H)R) / (n − p). A trend takes up
    most of a slow drift, and then the reported standard errors are too small on that account too."""
    spare = max(len(basis) - float(np.sum(basis**2)), 1)
    return max(1 - float(serial_gain(basis, rho).sum()) / spare, LEAST_SEEN)


def intraclass(errors: Floats, codes: Ints, trend: Floats | None = None) -> tuple[float, float]:
    """The weaker of two: with and without the rows that are alone in their group. Those show no correlation,
    yet a large error among them would pass for one."""
    whole, paired = _one_way(errors, codes, trend), np.bincount(codes)[codes] > 1
    if paired.all() or not paired.any():
        return whole
    codes = np.unique(codes[paired], return_inverse=True)[1]
    return min(whole, _one_way(errors[paired], codes, None if trend is None else trend[paired]))


def _one_way(errors: Floats, codes: Ints, trend: Floats | None) -> Correlation:
    """(F − 1) / (F − 1 + mean group size), and the p-value of that one-way F, after any curve in `trend`."""
    sizes, spent = np.bincount(codes), 0
    if trend is not None:
        ranks = (np.cumsum(sizes) - sizes / 2)[codes] / len(codes) - 0.5
        terms = 4 if len(sizes) >= MANY_GROUPS else 2  # a cubic would pass through the means of a few groups
        basis = orthonormal(np.column_stack([np.vander(ranks, terms), trend - trend.mean()]))
        errors, spent = errors - basis @ (basis.T @ errors), basis.shape[1] - 1
    means = (np.bincount(codes, errors) / sizes)[codes]
    between, within = len(sizes) - 1 - spent, len(errors) - len(sizes)
    if min(between, within) < 1 or not (noise := float(np.sum((errors - means) ** 2)) / within):
        return 0.0, 1.0
    ratio = float(np.sum((means - errors.mean()) ** 2)) / between / noise
    typical = (len(errors) - sizes @ sizes / len(errors)) / (len(sizes) - 1)
    return (ratio - 1) / (ratio - 1 + typical), float(fdtrc(between, within, ratio))


def lag_correlation(errors: Floats) -> tuple[float, float]:
    """With the usual allowance for the fit's pull toward zero, and the p-value of its being above zero."""
    rho = autocorrelation(errors - errors.mean())
    rho = min(rho + (2 + 2 * rho) / len(errors), LARGEST_RHO)
    return rho, float(ndtr(-rho * np.sqrt(len(errors))))
