"""A set of repairs fitted to the workspace, and scored."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import xlogy

from regreport.core.arrays import Floats, Mask
from regreport.design.scales import Step
from regreport.diagnostics.search.features import Feature
from regreport.diagnostics.search.repairs import (
    Bend,
    Constant,
    Curve,
    Interaction,
    MeanRepair,
    Outliers,
    Serial,
    Skew,
    Spread,
    State,
    Tails,
    Transform,
)
from regreport.diagnostics.search.workspace import Workspace, orthonormal
from regreport.estimators.irls import irls_in_memory
from regreport.estimators.noise.joint import ErrorFit, ErrorPlan, fit_errors
from regreport.estimators.noise.robust import student_log_density

SEARCH_TOLERANCE = 0.2
SKEW_GAPS = np.array([0.05, 0.15, 0.4, 1.0, 2.5, 8.0])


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
    log_likelihood: float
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

    def addition(self, columns: Floats) -> Addition:
        weigh, basis, residuals = self.local
        added = orthonormal(weigh(columns), basis)
        rows, df = len(residuals), added.shape[1]
        effects = added.T @ residuals
        explained, total = float(effects @ effects), float(residuals @ residuals)
        share = min(explained / total, 1 - 1e-12) if total else 0.0
        if self.errors is None:
            mass = float(np.sum(weigh(np.ones((len(self.kept), 1))) ** 2))
            gain, size = explained / 2, max(explained - df, 0) / mass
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


def bend_columns(predictor: Floats) -> Floats:
    z = (predictor - predictor.mean(axis=0)) / np.maximum(
        predictor.std(axis=0), 1e-13 * np.abs(predictor).max() + 1e-300
    )
    return np.hstack([z * z, z * z * z])


@dataclass(frozen=True)
class Trials:
    """Fits each set of repairs once."""

    space: Workspace
    _done: dict[frozenset[object], Trial] = field(default_factory=dict)
    _bases: dict[frozenset[object], Floats] = field(default_factory=dict)

    def __call__(self, state: State) -> Trial:
        key = state.key
        if key not in self._done:
            self._done[key] = self._fit(state)
        found = self._done[key]
        is_same = found.state == state and found.state.cost(1) == state.cost(1)
        return found if is_same else replace(found, state=state)

    def columns_of(self, repair: MeanRepair, state: State) -> Floats:
        if isinstance(repair, Curve | Interaction):
            return self.space.columns_of(repair)
        if isinstance(repair, Constant):
            return np.ones((len(self.space), 1))
        plain = State(tuple(r for r in state.repairs if isinstance(r, Transform | Outliers)))
        fitted = Feature.of(self(plain).fitted)
        if isinstance(repair, Bend) and 0 < repair.size <= fitted.distinct / 3:
            return fitted.curve("knots", repair.size)
        return bend_columns(self(plain).predictor)

    def _basis(self, state: State) -> Floats:
        """Shared by all states with the same curves; a bend's columns depend on more than that."""
        x, curves = self.space.block.x, state.all(MeanRepair)
        key = frozenset[object](state.repairs if state.one(Bend) else curves)
        if curves and key not in self._bases:
            added = np.hstack([self.columns_of(repair, state) for repair in curves])
            self._bases[key] = np.vstack([x.T, orthonormal(added, x).T]).T
        return self._bases.get(key, x)

    def _fit(self, state: State) -> Trial:
        space, x = self.space, self._basis(state)
        kept = np.ones(len(space), dtype=bool)
        kept[state.set_aside] = False
        if space.family.least_squares:
            return _gaussian(space, state, x, kept)
        start = np.zeros((x.shape[1], space.width))
        if state.repairs:
            start = x.T @ self(State()).predictor
        fit = irls_in_memory(replace(space.block, x=x).take(kept), start, SEARCH_TOLERANCE / 4)
        predictor = x @ fit.coefficients
        densities = -space.block.weight * space.family.deviances(space.block.y, predictor) / 2
        total = densities[kept].sum() + _stray_classes(space, state)
        return Trial(space, state, kept, x, space.block.y, predictor, float(total))


def _stray_classes(space: Workspace, state: State) -> float:
    """Isolated rows have class shares of their own. Any other that is set aside pays for being singled
    out, and its class was drawn blindly."""
    isolated = [place for repair in state.all(Outliers) if repair.isolated for place in repair.places]
    counts, others = np.bincount(space.block.y[isolated].astype(int)), len(state.set_aside) - len(isolated)
    blind = others * (np.log((others or 1) / len(space) / (space.width + 1)) - 1)
    return float(xlogy(counts, counts / max(len(isolated), 1)).sum() + blind)


def transformed(y: Floats, transform: Transform | None) -> tuple[Floats, Floats]:
    """The response, rising with y, and the log of its slope."""
    if transform is None:
        return y, np.zeros(1)
    step = Step(transform.power, -1.0 if transform.power < 0 else 1.0)
    return step.forward(y + transform.shift), step.log_derivative(y + transform.shift)


