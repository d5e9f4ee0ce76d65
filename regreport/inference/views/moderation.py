"""An effect along a number that it depends on, and where it is clear (Johnson and Neyman)."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from regreport.core.arrays import Floats
from regreport.inference.figures import Figure
from regreport.inference.fit import Fit
from regreport.inference.focus import Focus, focus_of
from regreport.inference.views.description import share_of

POINTS = 21
HALVINGS = 4  # of the step between two points, to place the end of a stretch


@dataclass(frozen=True)
class Stretch:
    sign: int  # of the whole interval; 0 where it holds zero
    start: float
    end: float
    share: float  # of the rows


@dataclass(frozen=True)
class Moderation:
    at: Floats
    figures: list[Figure]
    stretches: list[Stretch]


def moderation_of(fit: Fit, split: Focus) -> Moderation | None:
    """For one slope or contrast. None where some value leaves it without an interval."""
    values = fit.dataset.sample[str(split.by)].to_numpy(float)
    at = np.linspace(values.min(), values.max(), POINTS)
    figures = list(focus_of(fit, split.variable, split.by, grid=at.tolist()).asked)
    ends = np.array([[figure.conf_low, figure.conf_high] for figure in figures])
    if len(figures) != POINTS or not np.isfinite(ends).all():
        return None
    fine = np.linspace(at[0], at[-1], (POINTS - 1) * 2**HALVINGS + 1)
    signs = 1 * (np.interp(fine, at, ends[:, 0]) > 0) - (np.interp(fine, at, ends[:, 1]) < 0)
    runs = [
        (sign, [x for _, x in run]) for sign, run in groupby(zip(signs, fine, strict=True), lambda p: p[0])
    ]
    starts = [*(xs[0] for _, xs in runs), np.inf]
    stretches = [
        Stretch(int(sign), float(xs[0]), float(xs[-1]), share_of((xs[0] <= values) & (values < after)))
        for (sign, xs), after in zip(runs, starts[1:], strict=True)
    ]
    return Moderation(at, figures, stretches)
