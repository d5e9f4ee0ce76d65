"""An estimate with its interval and test, from a margin."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from regreport.core.arrays import Floats
from regreport.inference.fit import Fit
from regreport.inference.margins import Margin, estimable_values
from regreport.inference.smearing import is_smeared


@dataclass(frozen=True)
class Figure:
    """NaN where it is not estimable."""

    term: str
    by: str | None
    class_: str | None  # where there are more than two
    estimate: float
    std_error: float
    conf_low: float
    conf_high: float
    p_value: float
    p_adjusted: float = math.nan  # Tukey's, among the pairs of levels
    kind: str = ""  # of a ratio

    @property
    def key(self) -> tuple[str, str | None, str | None]:
        return self.term, self.by, self.class_

    @property
    def sign(self) -> int:
        """Of the whole interval; 0 if it holds zero."""
        return int(self.conf_low > 0) - int(self.conf_high < 0)


def figures_of(
    fit: Fit,
    heads: Sequence[tuple[str, str | None]],
    margin: Margin,
    levels: int = 0,
    added: Floats | float = 0.0,
) -> tuple[Figure, ...]:
    estimates = estimable_values(fit, margin)
    gradient = np.nan_to_num(margin.gradient)
    errors = np.hypot(fit.covariance.error_of(gradient), added) + 0 * estimates
    ratios = estimates / np.where((errors > 0) & fit.solution.inference, errors, np.nan)
    upper = fit.covariance.reference(gradient)
    lower = fit.covariance.reference(-gradient) if is_smeared(fit) else upper  # skew lengthens one side
    below, above = (side.critical(fit.options.level) * errors for side in (lower, upper))
    reference = replace(upper, degrees=np.where(estimates > 0, lower.degrees, upper.degrees))
    chances = reference.p_value(ratios)
    adjusted = chances if levels == 2 else np.nan * chances
    if levels > 2:
        from scipy.stats import studentized_range

        ranges = np.abs(ratios) / reference.stretch * 2**0.5
        adjusted = np.maximum(studentized_range.sf(ranges, levels, reference.degrees), chances)
    numbers = np.stack([estimates, errors, estimates - below, estimates + above, chances, adjusted], -1)
    classes = fit.outcome.classes if numbers.shape[1] > 1 else [None]
    return tuple(
        Figure(*head, class_, *row)
        for head, rows in zip(heads, numbers.tolist(), strict=True)
        for class_, row in zip(classes, rows, strict=True)
    )


def ratio_figures(
    fit: Fit, heads: Sequence[tuple[str, str | None]], logs: Margin, kind: str
) -> Iterator[Figure]:
    """The intervals are those of the logarithm."""
    for figure in figures_of(fit, heads, logs):
        value, low, high = np.exp(
            np.minimum([figure.estimate, figure.conf_low, figure.conf_high], 700)
        ).tolist()
        yield replace(
            figure,
            estimate=value,
            std_error=value * figure.std_error,
            conf_low=low,
            conf_high=high,
            kind=kind,
        )