def untransformed(z: Floats, transform: Transform) -> Floats:
    return Step(transform.power, -1.0 if transform.power < 0 else 1.0).inverse(z) - transform.shift


def _gaussian(space: Workspace, state: State, x: Floats, kept: Mask) -> Trial:
    y, log_slopes = transformed(space.block.y, state.one(Transform))
    weight, spread, rows = space.block.weight, state.one(Spread), slice(None) if kept.all() else kept
    driver = space.drivers[spread.driver] if spread and spread.driver else None
    plan = ErrorPlan(
        driver=None if driver is None else driver.values[rows],
        by_fitted=spread is not None and driver is None,
        grouped=driver is not None and driver.is_grouping,
        serial=state.one(Serial) is not None,
        robust="t" if state.one(Tails) else None,
    )
    basis = x
    if not kept.all() or np.ptp(weight):
        values, vectors = np.linalg.eigh((x[rows].T * weight[rows]) @ x[rows])
        spanned = values > 1e-11 * values[-1]
        basis = ((vectors[:, spanned] / np.sqrt(values[spanned])).T @ x.T).T
    least = space.least_scale * float(np.exp(log_slopes.mean()) * np.sqrt(np.median(weight)))
    errors = fit_errors(basis[rows], y[rows], weight[rows], plan, least, tolerance=SEARCH_TOLERANCE)
    fitted = basis @ errors.coefficients
    relative = (
        1.0 if errors.variance is None else errors.variance(fitted if driver is None else driver.values)
    )
    scales = errors.scale * np.sqrt(relative / weight / (1 - errors.rho**2))
    densities = errors.log_densities
    if state.one(Skew):
        z = errors.residuals / errors.scale
        densities = densities + _skewed_log_density(z, least / errors.scale) + (z * z + np.log(2 * np.pi)) / 2
    total = (
        densities.sum()
        if kept.all()
        else _with_outliers(state, kept, densities, (y - fitted) / scales, scales, errors)
    )
    jacobian = log_slopes.sum()
    return Trial(space, state, kept, x, y, fitted[:, None], float(total + jacobian), errors, scales)


def _normal(z: Floats, mean: float, sd: float) -> Floats:
    return np.asarray(-(((z - mean) / sd) ** 2 + np.log(2 * np.pi)) / 2 - np.log(sd))


def _skewed_log_density(z: Floats, least: float) -> Floats:
    """Of the best shifted lognormal, leaning whichever way the residuals do."""
    z = z if np.mean((z - z.mean()) ** 3) > 0 else -z
    # Its edge lies half a step of rounding or more below the lowest, so that ties cannot make a spike.
    logs = np.log(z - z.min() + np.maximum(SKEW_GAPS, np.sqrt(3) * least)[:, None])
    spreads = np.maximum(logs.std(axis=1), 1e-6)
    best = int(np.argmin(np.log(spreads) + logs.mean(axis=1)))
    return np.asarray(_normal(logs[best], logs[best].mean(), spreads[best]) - logs[best])


def _with_outliers(
    state: State, kept: Mask, densities: Floats, z: Floats, scales: Floats, errors: ErrorFit
) -> float:
    """Isolated rows get a normal law of their own. Scattered ones are a second component of a mixture,
    so each pays for being singled out."""
    every = np.empty(len(kept))
    every[kept] = densities
    degrees = errors.robust.degrees if errors.robust else None
    every[~kept] = (student_log_density(z[~kept], degrees) if degrees else _normal(z[~kept], 0, 1)) - np.log(
        scales[~kept]
    )
    mixed = np.ones(len(kept), dtype=bool)
    for repair in sorted(state.all(Outliers), key=lambda repair: not repair.isolated):
        own = [place for place in repair.places if mixed[place]]
        if repair.isolated:
            every[own] = _normal(z[own], z[own].mean(), max(z[own].std(), 1)) - np.log(scales[own])
            mixed[own] = False
        elif own:
            sizes, share, up = (
                np.abs(z[own]),
                len(own) / mixed.sum(),
                (np.sum(z[own] > 0) + 0.5) / (len(own) + 1),
            )
            sd = max(sizes.std(), sizes.mean() / np.sqrt(len(own) + 15), 1)
            apart = _normal(np.abs(z), sizes.mean(), sd) + np.log(np.where(z > 0, up, 1 - up))
            wide = _normal(z, 0, max(float(np.sqrt(np.mean(sizes**2))), 1))
            options = [
                np.logaddexp(every + np.log1p(-share), g - np.log(scales) + np.log(share))
                for g in (apart, wide)
            ]
            every[mixed] = max(options, key=lambda option: option[mixed].sum())[mixed]
    return float(every.sum())
