"""How much a fault matters, in terms that do not grow with the number of rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regreport.core.arrays import Floats, Ints, Mask
from regreport.core.errors import RegreportError
from regreport.diagnostics.thresholds import (
    ERROR_RATIO,
    NOISE_RATIO,
    SHIFT_IN_ERRORS,
    SHIFT_IN_NOISE,
    SHIFT_SHARE,
    SPREAD_RATIO,
)
from regreport.estimators.blocks import Block
from regreport.inference.covariance import row_scores
from regreport.inference.fit import Fit, critical_value, refit_on_sample, two_sided

OVERDISPERSED = 2.0  # from here, a model's own standard errors are no measure of a shift
ENDS = 0.2


@dataclass(frozen=True)
class SpreadSize:
    """By the variance model: the fifth of rows with the widest errors against the narrowest fifth."""

    ratio: float
    coverage_wide: float  # of a range of constant width
    coverage_narrow: float
    error_ratio: float  # the most by which a classical standard error is off, either way

    @property
    def matters(self) -> bool:
        return self.ratio >= SPREAD_RATIO or self.error_ratio >= ERROR_RATIO


def spread_size(scales: Floats, x: Floats, level: float = 0.95) -> SpreadSize:
    """`scales` are the rows' error scales and `x` a basis of the model, both with any weights applied."""
    variances = np.sort(scales**2) / np.mean(scales**2)
    end = max(int(ENDS * len(scales)), 1)
    narrow, wide = variances[:end], variances[-end:]
    coverage = [
        float(np.mean(1 - two_sided(critical_value(level, np.inf) / np.sqrt(v), np.inf)))
        for v in (wide, narrow)
    ]
    ratios = np.sqrt(scales**2 @ x**2 / np.maximum(np.sum(x**2, axis=0), 1e-300) / np.mean(scales**2))
    return SpreadSize(
        float(np.sqrt(wide.mean() / narrow.mean())),
        coverage[0],
        coverage[1],
        float(max(ratios.max(), 1 / ratios.min())),
    )


@dataclass(frozen=True)
class ShapeSize:
    """What ranges drawn for normal errors hold of the standardized residuals."""

    skewness: float
    kurtosis: float  # in excess of the normal's
    middle_half: float
    below: float  # a 95% range
    above: float
    beyond_99: float
    p_value: float  # Jarque-Bera


def shape_size(z: Floats) -> ShapeSize:
    z = (z - z.mean()) / (z.std() or 1)
    skewness, kurtosis = moments(z)
    half, most, nearly_all = (critical_value(level, np.inf) for level in (0.5, 0.95, 0.99))
    shares = [np.abs(z) < half, z < -most, z > most, np.abs(z) > nearly_all]
    middle, below, above, beyond = (float(share.mean()) for share in shares)
    p = float(np.exp(-len(z) / 12 * (skewness**2 + kurtosis**2 / 4)))
    return ShapeSize(skewness, kurtosis, middle, below, above, beyond, p)


@dataclass(frozen=True)
class Pull:
    """What leaving some rows out does to the user's model: to σ, and to the estimate that moves most."""

    noise_ratio: float  # σ with the rows over σ without
    label: str
    term: str
    with_rows: float
    without_rows: float
    in_errors: float
    moves_estimate: bool
    overdispersed: bool  # then `in_errors` is in standard errors that allow for it

    @property
    def matters(self) -> bool:
        return self.moves_estimate or self.noise_ratio >= NOISE_RATIO


