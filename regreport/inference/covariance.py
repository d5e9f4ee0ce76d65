"""Covariance of the coefficients, and each row's part in it."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np
from scipy.special import chdtrc, fdtrc

from regreport.core.arrays import Floats, Mask
from regreport.estimators.blocks import Block
from regreport.estimators.solution import Solution
from regreport.families.linear import Linearized
from regreport.inference.clusters import Clusters, Reference


@dataclass(frozen=True)
class Covariance:
    # classical, HC0 to HC3, HAC, cluster, CR2, survey, bootstrap, nid (of a quantile), posterior or none
    kind: str
    # factor·factorᵀ is the matrix. Kept as a factor, since for raw polynomials xᵀVx loses every digit.
    factor: Floats
    degrees: float  # of the t distribution; infinite for z
    lags: int = 0
    clusters: int = 0
    further: Floats | None = None  # rows of the factor for the thresholds of ordered classes
    # Satterthwaite's degrees of freedom for each of some contrasts, where they differ between contrasts.
    satterthwaite: Callable[[Floats], Floats] | None = None
    draws: Floats | None = None  # of the coefficients, from the bootstrap
    remark: str = ""  # on any variance that cannot be estimated
    ways: tuple[Clusters, ...] = ()  # of clustering

    def reference(self, contrasts: Floats) -> Reference:
        """What to compare each contrast's ratio to its standard error with."""
        found, rows = Reference(self.degrees), contrasts.reshape(-1, contrasts.shape[-1])
        if self.ways:
            by_way = (way.references(np.nan_to_num(rows), self.degrees) for way in self.ways)
            widest = [astuple(_widest(each)) for each in zip(*by_way, strict=True)]
            pairs = np.reshape(widest, (*contrasts.shape[:-1], 2))
            found = Reference(pairs[..., 0], pairs[..., 1])
        if self.satterthwaite is None:
            return found
        degrees = self.satterthwaite(rows).reshape(contrasts.shape[:-1])
        return replace(found, degrees=np.minimum(degrees, found.degrees) if self.ways else degrees)

    def joint_reference(self, contrasts: Floats) -> Reference:
        """For q contrasts together: Wald's χ² over q·stretch² is F on q and these degrees of freedom."""
        if not self.ways:
            return Reference(float(np.min(self.degrees_of(contrasts))))
        return _widest([way.reference(contrasts, self.degrees) for way in self.ways])

    def is_usual(self, reference: Reference) -> Mask:
        """Where no allowance was made for the few clusters that carry a contrast."""
        return np.asarray((reference.degrees == self.degrees) & (reference.stretch == 1))

    def joint_test(self, contrasts: Floats, wald: float, df: int) -> tuple[str, float, float, float]:
        """Of Wald's χ² for these contrasts of rank `df`: "F" or "Wald", the statistic, the denominator's
        degrees of freedom, and the p-value."""
        reference = self.joint_reference(contrasts)
        if np.isinf(degrees := float(reference.degrees)):
            return "Wald", wald, degrees, float(chdtrc(df, wald))
        statistic = float(wald / df / reference.stretch**2)
        return "F", statistic, degrees, float(fdtrc(df, degrees, statistic))

    def degrees_of(self, contrasts: Floats) -> Floats | float:
        return self.reference(contrasts).degrees

    def joint_factor(self, contrasts: Floats) -> Floats:
        """A factor of the covariance by which a joint test weighs these contrasts."""
        return self.factor_of(contrasts)

    @property
    def parameters(self) -> int:
        return len(self.factor) + (0 if self.further is None else len(self.further))

    @property
    def matrix(self) -> Floats:
        return self.factor @ self.factor.T

    @property
    def errors(self) -> Floats:
        return np.asarray(np.linalg.norm(self.factor, axis=1))

    def error_of(self, contrasts: Floats) -> Floats:
        """The standard error of each row of `contrasts` times the coefficients."""
        parts = self.factor_of(contrasts)
        return np.asarray(np.sqrt(np.einsum("...j,...j->...", parts, parts)))

    def factor_of(self, contrasts: Floats) -> Floats:
        """A factor of those contrasts' covariance."""
        further = np.full((contrasts.shape[-1] - len(self.factor), self.factor.shape[1]), np.nan)
        factor = np.vstack(
            [
                self.factor,
                further if self.further is None or not len(self.further) else self.further[: len(further)],
            ]
        )
        unknown = np.isnan(factor).any(axis=1)
        parts = contrasts @ np.where(np.expand_dims(unknown, 1), 0, factor)
        return np.where((contrasts[..., unknown] != 0).any(axis=-1, keepdims=True), np.nan, parts)


def _widest(references: Sequence[Reference]) -> Reference:
    return max(references, key=lambda one: float(np.nan_to_num(one.critical(0.95), nan=np.inf)))


@dataclass(frozen=True)
class RowScores:
    """Each row's part in the fit, in coordinates where the information is the identity."""

    local: Linearized
    x: Floats
    root: Floats
    leverage: Floats
    pearson_squares: Floats

    def scores(self) -> Floats:
        return self.local.scores(self.x) @ self.root

    def squared_lengths(self) -> Floats:
        """Of the scores."""
        if len(self.local.mixing) == 1:
            return self.leverage * self.pearson_squares
        scores = self.scores()
        return np.asarray(np.einsum("ij,ij->i", scores, scores))


def row_scores(block: Block, solution: Solution) -> RowScores:
    """Of one of the identical rows, where a row stands for several."""
    local = (block if block.count is None else replace(block, weight=block.precision)).linearize(
        solution.coefficients
    )
    leverage = local.leverage(block.x, solution.root)
    if block.group_leverage is not None:
        leverage = np.minimum(leverage + block.group_leverage, 1)
    return RowScores(local, block.x, solution.root, leverage, local.per_row(local.residual**2))


def summed_scores(block: Block, solution: Solution) -> Floats:
    """Each row's, with all that it stands for, in coordinates where the information is the identity."""
    if solution.scores:
        return solution.scores(block)
    return block.linearize(solution.coefficients).scores(block.x) @ solution.root
