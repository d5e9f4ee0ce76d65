"""A set of repairs fitted to the workspace, and scored."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar, cast

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats, Mask
from regreport.diagnostics.repairs.base import MeanRepair, Sketch, State
from regreport.diagnostics.search.workspace import Workspace, orthonormal
from regreport.estimators.irls import irls_in_memory
from regreport.estimators.noise.joint import ErrorFit, fit_errors

SEARCH_TOLERANCE = 0.2
T = TypeVar("T")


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
        """What a deviance is divided by to give a squared size: in log-odds for classes, else in SDs."""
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
        dependence, cluster = 1.0, self.space.block.cluster
        if cluster is not None and df:
            scores = added * (residuals - added @ effects)[:, None]
            sums = (
                pd.DataFrame(scores).groupby(np.tile(cluster[self.kept], self.space.width)).sum().to_numpy()
            )
            spare = len(sums) / max(len(sums) - df - 4, 1)
            dependence = max(spare * float(np.sum(sums**2) / (np.sum(scores**2) or 1)), 1.0)
        return Addition(gain, df, float(np.sqrt(size)), share, dependence)


def bartlett(space: Workspace) -> float:
    """Shrinks a likelihood ratio so that its χ² law holds with few rows to spare."""
    return max(space.spare_rows - 2, 1) / len(space)


@dataclass(frozen=True)
class Trials:
    """Fits each set of repairs once."""

    space: Workspace
    _done: dict[frozenset[object], Trial] = field(default_factory=dict)
    _memory: dict[object, object] = field(default_factory=dict)

    def __call__(self, state: State) -> Trial:
        key = state.key
        if key not in self._done:
            self._done[key] = self._fit(state)
        found = self._done[key]
        is_same = found.state == state and found.state.cost(1) == state.cost(1)
        return found if is_same else replace(found, state=state)

    def columns_of(self, repair: MeanRepair, state: State) -> Floats:
        return repair.added(self, state)

    def remembered(self, key: object, compute: Callable[[], T]) -> T:
        if key not in self._memory:
            self._memory[key] = compute()
        return cast(T, self._memory[key])

    def _basis(self, state: State) -> Floats:
        """Shared by all states with the same added columns."""
        x, terms = self.space.block.x, state.all(MeanRepair)

        def widened() -> Floats:
            added = np.hstack([self.columns_of(repair, state) for repair in terms])
            return np.vstack([x.T, orthonormal(added, x).T]).T

        key = frozenset((repair, repair.depends_on(state).key) for repair in terms)
        return self.remembered(("basis", key), widened) if terms else x

    def _fit(self, state: State) -> Trial:
        space, x = self.space, self._basis(state)
        sketch = Sketch(space, space.block.y, np.ones(len(space), dtype=bool))
        for repair in state.repairs:
            repair.amend(sketch)
        if space.family.least_squares:
            trial, densities = _gaussian(sketch, state, x)
        else:
            block, start = replace(space.block, x=x), x.T @ space.start
            if state.repairs:
                start = x.T @ (self(State()).predictor - block.predictor(0 * start))
            predictor = block.predictor(
                irls_in_memory(block.take(sketch.kept), start, SEARCH_TOLERANCE / 4).coefficients
            )
            densities = (-block.weight * space.family.deviances(block.y, predictor) / 2)[sketch.kept]
            trial = Trial(space, state, sketch.kept, x, block.y, predictor)
        return replace(trial, log_likelihood=sketch.total(trial, densities) + float(sketch.log_slopes.sum()))


def _gaussian(sketch: Sketch, state: State, x: Floats) -> tuple[Trial, Floats]:
    space, y, kept, driver = sketch.space, sketch.y, sketch.kept, sketch.errors.driver
    weight, rows = space.block.weight, slice(None) if kept.all() else kept
    plan = replace(sketch.errors, driver=None if driver is None else driver[rows])
    basis = x
    if not kept.all() or np.ptp(weight):
        values, vectors = np.linalg.eigh((x[rows].T * weight[rows]) @ x[rows])
        spanned = values > 1e-11 * values[-1]
        basis = ((vectors[:, spanned] / np.sqrt(values[spanned])).T @ x.T).T
    least = space.least_scale * float(np.exp(sketch.log_slopes.mean()) * np.sqrt(np.median(weight)))
    errors = fit_errors(basis[rows], y[rows], weight[rows], plan, least, tolerance=SEARCH_TOLERANCE)
    fitted = basis @ errors.coefficients
    relative = 1.0 if errors.variance is None else errors.variance(fitted if driver is None else driver)
    scales = errors.scale * np.sqrt(relative / weight / (1 - errors.rho**2))
    return Trial(space, state, kept, x, y, fitted[:, None], np.nan, errors, scales), sketch.densities(
        errors, least
    )
