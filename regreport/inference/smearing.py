"""From the mean of a transformed response to the mean of its column."""

from collections.abc import Callable
from operator import add

import numpy as np
from scipy.special import ndtr

from regreport.core.arrays import Floats
from regreport.estimators.blocks import Block
from regreport.inference.fit import Fit

# The shares of the residuals below each edge of a bin. The tails, which weigh most, get the narrowest.
EDGES = ndtr(np.linspace(-3, 3, 19))


def smearing(fit: Fit) -> Callable[[Floats], Floats]:
    """Duan's: the way back, averaged over every row's residual, in one pass. The sampling error of that
    average is left out of any interval."""
    scale = fit.outcome.scale
    if scale is None or not scale.curved:
        return fit.outcome.original
    shifts, shares = _log_shift(fit, scale.log_slope) if scale.log_slope else _binned_residuals(fit)
    # A reciprocal has a pole, near which one sum of a mean and a residual would outweigh all the others.
    has_pole, y = any(step.power < 0 for step in scale.steps), fit.problem.sample.y
    ends = (y.min(), y.max()) if has_pole else (-np.inf, np.inf)
    return lambda means: sum(
        (
            share * scale.inverse(np.clip(means + shift, *ends))
            for shift, share in zip(shifts, shares, strict=True)
        ),
        np.zeros_like(means),
    )


def _residuals(fit: Fit, block: Block) -> Floats:
    return block.y - block.mean(fit.solution.coefficients)


def _log_shift(fit: Fit, slope: float) -> tuple[Floats, Floats]:
    """Under a logarithm the average is one factor, and so one shift."""
    total, cases = fit.problem.blocks.reduce(
        lambda block: np.array([block.cases @ np.exp(_residuals(fit, block) / slope), block.cases.sum()]), add
    )
    return np.array([slope * np.log(total / cases)]), np.ones(1)


def _binned_residuals(fit: Fit) -> tuple[Floats, Floats]:
    """Two values for each bin, with its share, mean and variance. That is exact for a square."""
    edges = np.quantile(_residuals(fit, fit.problem.sample), EDGES)

    def moments(block: Block) -> Floats:
        residuals = _residuals(fit, block)
        bins = np.searchsorted(edges, residuals)
        return np.array([np.bincount(bins, block.cases * residuals**k, len(edges) + 1) for k in range(3)])

    sums = fit.problem.blocks.reduce(moments, add)
    cases, first, second = sums[:, sums[0] > 0]
    mean = first / cases
    deviation = np.sqrt(np.maximum(second / cases - mean**2, 0))
    return np.append(mean - deviation, mean + deviation), np.tile(cases / cases.sum() / 2, 2)
