"""Fits that wild rows cannot drag: S and MM estimates with Tukey's bisquare, and Student's t."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from regreport.core.arrays import Floats, Mask

# Bisquare constants: 50% breakdown for the scale, 95% efficiency at the normal for the coefficients.
S_TUNING, MM_TUNING = 1.54764, 4.685061
STUDENT_DEGREES = np.array([1.5, 2, 2.5, 3, 3.5, 4, 5, 6, 8, 11, 16, 30])
SEARCH_ROWS, SUBSETS, REFINED, SUBSET_COLUMNS = 1_000, 200, 5, 40
SETTLED, ROUGHLY_SETTLED = 0.01, 0.1  # the change in any fitted value, in error scales


@dataclass(frozen=True)
class Robust:
    """An M-estimator: bisquare, or Student's t where `degrees` is set."""

    scale: float
    degrees: float | None = None

    def weights(self, residuals: Floats) -> Floats:
        """ψ(z) / z."""
        z = residuals / self.scale
        return bisquare_weights(z / MM_TUNING) if self.degrees is None else student_weights(z, self.degrees)

    def slopes(self, residuals: Floats) -> Floats:
        """ψ′(z)."""
        squares = (residuals / self.scale) ** 2
        if self.degrees is not None:
            return (self.degrees + 1) * (self.degrees - squares) / (self.degrees + squares) ** 2
        u = np.minimum(squares / MM_TUNING**2, 1)
        return np.asarray((1 - u) * (1 - 5 * u))


def bisquare_weights(u: Floats) -> Floats:
    return np.asarray(np.maximum(1 - u * u, 0) ** 2)


def student_weights(z: Floats, degrees: float) -> Floats:
    return (degrees + 1) / (degrees + z * z)


def student_log_density(z: Floats, degrees: float | Floats) -> Floats:
    constant = gammaln((degrees + 1) / 2) - gammaln(degrees / 2) - np.log(np.pi * degrees) / 2
    return np.asarray(constant - (degrees + 1) / 2 * np.log1p(z * z / degrees))


def fit_student(residuals: Floats, least_scale: float, near: Robust | None = None) -> Robust:
    """The scale and degrees of freedom of greatest likelihood, over a grid of the latter."""
    grid = STUDENT_DEGREES
    if near and near.degrees:
        place = int(np.searchsorted(grid, near.degrees))
        grid = grid[max(place - 1, 0) : place + 2]
    squares, degrees = residuals**2, grid[:, None]
    variance = np.full_like(degrees, max(float(np.median(squares)) / 0.55, least_scale**2))
    for _ in range(5):
        weights = 1 / (degrees * variance + squares)
        variance = np.maximum(weights @ squares / weights.sum(axis=1), least_scale**2)[:, None]
    likelihood = student_log_density(residuals / np.sqrt(variance), degrees).mean(axis=1)
    best = int(np.argmax(likelihood - np.log(variance[:, 0]) / 2))
    return Robust(float(np.sqrt(variance[best, 0])), float(grid[best]))


def weighted_fits(basis: Floats, y: Floats, weights: Floats) -> Floats:
    """One least-squares fit per row of `weights`. The basis is near orthonormal, so this is accurate."""
    weighted = basis.T * weights[:, None, :]
    gram = weighted @ basis
    # A factor's level may lose all its rows; the ridge then leaves its coefficient at zero.
    gram += 1e-10 * np.trace(gram, axis1=1, axis2=2)[:, None, None] / len(gram[0]) * np.eye(len(gram[0]))
    gram += 1e-300 * np.eye(len(gram[0]))
    return np.asarray(np.linalg.solve(gram, (weighted @ y)[..., None])[..., 0])


def m_scale(residuals: Floats, columns: int, least: float, start: Floats | None = None) -> Floats:
    """For each row of residuals, the s at which Σρ(r/s) = (n − p)/2, with the bisquare ρ scaled to 1."""
    scale = np.median(np.abs(residuals), axis=1) / 0.6745 if start is None else start
    target = max(residuals.shape[1] - columns, 1) / 2
    for _ in range(15 if start is None else 2):
        scale = np.maximum(scale, least)
        inside = np.maximum(1 - (residuals / (S_TUNING * scale[:, None])) ** 2, 0)
        scale = scale * np.sqrt((1 - inside * inside * inside).sum(axis=1) / target)
    return np.maximum(scale, least)


@dataclass(frozen=True)
class HighBreakdown:
    coefficients: Floats
    scale: float


def mm_fit(
    basis: Floats, y: Floats, least_scale: float, seed: int | None, cores: Sequence[Mask] = ()
) -> HighBreakdown:
    """Yohai's MM estimate: the fit of least M-scale, found as in fast-S, then made efficient.

    The starts are least squares, least squares on each of `cores` and, given a seed, small random subsets.
    """
    basis = np.asfortranarray(basis)
    rows, columns = basis.shape
    generator = np.random.default_rng(seed or 0)
    chosen = generator.permutation(rows)[: max(SEARCH_ROWS, 5 * columns)]
    starts = weighted_fits(basis, y, np.array([np.ones(rows), *cores], dtype=float))
    offset = starts[0]
    y, starts = y - basis @ offset, starts - offset
    part, response = np.asfortranarray(basis[chosen]), y[chosen]
    thorough = seed is not None and columns <= SUBSET_COLUMNS
    if thorough:
        subsets = generator.integers(len(part), size=(SUBSETS, columns + 1 + columns // 5))
        small = part[subsets]
        gram = small.transpose(0, 2, 1) @ small + 1e-6 * np.mean(part**2) * np.eye(columns)
        trials = np.linalg.solve(gram, small.transpose(0, 2, 1) @ response[subsets][..., None])[..., 0]
        misses = np.partition(np.abs(response - trials @ part.T), len(part) // 2, axis=1)[:, len(part) // 2]
        starts = np.vstack([starts, trials[np.argsort(misses)[:REFINED]]])
    scales = m_scale(response - starts @ part.T, columns, least_scale)
    for _ in range(10 if thorough else 3):
        residuals = response - starts @ part.T
        scales = m_scale(residuals, columns, least_scale, scales)
        starts = weighted_fits(
            part, response, bisquare_weights(residuals / (S_TUNING * scales[:, None])) + 1e-9
        )
    best = starts[[np.argmin(m_scale(response - starts @ part.T, columns, least_scale))]]
    scale = float(m_scale(y - best @ basis.T, columns, least_scale)[0])
    for _ in range(30):
        weights = bisquare_weights((y - best @ basis.T) / (MM_TUNING * scale)) + 1e-9
        previous, best = best, weighted_fits(basis, y, weights)
        if np.abs(basis @ (best - previous)[0]).max() < (SETTLED if thorough else ROUGHLY_SETTLED) * scale:
            break
    return HighBreakdown(offset + best[0], scale)
