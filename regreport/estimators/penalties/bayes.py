"""Bayesian linear regression: w ~ N(0, I/α) and noise of precision β, both by maximum evidence."""

from dataclasses import dataclass

import numpy as np

from regreport.core.arrays import Floats
from regreport.estimators.penalties.linear import Scaled

_DECADES_ABOVE, _DECADES_BELOW = 8, 10


@dataclass(frozen=True)
class Precisions:
    alpha: float  # of the prior on each scaled coefficient
    beta: float  # of the noise, at weight 1
    lambda_: float  # the ridge penalty with the same estimates: α / (β · total weight)
    well_determined: float  # γ: how many of the penalized coefficients the data decide
    at_limit: str | None  # "prior" if α grows without bound, "noise" if β does
    lambdas: Floats  # falling
    log_evidence: Floats  # at each of `lambdas`, with β at its best, less the maximum


def maximize_evidence(rows: Scaled, count: int) -> Precisions:
    """With eigenvalues d of the loss's curvature and S(λ) the least value of 2·loss + λ‖w‖², the log
    evidence at the best β is −(m/2)·log S − ½Σ log(1 + d/λ), up to a constant.

    m is the number of rows, less one for a free intercept, which is integrated out under a flat prior.
    """
    spectrum, m = rows.spectrum, max(count - rows.scaling.free, 1)
    values, squares = spectrum.values**2, spectrum.along**2
    real = values[values > 1e-24 * values.max(initial=0)]
    floor = 1e-30 * (squares.sum() + spectrum.beyond) or 1e-200

    def least(lambda_: float) -> float:
        return float(spectrum.beyond + floor + squares @ (lambda_ / (values + lambda_)))

    def rises(lambda_: float) -> bool:
        kept = values / (values + lambda_)
        return bool(kept.sum() * least(lambda_) > m * squares @ (kept * (1 - kept)))

    top, bottom = np.log10([real.max(), real.min()]) if len(real) else (0.0, 0.0)
    lambdas = 10 ** np.arange(top + _DECADES_ABOVE, bottom - _DECADES_BELOW, -0.1)
    curve = np.array([-(m * np.log(least(at)) + np.log1p(values / at).sum()) / 2 for at in lambdas])
    # Towards either limit the curve flattens, and rounding would put a peak anywhere on the flat.
    limit = "prior" if curve[0] > curve.max() - 1e-6 else "noise" if curve[-1] > curve.max() - 1e-6 else None
    peak = {"prior": 0, "noise": len(curve) - 1, None: int(curve.argmax())}[limit]
    lambda_ = float(lambdas[peak])
    if limit is None:
        high, low = lambdas[peak - 1], lambdas[peak + 1]
        for _ in range(50):
            lambda_ = float(low + high) / 2
            low, high = (lambda_, high) if rises(lambda_) else (low, lambda_)
    beta = m / (least(lambda_) * rows.weight)
    determined = float(np.sum(values / (values + lambda_)))
    return Precisions(
        lambda_ * rows.weight * beta, beta, lambda_, determined, limit, lambdas, curve - curve.max()
    )
