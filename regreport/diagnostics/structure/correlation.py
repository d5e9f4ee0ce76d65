"""How alike errors are within groups and along an order, and what serial correlation does to a variance."""

import numpy as np
from scipy.linalg import solve_banded
from scipy.special import fdtrc, ndtr

from regreport.core.arrays import Floats, Ints
from regreport.diagnostics.search.trial import Trial
from regreport.estimators.noise.joint import LARGEST_RHO, autocorrelation

LEAST_SEEN = 1e-3
TAMED = 3.5  # standard deviations
Correlation = tuple[float, float]  # with its p-value


def serial_gain(shares: Floats, rho: float) -> Floats:
    """aᵀRa − aᵀa for each column a, with Rᵢⱼ = ρ^|i−j|."""
    steps = np.array([np.ones(len(shares)), np.full(len(shares), -rho)])
    return np.asarray(2 * np.sum(shares * (solve_banded((1, 0), steps, shares) - shares), axis=0))


def variance_seen(basis: Floats, rho: float) -> float:
    """The share of AR(1) errors' variance that the residuals keep, tr((I − H)R) / (n − p). A trend takes up
    most of a slow drift, and then the reported standard errors are too small on that account too."""
    spare = max(len(basis) - float(np.sum(basis**2)), 1)
    return max(1 - float(serial_gain(basis, rho).sum()) / spare, LEAST_SEEN)


def lag_correlation(errors: Floats) -> tuple[float, float]:
    """With the usual allowance for the fit's pull toward zero, and the p-value of its being above zero."""
    rho = autocorrelation(errors - errors.mean())
    rho = min(rho + (2 + 2 * rho) / len(errors), LARGEST_RHO)
    return rho, float(ndtr(-rho * np.sqrt(len(errors))))


def group_sums(values: Floats, codes: Ints) -> Floats:
    order = np.argsort(codes, kind="stable")
    return np.asarray(np.add.reduceat(values[order], np.flatnonzero(np.diff(codes[order], prepend=-1))))


def between_rank(basis: Floats, codes: Ints) -> float:
    """How many of the groups' means an orthonormal basis uses up: the trace of the two projections."""
    return float(np.sum(group_sums(basis, codes) ** 2 / group_sums(np.ones((len(codes), 1)), codes)))


def intraclass(errors: Floats, codes: Ints, basis: Floats | None = None) -> Correlation:
    """The weaker of two: with and without the rows that are alone in their group. Those show no correlation,
    yet a large error among them would pass for one. `basis` spans the model that left the errors."""
    basis = np.full((len(codes), 1), len(codes) ** -0.5) if basis is None else basis
    whole, paired = _one_way(errors, codes, basis), np.bincount(codes)[codes] > 1
    if paired.all() or not paired.any():
        return whole
    return min(
        whole, _one_way(errors[paired], np.unique(codes[paired], return_inverse=True)[1], basis[paired])
    )


def _one_way(errors: Floats, codes: Ints, basis: Floats) -> Correlation:
    """(F − 1) / (F − 1 + mean group size), and the p-value of that one-way F."""
    sizes, spent = np.bincount(codes), max(between_rank(basis, codes), 1)
    means = (np.bincount(codes, errors) / sizes)[codes]
    between, within = len(sizes) - spent, len(errors) - len(sizes) - max(float(np.sum(basis**2)) - spent, 0)
    if min(between, within) < 1 or not errors.any():
        return 0.0, 1.0
    noise = max(float(np.sum((errors - means) ** 2)), 1e-9 * float(errors @ errors)) / within
    ratio = float(np.sum((means - errors.mean()) ** 2)) / between / noise
    typical = (len(errors) - sizes @ sizes / len(errors)) / (len(sizes) - 1)
    return float((ratio - 1) / (ratio - 1 + typical)), float(fdtrc(between, within, ratio))


def group_gain(errors: Floats, codes: Ints, rho: float) -> float:
    """The log-likelihood that standardized errors gain from a correlation of ρ within groups."""
    rho, sizes = float(np.clip(rho, 0, LARGEST_RHO)), np.bincount(codes)
    spread = 1 + (sizes - 1) * rho
    squares = (np.sum(np.bincount(codes, errors) ** 2 / spread) - errors @ errors) * rho / (1 - rho)
    return float(squares - np.sum((sizes - 1) * np.log1p(-rho) + np.log(spread))) / 2


def tamed_errors(trial: Trial) -> Floats:
    """Standardized, and clipped so that no one row makes a correlation."""
    block = trial.space.block
    errors = block.family.linearize(trial.y, block.weight, trial.predictor).residual[: len(block)]
    for _ in range(2):
        errors = np.clip(errors / (errors.std() or 1), -TAMED, TAMED)
    return errors
