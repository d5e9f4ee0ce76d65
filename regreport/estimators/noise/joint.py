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
    steps: Floats | None = None  # of time before each row; by default, the rows are neighbours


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
    steps: Floats | None = None

    @property
    def log_densities(self) -> Floats:
        z = self.residuals / self.scale
        degrees = self.robust.degrees if self.robust else None
        density = student_log_density(z, degrees) if degrees else -(z * z + np.log(2 * np.pi)) / 2
        density += np.log(self.precision) / 2 - np.log(self.scale)
        if not self.rho:
            return np.asarray(density)
        steps = neighbours(len(z)) if self.steps is None else self.steps
        return np.asarray(density + np.log(carry(self.rho, steps)[1]))

    def whiten(self, values: Floats) -> Floats:
        return whiten(values, self.precision, self.rho, self.steps)


def whiten(values: Floats, precision: Floats, rho: float, steps: Floats | None = None) -> Floats:
    """Rows scaled to equal variance, then Prais-Winsten differences."""
    scaled = values.T * np.sqrt(precision)
    if rho:
        carried, shrink = carry(rho, neighbours(len(values)) if steps is None else steps)
        scaled[..., 1:] -= carried[1:] * scaled[..., :-1]
        scaled *= shrink
    return np.asarray(scaled.T)


def usual_step(times: Floats) -> float:
    """The lower quartile of the gaps, which is the spacing of a regular series that has lost many rows."""
    gaps = np.diff(np.unique(times))
    return float(np.quantile(gaps, 0.25, method="lower")) if len(gaps) else 1.0


def steps_before(times: Floats, step: float, earlier: float = -np.inf) -> Floats:
    """Whole steps, so that months of unequal length are one each."""
    return np.asarray(np.maximum(np.round(np.diff(times, prepend=earlier) / step), 1))


def neighbours(rows: int) -> Floats:
    return steps_before(np.arange(rows, dtype=float), 1)


def carry(rho: float, steps: Floats) -> tuple[Floats, Floats]:
    """The share ρᵏ of the error k steps before that a row keeps, and the factor √((1 − ρ²)/(1 − ρ²ᵏ)) that
    gives the rest the variance of one step."""
    carried = np.full(len(steps), rho)
    carried[steps > 1] **= steps[steps > 1]
    return carried, np.sqrt((1 - rho**2) / (1 - carried**2))


def autocorrelation(residuals: Floats, steps: Floats | None = None) -> float:
    """The AR(1) parameter that minimizes the Prais-Winsten sum of squares or, where time has gaps, that
    maximizes the likelihood."""
    if not (inner := residuals[1:-1] @ residuals[1:-1]):
        return 0.0
    if steps is None or (steps[1:] == 1).all():
        return float(np.clip(residuals[1:] @ residuals[:-1] / inner, -LARGEST_RHO, LARGEST_RHO))
    from scipy.optimize import minimize_scalar

    def deviance(rho: float) -> float:
        white = whiten(residuals, np.ones(1), rho, steps)
        return float(np.log(white @ white) - 2 * np.log(carry(rho, steps)[1]).mean())

    # Even gaps give the likelihood a peak on each side of zero.
    sides = (minimize_scalar(deviance, bounds=ends) for ends in ((0, LARGEST_RHO), (-LARGEST_RHO, 0)))
    return float(min(sides, key=lambda found: found.fun).x)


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
    precision, rho, steps = weight, 0.0, plan.steps
    white = whiten(basis, precision, rho, steps)
    varies = plan.by_fitted or plan.driver is not None
    if plan.robust == "mm":
        # Wild rows keep a weight of 1e-9, and a scale below their pull would disown every row.
        misses = np.abs(whiten(y - basis @ coefficients, precision, rho, steps))
        least_scale = max(least_scale, 3e-9 * float(misses.mean()))
        resistant = mm_fit(white, whiten(y, precision, rho, steps), least_scale, seed)
        coefficients = resistant.coefficients
        trust = Robust(resistant.scale).weights(whiten(y - basis @ coefficients, precision, rho, steps))
    for turn in range(MAX_ROUNDS if varies or plan.serial or plan.robust else 0):
        fitted = basis @ coefficients
        errors = y - fitted
        if varies and turn < 4:
            squares = trust * whiten(errors, precision, rho, steps) ** 2 * weight / precision + least_scale**2
            freedom = np.maximum(1 - leverages(white), 1e-6) * (trust if plan.robust == "mm" else 1)
            driver = fitted if plan.driver is None else plan.driver
            variance = _fit_variance(driver, squares, freedom, plan, variance if turn > 1 else None)
            precision = weight / variance(driver)
        if plan.serial:
            rho = autocorrelation(errors * np.sqrt(precision), steps)
        if varies or plan.serial:
            white = whiten(basis, precision, rho, steps)
        residuals = whiten(errors, precision, rho, steps)
        if plan.robust == "mm" and turn < 4 and (turn == 0 or varies or plan.serial):
            robust = Robust(mm_fit(white, whiten(y, precision, rho, steps), least_scale, seed).scale)
        elif plan.robust == "t" and turn < 6:
            robust = fit_student(residuals, least_scale, robust)
        if robust:
            trust = robust.weights(residuals) + 1e-9
        step = weighted_fits(white, residuals, trust[None])[0]
        coefficients = coefficients + step
        if turn and np.sum((white @ step) ** 2) < tolerance**2 * np.mean(trust * residuals**2):
            break
    fitted = basis @ coefficients
    residuals = whiten(y - fitted, precision, rho, steps)
    if plan.robust == "t":
        robust = fit_student(residuals, least_scale, robust)
    scale = robust.scale if robust else max(float(np.sqrt(np.mean(residuals**2))), least_scale)
    return ErrorFit(coefficients, fitted, variance, precision, rho, robust, residuals, scale, steps)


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
