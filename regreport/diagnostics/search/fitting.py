"""Fitting a set of causes: their columns, their model of the errors, and the likelihood of every row."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TypeVar, cast

import numpy as np
from scipy.special import xlogy

from regreport.core.arrays import Floats, Mask
from regreport.diagnostics.search.causes import (
    Bend,
    Curve,
    Interaction,
    MissedTerm,
    Outliers,
    Serial,
    Skew,
    Spread,
    State,
    Tails,
    Transform,
    transformed,
)
from regreport.diagnostics.search.features import Feature
from regreport.diagnostics.search.trial import SEARCH_TOLERANCE, Trial
from regreport.diagnostics.search.workspace import Workspace, orthonormal
from regreport.estimators.irls import irls_in_memory
from regreport.estimators.noise.joint import ErrorPlan, fit_errors
from regreport.estimators.noise.robust import student_log_density

MOST_PREDICTORS = 8  # with more classes, only the two leading directions of their log-odds are bent

SKEW_GAPS = np.array([0.05, 0.15, 0.4, 1.0, 2.5, 8.0])

T = TypeVar("T")


@dataclass(frozen=True)
class Trials:
    """Fits each set of causes once."""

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

    def columns_of(self, term: MissedTerm, state: State) -> Floats:
        match term:
            case Curve(variable, shape, size, at):
                return self.space.features[variable].curve(shape, size, at)
            case Interaction(first, second):
                return self.space.product(first, second)
            case Bend(size):
                return _bend(self(_under_bend(state)).predictor, size)
        return np.ones((len(self.space), 1))

    def remembered(self, key: object, compute: Callable[[], T]) -> T:
        if key not in self._memory:
            self._memory[key] = compute()
        return cast(T, self._memory[key])

    def _basis(self, state: State) -> Floats:
        """Shared by all states with the same added columns."""
        x, terms = self.space.block.x, state.all(MissedTerm)

        def widened() -> Floats:
            added = np.hstack([self.columns_of(term, state) for term in terms])
            return np.vstack([x.T, orthonormal(added, x).T]).T

        key = frozenset(terms), state.one(Bend) and _under_bend(state).key
        return self.remembered(("basis", key), widened) if terms else x

    def _fit(self, state: State) -> Trial:
        space, x, kept = self.space, self._basis(state), np.ones(len(self.space), dtype=bool)
        kept[state.set_aside] = False
        if space.family.least_squares:
            return _gaussian(space, state, kept, x)
        block, start = replace(space.block, x=x), x.T @ space.start
        if state.causes:
            start = x.T @ (self(State()).predictor - block.predictor(0 * start))
        predictor = block.predictor(
            irls_in_memory(block.take(kept), start, SEARCH_TOLERANCE / 4).coefficients
        )
        densities = (-block.weight * space.family.deviances(block.y, predictor) / 2)[kept]
        trial = Trial(space, state, kept, x, block.y, predictor)
        total = (
            _with_stray_classes(trial, densities)
            if state.set_aside and space.family.classes
            else densities.sum()
        )
        return replace(trial, log_likelihood=float(total))


def _under_bend(state: State) -> State:
    return State(tuple(cause for cause in state.causes if isinstance(cause, Transform | Outliers)))


def _bend(predictor: Floats, size: int) -> Floats:
    fitted = Feature.of(predictor[:, 0])
    if 0 < size <= fitted.distinct / 3:
        return fitted.curve("knots", size)
    if predictor.shape[1] > MOST_PREDICTORS:
        predictor = np.linalg.svd(predictor - predictor.mean(axis=0), full_matrices=False)[0][:, :2]
    spread = np.maximum(predictor.std(axis=0), 1e-13 * np.abs(predictor).max() + 1e-300)
    z = (predictor - predictor.mean(axis=0)) / spread
    return np.hstack([z * z, z * z * z])


def _gaussian(space: Workspace, state: State, kept: Mask, x: Floats) -> Trial:
    y, log_slopes = transformed(space.block.y, state.one(Transform))
    weight, rows, spread = space.block.weight, slice(None) if kept.all() else kept, state.one(Spread)
    driver = space.drivers[spread.driver] if spread and spread.driver else None
    plan = ErrorPlan(
        driver=None if driver is None else driver.values[rows],
        by_fitted=bool(spread) and driver is None,
        grouped=bool(driver and driver.is_grouping),
        serial=bool(state.one(Serial)),
        robust="t" if state.one(Tails) else None,
        steps=None if space.steps is None else space.steps[rows],
    )
    basis = x
    if not kept.all() or np.ptp(weight):
        values, vectors = np.linalg.eigh((x[rows].T * weight[rows]) @ x[rows])
        spanned = values > 1e-11 * values[-1]
        basis = ((vectors[:, spanned] / np.sqrt(values[spanned])).T @ x.T).T
    least = space.least_scale * float(np.exp(log_slopes.mean()) * np.sqrt(np.median(weight)))
    errors = fit_errors(basis[rows], y[rows], weight[rows], plan, least, tolerance=SEARCH_TOLERANCE)
    fitted, densities = basis @ errors.coefficients, errors.log_densities
    relative = 1.0 if errors.variance is None else errors.variance(driver.values if driver else fitted)
    scales = errors.scale * np.sqrt(relative / weight / (1 - errors.rho**2))
    if state.one(Skew):
        z = errors.residuals / errors.scale
        densities = densities + _skewed_log_density(z, least / errors.scale) - normal_log_density(z, 0, 1)
    trial = Trial(space, state, kept, x, y, fitted[:, None], np.nan, errors, scales)
    total = densities.sum() if kept.all() else _with_outliers(trial, densities)
    return replace(trial, log_likelihood=float(total + log_slopes.sum()))


def normal_log_density(z: Floats, mean: float, sd: float) -> Floats:
    return np.asarray(-(((z - mean) / sd) ** 2 + np.log(2 * np.pi)) / 2 - np.log(sd))


def _skewed_log_density(z: Floats, least: float) -> Floats:
    """Of the best shifted lognormal, leaning whichever way the residuals do."""
    z = z if np.mean((z - z.mean()) ** 3) > 0 else -z
    # Its edge lies half a step of rounding or more below the lowest, so that ties cannot make a spike.
    logs = np.log(z - z.min() + np.maximum(SKEW_GAPS, np.sqrt(3) * least)[:, None])
    spreads = np.maximum(logs.std(axis=1), 1e-6)
    best = int(np.argmin(np.log(spreads) + logs.mean(axis=1)))
    return np.asarray(normal_log_density(logs[best], logs[best].mean(), spreads[best]) - logs[best])


def _with_stray_classes(trial: Trial, densities: Floats) -> float:
    """Isolated rows have class shares of their own. Any other that is set aside pays for being singled
    out, and its class was drawn blindly."""
    space, state = trial.space, trial.state
    isolated = [place for cause in state.all(Outliers) if cause.isolated for place in cause.places]
    counts, others = np.bincount(space.block.y[isolated].astype(int)), len(state.set_aside) - len(isolated)
    blind = others * (np.log((others or 1) / len(space) / len(space.family.classes)) - 1)
    return float(densities.sum() + xlogy(counts, counts / max(len(isolated), 1)).sum() + blind)


def _with_outliers(trial: Trial, densities: Floats) -> float:
    """Isolated rows get a normal law of their own. Scattered ones are a second component of a mixture,
    so each pays for being singled out."""
    state, kept, z, scales, errors = trial.state, trial.kept, trial.standardized, trial.spread, trial.errors
    assert errors is not None and scales is not None
    every = np.empty(len(kept))
    every[kept] = densities
    degrees = errors.robust.degrees if errors.robust else None
    every[~kept] = (
        student_log_density(z[~kept], degrees) if degrees else normal_log_density(z[~kept], 0, 1)
    ) - np.log(scales[~kept])
    mixed = np.ones(len(kept), dtype=bool)
    for cause in sorted(state.all(Outliers), key=lambda cause: not cause.isolated):
        own = [place for place in cause.places if mixed[place]]
        if cause.isolated:
            every[own] = normal_log_density(z[own], z[own].mean(), max(z[own].std(), 1)) - np.log(scales[own])
            mixed[own] = False
        elif own:
            sizes = np.abs(z[own])
            share = len(own) / mixed.sum()
            up = (np.sum(z[own] > 0) + 0.5) / (len(own) + 1)
            sd = max(sizes.std(), sizes.mean() / np.sqrt(len(own) + 15), 1)
            apart = normal_log_density(np.abs(z), sizes.mean(), sd) + np.log(np.where(z > 0, up, 1 - up))
            wide = normal_log_density(z, 0, max(float(np.sqrt(np.mean(sizes**2))), 1))
            options = [
                np.logaddexp(every + np.log1p(-share), g - np.log(scales) + np.log(share))
                for g in (apart, wide)
            ]
            every[mixed] = max(options, key=lambda option: option[mixed].sum())[mixed]
    return float(every.sum())