def pull_of(fit: Fit, rows: Block) -> Pull:
    """b − b₍ᵢ₎ = (XᵀWX − XᵢᵀWᵢXᵢ)⁻¹ XᵢᵀWᵢeᵢ. That is exact for least squares. For a classifier it is one
    Newton step, which falls far short for a row that has bent the fit, so a refit takes its place."""
    solution, exact = fit.solution, fit.family.least_squares
    if not (exact or fit.dataset.sampled) and (rest := _refit_without(fit, rows.row)) is not None:
        change = (solution.coefficients - rest.solution.coefficients).ravel(order="F")
        return _describe(fit, change, 1.0, rest.statistics.dispersion)
    part = row_scores(rows, solution)
    score, rank = part.scores().sum(axis=0), solution.root.shape[1]
    directions = part.local.expand(part.x) @ part.root
    if len(directions) < rank:  # the same, in the smaller space of the rows
        inner = np.eye(len(directions)) - directions @ directions.T
        step = (
            directions.T
            @ np.linalg.pinv(inner, hermitian=True, rcond=1e-9 / max(np.abs(inner).max(), 1e-9))
            @ part.local.residual
        )
    else:
        step = np.linalg.lstsq(np.eye(rank) - directions.T @ directions, score, rcond=1e-9)[0]
    return _describe(
        fit,
        solution.root @ step,
        _noise_ratio(fit, float(part.pearson_squares.sum() + score @ step), len(rows)),
        fit.statistics.dispersion,
    )


def _refit_without(fit: Fit, rows: Ints) -> Fit | None:
    try:
        rest = refit_on_sample(fit, np.setdiff1d(fit.sample.row, rows))
    except RegreportError:
        return None
    return rest if rest.solution.converged and rest.solution.infinite is None else None


def _noise_ratio(fit: Fit, removed: float, rows: int) -> float:
    statistics = fit.statistics
    if not fit.family.least_squares or statistics.df_residual <= rows:
        return 1.0
    total = statistics.sigma**2 * statistics.df_residual
    left = max(total - removed, 1e-12 * total) / (statistics.df_residual - rows)
    return float(statistics.sigma / np.sqrt(left))


def _describe(fit: Fit, change: Floats, noise_ratio: float, dispersion: float) -> Pull:
    """The `dispersion` is best that of the other rows, since an outlier could hide behind its own."""
    design, solution = fit.design, fit.solution
    estimates = solution.coefficients.ravel(order="F")
    overdispersed = dispersion / (fit.scale**2 or 1) >= OVERDISPERSED
    sigma = float(np.sqrt(dispersion)) if overdispersed else fit.scale
    errors = sigma * np.linalg.norm(solution.root, axis=1)
    in_errors = np.abs(change) / np.where(errors > 0, errors, np.inf)
    varies = np.ptp(fit.sample.original.x, axis=0) > 0  # whitening for AR(1) errors makes the intercept vary
    spreads = np.tile(
        np.sqrt(fit.sample.weight.mean()) * fit.sample.x.std(axis=0) * varies * ~design.baselines,
        fit.outcome.width,
    )
    large = (np.abs(change) >= SHIFT_SHARE * np.abs(estimates)) & (
        np.abs(change) * spreads >= SHIFT_IN_NOISE * sigma
    )
    moved = large & (in_errors >= SHIFT_IN_ERRORS)
    most = int(np.argmax(np.where(moved if moved.any() else spreads > 0, in_errors, -1)))
    column, coefficient = most % len(design.names), fit.coefficients[most]
    label = coefficient.label + (f" ({coefficient.class_})" if coefficient.class_ else "")
    without = float(estimates[most] - change[most])
    return Pull(
        noise_ratio,
        label,
        design.term_of(column).name,
        float(estimates[most]),
        without,
        float(in_errors[most]),
        bool(moved.any()),
        overdispersed,
    )


def error_ratios(fit: Fit, errors: Floats, columns: Sequence[int] = ()) -> tuple[float, float]:
    """The least and the most of these standard errors over the fit's own, among these columns or else the
    slopes."""
    slopes: Mask = fit.solution.estimable & (np.ptp(fit.problem.sample.x, axis=0) > 0) & ~fit.design.baselines
    if columns:
        slopes &= np.isin(np.arange(len(slopes)), columns)
    chosen = np.tile(slopes if slopes.any() else fit.solution.estimable, fit.outcome.width)
    ratios = (errors / np.where(fit.covariance.errors > 0, fit.covariance.errors, np.nan))[chosen]
    ratios = ratios[np.isfinite(ratios) & (ratios > 0)]
    return (float(ratios.min()), float(ratios.max())) if len(ratios) else (1.0, 1.0)


def moments(z: Floats) -> tuple[float, float]:
    """Skewness and excess kurtosis."""
    z = (z - z.mean()) / (z.std() or 1)
    square = z * z
    return float(square @ z / len(z)), float(square @ square / len(z) - 3)
