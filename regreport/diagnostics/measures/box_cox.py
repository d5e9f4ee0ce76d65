"""The power of the response under which the model's errors look most normal and even."""

from dataclasses import dataclass

import numpy as np

from regreport.core.arrays import Floats
from regreport.core.rank import factorize
from regreport.core.threads import one_thread
from regreport.estimators.least_squares import weighted_triangle
from regreport.inference.fit import Fit, critical_value

WIDEST_POWER = 1024.0


@dataclass(frozen=True)
class BoxCox:
    """ℓ(λ) = −n/2 · log RSS of (y^λ − 1) / (λ ġ^(λ−1)), where ġ is the geometric mean of y."""

    power: float  # the maximum, wherever it lies
    low: float  # the powers whose likelihood ratio is not rejected
    high: float
    powers: Floats
    profile: Floats  # at `powers`, less its maximum
    cutoff: float  # the profile's height at `low` and `high`


@one_thread()
def box_cox(fit: Fit) -> BoxCox | None:
    """On the sample. It needs a positive response, a constant in the model and rows to spare."""
    sample = fit.problem.sample
    if (
        not fit.family.least_squares
        or fit.estimator.target != "mean"
        or sample.offset is not None
        or fit.statistics.perfect_fit
        or sample.y.min() <= 0
        or not np.ptp(sample.y)
    ):
        return None
    if len(sample) < fit.problem.span.rank + 2 or not fit.problem.has_constant:
        return None
    root_weight, logs = np.sqrt(sample.weight), np.log(sample.y) - np.log(sample.y).mean()
    root = (
        fit.problem.span.root
        if not fit.options.weights
        else factorize(weighted_triangle(sample)[:-1, :-1]).root
    )
    basis = sample.x @ root * root_weight[:, None]

    def profile(powers: Floats) -> Floats:
        # Dividing by the largest value keeps extreme powers from overflowing.
        powers = np.where(np.abs(powers) < 1e-9, 1e-9, powers)
        exponents = np.outer(powers, logs)
        peak = exponents.max(axis=1)
        z = np.expm1(exponents - peak[:, None]) / powers[:, None] * root_weight
        z -= (z @ basis) @ basis.T
        return np.asarray(-len(logs) * (np.log(np.maximum(np.einsum("ij,ij->i", z, z), 1e-300)) / 2 + peak))

    grid = np.linspace(-4, 4, 17)
    while (best := int(profile(grid).argmax())) in (0, len(grid) - 1) and grid[-1] < WIDEST_POWER:
        grid = grid * 4
    centre, step = grid[best], grid[1] - grid[0]
    for _ in range(6):
        grid, step = centre + step * np.linspace(-1, 1, 7), step / 3
        centre = grid[profile(grid).argmax()]
    below, top, above = profile(centre + step * np.array([-1.0, 0, 1]))
    curvature = max((2 * top - below - above) / step**2, 1e-9)
    centre += np.clip((above - below) / (2 * step * curvature), -step, step)
    z = critical_value(fit.options.level, np.inf)
    near = centre + np.linspace(-3, 3, 25) * min(z / np.sqrt(curvature), WIDEST_POWER)
    powers = np.union1d(near, np.linspace(min(near[0], -1.25), max(near[-1], 1.5), 24))
    heights = profile(powers) - profile(np.array([centre]))
    distance = np.sign(powers - centre) * np.sqrt(np.maximum(-2 * heights, 0))
    low, high = np.interp([-z, z], np.maximum.accumulate(distance), powers)
    return BoxCox(float(centre), float(low), float(high), powers, heights, -z * z / 2)
