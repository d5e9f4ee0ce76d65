"""What every solver returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats, Mask
from regreport.data.rows import Rows
from regreport.design.groups import GroupEffects
from regreport.estimators.blocks import Block
from regreport.estimators.noise.robust import Robust
from regreport.estimators.noise.variance import Variance

NO_LIKELIHOOD = dict.fromkeys(("log_likelihood", "aic", "bic", "noise_variance", "noise_precision"), np.nan)


@dataclass(frozen=True)
class Noise:
    """A fitted error model; by default, independent errors of equal variance."""

    variance: Variance | None = None
    rho: float = 0.0
    robust: Robust | None = None
    pilot: list[float] | None = None  # coefficients of the fitted values that the variance follows

    def variances(self, x: Floats, driver: Floats | None) -> Floats | float:
        """Each row's variance, relative to σ²."""
        if self.variance is None:
            return 1.0
        return self.variance(x @ np.array(self.pilot) if driver is None else driver)


@dataclass(frozen=True)
class Solution:
    coefficients: Floats  # columns × linear predictors; zero for an aliased column
    estimable: Mask  # per column
    # root·rootᵀ is the inverse curvature, penalty included, in the order of `families.flatten`.
    # It gives leverage and, where `inference` holds, covariance.
    root: Floats
    parameters: float  # the rank, or the effective degrees of freedom
    fold_coefficients: Floats  # splits × columns × linear predictors, each fitted without its test fold
    method: str  # a phrase: "least squares, by QR"
    converged: bool = True
    iterations: int = 0
    inference: bool = True  # whether standard errors and p-values hold
    infinite: Mask | None = None  # like `coefficients`: those that separation sends to infinity
    remarks: tuple[str, ...] = ()  # sentences that the reader must see
    noise: Noise = field(default_factory=Noise)
    working: Rows[Block] | None = None  # the rows as the error model reworks them
    working_sample: Block | None = None
    posterior: Floats | None = None  # a factor of the posterior covariance, from a Bayesian fit
    nested: float = 0  # of the parameters, the absorbed effects that lie within clusters
    groups: tuple[GroupEffects, ...] = ()
    shape: tuple[float, ...] = ()  # the family's, where the solver estimates it
    # For each row of the sample: a draw of its random effects, given the rows, less their estimate.
    drawn: Floats | None = None
    left_out: pd.Series | pd.DataFrame | None = (
        None  # by row number: its prediction from all the others, in place of folds
    )
    figures: Mapping[str, float] = field(
        default_factory=dict
    )  # of `Statistics`, where the solver has its own
    satterthwaite: Callable[[Floats], Floats] | None = None  # the degrees of freedom of contrasts
    # Where `root` and the working residuals do not give the covariance, the solver supplies its own.
    # bread·breadᵀ is the classical covariance, with further rows for a shape that the mean depends on,
    # and then for the flattened covariance of each random term.
    bread: Floats | None = None
    # Rows × the bread's columns, weights included: the estimates' error is the bread times their sum.
    scores: Callable[[Block], Floats] | None = None
    own_leverage: Callable[[Block], Floats] | None = None  # of working rows, for HC2 and HC3
    # The coefficients and rank of a fit to these rows as observed, where the likelihood's would not do.
    refit: Callable[[Block], tuple[Floats, int]] | None = None
    held: Mask | None = None  # the columns whose coefficients no least-squares search may estimate again
    detail: object = None  # the solver's own record, such as a penalty's path

    @property
    def portable(self) -> "Solution":
        """Without the rows and records that a task on a cluster must not carry."""
        return replace(self, working=None, working_sample=None, detail=None)
