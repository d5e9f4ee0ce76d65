"""A model of how the errors' spread changes, or standard errors that allow for it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from regreport.core.options import variance_option
from regreport.design.matrix import MANY_LEVELS
from regreport.diagnostics.measures.consequences import moments
from regreport.diagnostics.repairs.base import PROMISE, Repair, Sketch, price, spelled
from regreport.diagnostics.repairs.recipe import Plan, Recipe, robust_errors
from regreport.diagnostics.search.features import Feature
from regreport.diagnostics.search.trial import Trial, Trials
from regreport.inference.fit import Fit

if TYPE_CHECKING:
    from regreport.diagnostics.evidence import Evidence

ALPHA = 0.008
SHAPE_SEARCH_COST = 0.5  # for choosing among shapes of variance
SKEWED, ROWS_PER_GROUP = 1.0, 4


@dataclass(frozen=True)
class Spread(Repair):
    check = "constant_variance"
    driver: str | None  # None for the fitted value

    @classmethod
    def proposals(cls, trials: Trials, trial: Trial) -> Sequence[Repair]:
        return _spreads(trials, trial) if trial.errors else ()

    @classmethod
    def plans(cls, evidence: Evidence, failed: Sequence[str]) -> Iterator[Plan]:
        if "constant_variance" not in failed or not evidence.diagnosis.spread:
            return
        best, aims = evidence.search.best, ("constant_variance",)
        # A spread that was found by way of a transform follows the predicted value.
        found = best.state.one(cls) if best.y is best.space.block.y else None
        yield Plan(
            "variance",
            aims,
            spelled(evidence, best, [found or cls(None)]),
            advisable=may_reweight(evidence.fit),
        )
        if evidence.fit.covariance.kind == "classical" and evidence.fit.estimator.has_sandwich:
            yield robust_errors(evidence.fit, cls.check)

    def amend(self, sketch: Sketch) -> None:
        driver = sketch.space.drivers[self.driver] if self.driver else None
        sketch.errors = replace(
            sketch.errors,
            driver=None if driver is None else driver.values,
            by_fitted=driver is None,
            grouped=bool(driver and driver.is_grouping),
        )

    def spell(self, recipe: Recipe, fit: Fit, trial: Trial) -> Recipe:
        phrase = f"weights for a spread that follows {self.driver or 'the predicted value'}"
        return recipe.setting(phrase, variance=variance_option(self.driver))


def _spreads(trials: Trials, trial: Trial) -> list[Spread]:
    """The two most promising things for the spread to follow."""
    trial = trials(trial.state.minus(*trial.state.all(Spread)))
    space, kept = trial.space, slice(None) if trial.kept.all() else trial.kept
    assert trial.errors is not None
    sizes = np.abs(trial.errors.residuals)
    sizes = np.minimum(sizes, 4 * sizes.mean())
    sizes = (sizes - sizes.mean()) / (sizes.std() or 1)
    drivers: dict[str | None, Feature] = {
        name: feature
        for name, feature in space.drivers.items()
        if not feature.is_grouping or feature.distinct * ROWS_PER_GROUP <= space.spare_rows
    }
    straight = len(space.features) == 1 and space.block.x.shape[1] <= 2
    if np.ptp(trial.fitted) > 1e-13 * np.abs(trial.fitted).max() and not straight:
        drivers[None] = Feature.of(trial.fitted)
    # The likelihood of a variance model takes errors for normal, and gains by chance from skewed ones.
    promise = 1.0 if abs(moments(trial.errors.residuals)[0]) > SKEWED else PROMISE
    ranked = []
    for name, feature in drivers.items():
        if feature.is_grouping:
            counts, sums = np.bincount(feature.bins[kept]), np.bincount(feature.bins[kept], sizes)
            gain = np.sum(sums**2 / np.maximum(counts, 1)) / 2
            cost = price(feature.distinct - 1, ALPHA, len(drivers))
        else:
            shapes = feature.spread_shapes[:, kept]
            variances = shapes.var(axis=1)
            gain = np.max((shapes @ sizes) ** 2 / len(sizes) / np.where(variances > 0, variances, 1)) / 2
            cost = price(1, ALPHA, len(drivers)) + SHAPE_SEARCH_COST
        if gain > promise * cost + (feature.distinct / 4 if feature.is_grouping else 0):
            ranked.append((gain - cost, Spread(name, cost=cost)))
    return [repair for _, repair in sorted(ranked, key=lambda pair: -pair[0])[:2]]


def may_reweight(fit: Fit) -> bool:
    """Weights that a search chose can manufacture significance, above all with clusters or fixed effects."""
    has_fixed_effects = any(
        len(term.columns) >= MANY_LEVELS - 1 and fit.design.evaluator.is_factor(term.factors[0])
        for term in fit.design.terms
    )
    return not (fit.options.cluster or has_fixed_effects)
