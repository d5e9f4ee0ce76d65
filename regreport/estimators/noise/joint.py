"""Errors that are unequal, serially correlated or heavy-tailed, learned on rows held in memory."""

from dataclasses import dataclass

import numpy as np

from regreport.core.arrays import Floats
from regreport.estimators.noise.robust import Robust, fit_student, mm_fit, student_log_density, weighted_fits
from regreport.estimators.noise.variance import Groups, Trend, Variance, fit_groups, fit_trend, trend_shapes

LARGEST_RHO = 0.995
MAX_ROUNDS = 25


@dataclass(frozen=True)
class ErrorPlan:
    """Which departures from independent, equal, normal errors to fit."""

    driver: Floats | None = None  # what the variance depends on
    by_fitted: bool = False
    grouped: bool = False
    serial: bool = False
    robust: str | None = None


@dataclass(frozen=True)
class ErrorFit:
    """With weight w and variance v, √(w/v) × error is AR(1) with parameter rho."""

    coefficients: Floats
    fitted: Floats
    variance: Variance | None
    precision: Floats  # w / v
    rho: float
    robust: Robust | None
    residuals: Floats  # whitened
    scale: float

    @property
    def log_densities(self) -> Floats:
        z = self.residuals / self.scale
        degrees = self.robust.degrees if self.robust else None
        density = student_log_density(z, degrees) if degrees else -(z * z + np.log(2 * np.pi)) / 2
        density += np.log(self.precision) / 2 - np.log(self.scale)
        density[0] += np.log1p(-(self.rho**2)) / 2
        return np.asarray(density)

    def whiten(self, values: Floats) -> Floats:
        return whiten(values, self.precision, self.rho)


def whiten(values: Floats, precision: Floats, rho: float) -> Floats:
    """Rows scaled to equal variance, then Prais-Winsten differences."""
    scaled = (values.T * np.sqrt(precision)).T
    if rho:
        scaled[1:] -= rho * scaled[:-1]
        scaled[:1] *= np.sqrt(1 - rho**2)
    return scaled


def autocorrelation(residuals: Floats) -> float:
    """The AR(1) parameter that minimizes the Prais-Winsten sum of squares."""
    inner = residuals[1:-1] @ residuals[1:-1]
    return float(np.clip(residuals[1:] @ residuals[:-1] / inner, -LARGEST_RHO, LARGEST_RHO)) if inner else 0.0


def leverages(basis: Floats) -> Floats:
    gram = basis.T @ basis
    inverse = np.linalg.inv(gram + (1e-12 * np.trace(gram) + 1e-300) * np.eye(len(gram)))
    return np.asarray(np.einsum("ij,ij->j", inverse @ basis.T, basis.T))


def fit_errors(
    basis: Floats,
    y: Floats,
    weight: Floats,
    plan: ErrorPlan,
    least_scale: float,
    seed: int = 0,
    tolerance: float = 1e-3,
) -> ErrorFit:
    """Alternate between the coefficients and the error model until the fit moves by under
    `tolerance` standard errors. `basis` is orthonormal under the weights."""
    basis = np.asfortranarray(basis)
    coefficients: Floats = basis.T @ (weight * y)
    # A large offset in y magnifies any want of orthogonality, and a second step takes that out.
    coefficients += basis.T @ (weight * (y - basis @ coefficients))
    variance: Variance | None = None
    robust: Robust | None = None
    trust: Floats = np.ones(len(y))
    precision, rho = weight, 0.0
    white = whiten(basis, precision, rho)
    varies = plan.by_fitted or plan.driver is not None
    if plan.robust == "mm":
        # Wild rows keep a weight of 1e-9, and a scale below their pull would disown every row.
        misses = np.abs(whiten(y - basis @ coefficients, precision, rho))
        least_scale = max(least_scale, 3e-9 * float(misses.mean()))
        resistant = mm_fit(white, whiten(y, precision, rho), least_scale, seed)
        coefficients = resistant.coefficients
        trust = Robust(resistant.scale).weights(whiten(y - basis @ coefficients, precision, rho))
    for turn in range(MAX_ROUNDS if varies or plan.serial or plan.robust else 0):
        fitted = basis @ coefficients
        errors = y - fitted
        if varies and turn < 4:
            squares = trust * whiten(errors, precision, rho) ** 2 * weight / precision + least_scale**2
            freedom = np.maximum(1 - leverages(white), 1e-6) * (trust if plan.robust == "mm" else 1)
            driver = fitted if plan.driver is None else plan.driver
            variance = _fit_variance(driver, squares, freedom, plan, variance if turn > 1 else None)
            precision = weight / variance(driver)
        if plan.serial:
            rho = autocorrelation(errors * np.sqrt(precision))
        if varies or plan.serial:
            white = whiten(basis, precision, rho)
        residuals = whiten(errors, precision, rho)
        if plan.robust == "mm" and turn < 4 and (turn == 0 or varies or plan.serial):
            robust = Robust(mm_fit(white, whiten(y, precision, rho), least_scale, seed).scale)
        elif plan.robust == "t" and turn < 6:
            robust = fit_student(residuals, least_scale, robust)
        if robust:
            trust = robust.weights(residuals) + 1e-9
        step = weighted_fits(white, residuals, trust[None])[0]
        coefficients = coefficients + step
        if turn and np.sum((white @ step) ** 2) < tolerance**2 * np.mean(trust * residuals**2):
            break
    fitted = basis @ coefficients
    residuals = whiten(y - fitted, precision, rho)
    if plan.robust == "t":
        robust = fit_student(residuals, least_scale, robust)
    scale = robust.scale if robust else max(float(np.sqrt(np.mean(residuals**2))), least_scale)
    return ErrorFit(coefficients, fitted, variance, precision, rho, robust, residuals, scale)


def _fit_variance(
    driver: Floats, squares: Floats, freedom: Floats, plan: ErrorPlan, settled: Variance | None
) -> Trend | Groups:
    if plan.grouped:
        return fit_groups(driver, squares, freedom)
    shapes = [settled] if isinstance(settled, Trend) else trend_shapes(driver)
    return fit_trend(driver, squares, freedom, shapes)


def rounding_scale(y: Floats, weight: Floats) -> float:
    """Residuals of this size, once weighted, are arithmetic and not data."""
    return float(1e-13 * np.sqrt(np.mean(weight * y * y))) or 1e-100
