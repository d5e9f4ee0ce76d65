"""The columns as the penalty sees them, and the way back to the original units."""

from dataclasses import dataclass

import numpy as np

from regreport.core.arrays import Floats, Mask
from regreport.core.rank import RANK_TOLERANCE


@dataclass(frozen=True)
class Scaling:
    centre: Floats  # per column; all zero in a model with no intercept
    scale: Floats
    used: Mask  # a column that adds nothing is left out, with a coefficient of zero
    free: int  # 1 if the first column is an intercept that goes unpenalized, else 0

    def apply(self, x: Floats, constant: Floats | None = None) -> Floats:
        """The used columns of rows, or of a factor whose column for the constant is given."""
        centre = self.centre[self.used]
        scaled = x[:, self.used]
        scaled -= centre if constant is None else np.outer(constant, centre)
        scaled /= self.scale[self.used]
        return scaled

    def restore(self, w: Floats) -> Floats:
        """From (… × used columns × k) on this scale to (… × columns × k) in the original units."""
        original = np.zeros((*w.shape[:-2], len(self.used), w.shape[-1]))
        original[..., self.used, :] = w / self.scale[self.used, None]
        original[..., 0, :] -= self.centre @ original
        return original


@dataclass(frozen=True)
class Scaler:
    """The user's choices, from which any set of rows learns its own `Scaling`."""

    intercept: bool
    standardize: bool
    penalize_intercept: bool
    excluded: Mask

    def learn(self, mean: Floats, spread: Floats) -> Scaling:
        """From each column's weighted mean and population standard deviation."""
        free = self.intercept and not self.penalize_intercept
        centred = self.intercept and (free or self.standardize)
        varies = spread > RANK_TOLERANCE * np.abs(mean)
        used = (varies if centred else varies | (mean != 0)) & ~self.excluded
        centre = mean * centred
        scale = np.where(varies, spread, np.abs(mean)) if self.standardize else np.ones(len(mean))
        if self.intercept:
            used[0], centre[0], scale[0] = True, 0.0, 1.0
        return Scaling(centre, np.where(used, scale, 1.0), used, int(free))

    def of_factor(self, x: Floats, constant: Floats) -> Scaling:
        """From any factor of the weighted rows; for the rows themselves, `constant` is √weight."""
        weight = constant @ constant
        mean = constant @ x / weight
        return self.learn(mean, np.linalg.norm(x - np.outer(constant, mean), axis=0) / np.sqrt(weight))


def repeated_columns(scaling: Scaling, scaled: Floats) -> Mask:
    """The columns that, once scaled, equal an earlier one or its negative."""
    gram = scaled.T @ scaled
    lengths = np.diag(gram)
    sums = lengths[:, None] + lengths
    repeated = np.zeros(len(scaling.used), bool)
    repeated[scaling.used] = np.tril(sums - 2 * np.abs(gram) < 1e-13 * sums, -1).any(axis=1)
    return repeated
