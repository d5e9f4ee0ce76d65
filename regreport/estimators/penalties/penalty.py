"""The penalty P(w), and the values of λ that are worth trying with it."""

from dataclasses import dataclass

import numpy as np

from regreport.core.arrays import Floats
from regreport.core.options import Options

DEFAULT_L1_RATIO = 0.5
LONGEST_GRID = 150
_LARGEST = 1e250


@dataclass(frozen=True)
class Penalty:
    """P(w) = r‖w‖₁ + (1 − r)·Σ|w|^q / q. The lasso is r = 1 with q = 2, never q = 1."""

    r: float
    q: float = 2.0

    @property
    def is_ridge(self) -> bool:
        return self.r == 0 and self.q == 2

    @property
    def is_convex(self) -> bool:
        return self.q > 1

    @property
    def selects(self) -> bool:
        """Whether it sets coefficients to exactly zero."""
        return self.r > 0 or self.q < 1

    @property
    def shares(self) -> bool:
        """Whether it is strictly convex, so that identical columns get equal coefficients."""
        return self.r < 1 and self.q > 1

    def each(self, w: Floats) -> Floats:
        return self.r * np.abs(w) + (1 - self.r) * _power(w, self.q) / self.q

    def __call__(self, w: Floats) -> float:
        return float(self.each(w).sum())

    def slope(self, w: Floats) -> Floats:
        return np.asarray(np.sign(w) * (self.r + (1 - self.r) * _power(w, self.q - 1)))

    def curvature(self, w: Floats) -> Floats:
        """P″ away from zero, taken as zero where it is negative (q < 1)."""
        return (1 - self.r) * max(self.q - 1, 0) * _power(w, self.q - 2)


def _power(w: Floats, exponent: float) -> Floats:
    """|w|^exponent, kept finite."""
    least = _LARGEST ** (1 / exponent) if exponent < -1 else 1 / _LARGEST if exponent < 0 else 0.0
    most = _LARGEST ** (1 / max(exponent, 1))
    return np.asarray(np.minimum(np.maximum(np.abs(w), least), most) ** exponent)


def penalty_of(options: Options) -> Penalty:
    if options.penalty == "elasticnet":
        return Penalty(DEFAULT_L1_RATIO if options.l1_ratio is None else options.l1_ratio)
    if options.penalty == "lasso" or options.q == 1:
        return Penalty(1.0)
    return Penalty(0.0, options.q or 2.0)


def lambda_grid(penalty: Penalty, gram: Floats, pull: Floats, depth: float, per_decade: int) -> Floats:
    """Falling values of λ, from one that leaves next to nothing to one about `depth` decades weaker.

    `gram` and `pull` are the loss's curvature and downhill slope at w = 0. The values come from a fixed
    ladder, to three digits: data move only its ends, and a printed λ reproduces its fit.
    """
    diagonal = np.diag(gram)
    if not np.any(pull):
        return np.ones(1)
    lead = int(np.argmax(np.abs(pull)))
    force, size = np.log10(np.abs(pull[lead])), np.log10(np.abs(pull[lead]) / diagonal[lead])
    weakest = np.log10(diagonal[diagonal > 0].min())
    unevenness = (np.log10(diagonal.max()) - weakest) / 2
    if penalty.q != 2:
        neutral = force - (penalty.q - 1) * size
        top = neutral + 1.5 * max(penalty.q - 1, 0)
        bottom = neutral - depth * (1 + abs(penalty.q - 1) / 2) - unevenness * min(penalty.q, 2)
    else:
        tops, bottoms = [], []
        if penalty.r:
            tops.append(force - np.log10(penalty.r))
            bottoms.append(tops[-1] - depth - unevenness)
        if penalty.r < 1:
            tops.append(np.log10(100 * np.linalg.norm(gram) / (1 - penalty.r)))
            bottoms.append(weakest - depth * (1 if penalty.r else 1.5) - np.log10(1 - penalty.r))
        top, bottom = min(tops), min(bottoms)
    top, bottom = np.clip([top, bottom], -250, 250) * per_decade
    stride = int((top - bottom) // LONGEST_GRID) + 1
    steps = np.arange(np.ceil(top / stride + 0.1), np.floor(bottom / stride) - 1, -1) * stride
    return np.array([float(f"{10 ** (step / per_decade):.3g}") for step in steps])
