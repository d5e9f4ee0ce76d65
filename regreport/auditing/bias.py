"""Calibration of predicted numbers: is the outcome, on average, what was predicted?"""

from dataclasses import dataclass

import numpy as np

from regreport.auditing.predictions import Predictions
from regreport.core.words import number
from regreport.diagnostics.findings import Check
from regreport.diagnostics.thresholds import CURVE_SIZE
from regreport.estimators.noise.joint import autocorrelation
from regreport.inference.fit import Estimate

NAME = "calibration"
ALPHA, LEAST_ROWS = 0.004, 10
LARGE_SHARE = 0.15  # of a count or an amount, however noisy each row is


@dataclass(frozen=True)
class Bias:
    """From the regression of observed on predicted (Mincer-Zarnowitz)."""

    mean_error: Estimate  # observed − predicted; ideally 0
    slope: Estimate  # ideally 1
    p_value: float  # of both together
    size: float  # root mean square distance from the ideal line, in standard deviations about the fitted one


def measure_bias(predictions: Predictions) -> Bias:
    """It takes the wider of the classical and a sandwich one, widened for AR(1) errors in time."""
    fit, weight = predictions.fit, predictions.fit.problem.sample.weight
    sums = fit.blocks.reduce(lambda block: block.weight @ block.x, lambda a, b: a + b)
    kept, centre = fit.solution.estimable, sums[1] / sums[0]
    contrasts = np.array([[1, centre], [0, 1]])[kept]
    gaps = contrasts @ (fit.solution.coefficients[:, 0] - [0, 1])
    moved = float(np.sqrt(np.mean(weight * (predictions.recalibrated - predictions.given) ** 2)))
    margins, chance = np.zeros(len(gaps)), float(moved <= 1e-9 * np.abs(predictions.y).max())
    size = 0.0 if chance else np.inf
    if not fit.statistics.perfect_fit:
        rho = max(autocorrelation(predictions.y - predictions.recalibrated), 0) if fit.options.time else 0
        rho = min(rho + bool(rho) / np.sqrt(len(weight)), 0.99)
        chance, size = 0.0, moved / fit.statistics.sigma
        for kind in ("classical", "cluster" if fit.options.cluster else "HC3"):
            covariance = fit.covariance_as(kind)
            factor = contrasts @ covariance.factor * np.sqrt((1 + rho) / (1 - rho))
            if np.isfinite(factor).all():
                own = np.linalg.norm(factor, axis=1) + 1e-300
                wald = np.sum((np.linalg.pinv(factor / own[:, None]) @ (gaps / own)) ** 2)
                chance = max(chance, covariance.joint_test(contrasts, float(wald), len(gaps))[-1])
                margins = np.fmax(margins, covariance.reference(contrasts).critical(fit.options.level) * own)
    found = [
        Estimate(float(value), float(value - margin), float(value + margin))
        for value, margin in zip(gaps + np.array([0, 1])[kept], margins, strict=True)
    ]
    return Bias(found[0], found[1] if found[1:] else Estimate(), chance, size)


def judge_bias(predictions: Predictions, bias: Bias) -> Check:
    if len(predictions.y) < LEAST_ROWS:
        return Check(NAME, "skipped", f"Bias cannot be judged on fewer than {LEAST_ROWS} rows.")
    if bias.p_value >= ALPHA:
        return Check(NAME, "pass", "The predictions show no clear bias, on average or toward either end.")
    shift, slope, name = bias.mean_error, bias.slope, predictions.outcome.name
    parts = [abs(shift.value), np.nan_to_num(abs(slope.value - 1) * predictions.given.std())]
    sentences = []
    if parts[0] >= parts[1] or (shift.low * shift.high > 0 and parts[0] > parts[1] / 3):
        way = "low" if shift.value > 0 else "high"
        sentences.append(f"The predictions are too {way} by {number(abs(shift.value))} on average.")
    if parts[1] > parts[0] or ((slope.low - 1) * (slope.high - 1) > 0 and parts[1] > parts[0] / 3):
        manner = "spread too little" if slope.value > 1 else "are too extreme"
        sentences.append(
            f"{'They' if sentences else 'The predictions'} {manner if slope.high > 0 else 'run backwards'}: "
            f"for each unit that they rise, {name} {'rises' if slope.value > 0 else 'falls'} by "
            f"{number(abs(slope.value))}."
        )
    is_large_share = predictions.natural_family and max(parts) >= LARGE_SHARE * predictions.given.mean()
    if bias.size < CURVE_SIZE and not is_large_share:
        return Check(NAME, "note", " ".join([*sentences, "That is small beside the errors themselves."]))
    return Check(NAME, "fail", " ".join(sentences), harms=("predictions",))
