"""A set of causes fitted to the workspace, and scored."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regreport.core.arrays import Floats, Mask
from regreport.diagnostics.search.causes import State
from regreport.diagnostics.search.workspace import Workspace, orthonormal
from regreport.estimators.noise.joint import ErrorFit

SEARCH_TOLERANCE = 0.2


@dataclass(frozen=True)
class Addition:
    """What some columns would add to a trial, by a one-step (score) calculation."""

    gain: float  # in log-likelihood
    df: int
    size: float  # root mean square change, less chance's share: in residual SDs, or in log-odds
    share: float  # of the unexplained variation
    dependence: float = 1.0  # how far clustering inflates the gain by chance


@dataclass(frozen=True)
class Trial:
    space: Workspace
    state: State
    kept: Mask  # the rows not set aside
    x: Floats  # every row
    y: Floats  # every row, transformed
    predictor: Floats  # every row × linear predictors
    log_likelihood: float = np.nan
    errors: ErrorFit | None = None  # of the kept rows, for a gaussian model
    spread: Floats | None = None  # each row's error scale

    @property
    def score(self) -> float:
        return bartlett(self.space) * self.log_likelihood - self.state.cost(self.space.mass)

    @property
    def fitted(self) -> Floats:
        return self.predictor[:, 0]

    @cached_property
    def standardized(self) -> Floats:
        """Every row's error over its scale, for a gaussian model."""
        assert self.spread is not None
        return (self.y - self.fitted) / self.spread

    @cached_property
    def local(self) -> tuple[Callable[[Floats], Floats], Floats, Floats]:
        """The least-squares problem at this fit: how to weight columns, its basis and its residuals."""
        kept, errors = (slice(None) if self.kept.all() else self.kept), self.errors
        if errors is None:
            block = self.space.block
            near = block.family.linearize(block.y[kept], block.weight[kept], self.predictor[kept])
            return (lambda z: near.expand(z[kept])), orthonormal(near.expand(self.x[kept])), near.residual
        trust = np.sqrt(errors.robust.weights(errors.residuals)) if errors.robust else np.ones(1)
        basis = orthonormal(errors.whiten(self.x[kept]) * trust[:, None])
        return (lambda z: errors.whiten(z[kept]) * trust[:, None]), basis, errors.residuals * trust

    @property
    def mass(self) -> float:
        """What a deviance is divided by to give a squared size: in log-odds or log hazards, else in SDs."""
        if self.space.family.kind == "events":
            return self.space.mass
        return self.link_mass if self.space.family.classes else float(self.kept.sum())

    @property
    def link_mass(self) -> float:
        """The same, for a size on the scale of the linear predictor."""
        return float(np.sum(self.local[0](np.ones((len(self.kept), 1))) ** 2))

    def addition(self, columns: Floats) -> Addition:
        weigh, basis, residuals = self.local
        added = orthonormal(weigh(columns), basis)
        rows, df = len(residuals), added.shape[1]
        effects = added.T @ residuals
        explained, total = float(effects @ effects), float(residuals @ residuals)
        share = min(explained / total, 1 - 1e-12) if total else 0.0
        if self.errors is None:
            gain, size = explained / 2, max(explained - df, 0) / self.mass
        else:
            left = max(rows - basis.shape[1] - df, 1)
            gain = -bartlett(self.space) * rows / 2 * float(np.log1p(-share))
            size = max(share / (1 - share) * left - df, 0) / rows
        dependence, cluster = 1.0, self.space.cluster_codes
        if cluster is not None and df:
            scores = added * (residuals - added @ effects)[:, None]
            codes = np.tile(cluster[self.kept], self.space.width)
            sums = np.array([np.bincount(codes, column) for column in scores.T])
            groups = np.count_nonzero(np.bincount(codes))
            spare = groups / max(groups - df - 4, 1)
            dependence = max(spare * float(np.sum(sums**2) / (np.sum(scores**2) or 1)), 1.0)
        return Addition(gain, df, float(np.sqrt(size)), share, dependence)


def bartlett(space: Workspace) -> float:
    """Shrinks a likelihood ratio so that its χ² law holds with few rows to spare."""
    return max(space.spare_rows - 2, 1) / len(space)
