"""A penalized optimum, and what the linear model and the classifier both offer to find one."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from regreport.core.arrays import Floats, Ints
from regreport.core.rank import factorize
from regreport.core.triangle import triangle
from regreport.estimators.blocks import Block
from regreport.estimators.penalties.penalty import Penalty
from regreport.estimators.penalties.quadratic import Quadratic
from regreport.estimators.penalties.scaling import Scaling

# The optimality gap, as a share of the loss at zero, under which a fit has converged.
CONVERGED_GAP = 1e-7


@dataclass(frozen=True)
class Optimum:
    """The fit on all rows."""

    coefficients: Floats  # as reported: columns × linear predictors
    root: Floats
    degrees: float  # the trace of the hat matrix
    scaling: Scaling
    w: Floats  # the penalized coefficients, scaled; a multinomial model has them for all its classes
    columns: Ints  # of the design, for each of `w`
    classes: Ints  # of the outcome, for each of `w` in a multinomial model
    local: Quadratic  # the loss near `w`, with any free intercept at its best
    loss: float
    weight: float  # the rows' total
    gap: float
    iterations: int = 0

    @property
    def squared_length(self) -> float:
        return float(self.w @ self.w)

    def ridge_shares(self, lambda_: float) -> Floats:
        """What each principal direction keeps of its least-squares coefficient: d / (d + λ), for its
        eigenvalue d."""
        values = np.maximum(np.linalg.eigvalsh(self.local.gram), 0)
        return np.asarray(values / (values + lambda_))


class Solver(Protocol):
    """`train` names folds, and a path is λ × columns × linear predictors, in the original units."""

    @property
    def is_quadratic(self) -> bool:
        """Whether the loss is a sum of squares, so that small summaries hold every row."""

    @property
    def costly(self) -> bool:
        """Whether refits are slow enough that fewer should be made."""

    @property
    def grid(self) -> Floats: ...

    def path(self, train: tuple[int, ...], lambdas: Floats) -> Floats: ...

    def test_loss(self, path: Floats, fold: int) -> Floats:
        """For each λ, the fold's weighted sum of squared errors or log losses."""

    def fold_weight(self, fold: int) -> float: ...

    def refit(self, rows: Block, lambdas: Floats) -> Floats:
        """The coefficients at the last λ, on other rows."""

    def optimum(self, lambdas: Floats) -> Optimum:
        """At the last λ."""


def hat_root(factor: Floats, w: Floats, free: int, penalty: Penalty, strength: float) -> Floats:
    """B with BBᵀ = (FᵀF + strength·P″)⁻¹ over the coefficients that the penalty has not set to zero.

    The columns of the factor F are the `free` unpenalized ones, then those of `w`.
    """
    moving = (w != 0) | (not penalty.selects)
    active = np.concatenate([np.ones(free, bool), moving])
    stiffness = np.sqrt(strength) * np.sqrt(penalty.curvature(w[moving]))
    prior = np.concatenate([np.zeros(free), np.minimum(stiffness, 1e150)])  # its square must stay finite
    found = factorize(triangle(np.vstack([np.diag(prior), factor[:, active]])))
    root = np.zeros((len(active), found.rank))
    root[active] = found.root
    return root
