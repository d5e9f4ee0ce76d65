"""Errors with heavy tails, or with one long tail."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from regreport.core.arrays import Floats
from regreport.diagnostics.measures.consequences import moments
from regreport.diagnostics.repairs.base import PROMISE, Repair, Shape, Sketch, price, spelled
from regreport.diagnostics.repairs.recipe import Plan, Recipe
from regreport.diagnostics.search.trial import Trial, Trials
from regreport.estimators.noise.joint import ErrorFit
from regreport.inference.fit import Fit

if TYPE_CHECKING:
    from regreport.diagnostics.evidence import Evidence

TAILS_ALPHA, SKEW_ALPHA = 0.04, 0.003
SKEW_GAPS = np.array([0.05, 0.15, 0.4, 1.0, 2.5, 8.0])


@dataclass(frozen=True)
class Tails(Shape):
    """Student-t errors."""

    @classmethod
    def proposals(cls, trials: Trials, trial: Trial) -> Sequence[Repair]:
        # Student's t would settle on a pile, and take every other row for a tail.
        if not trial.errors or trial.space.pile is not None:
            return ()
        z = trial.errors.residuals
        kurtosis = moments(z)[1]
        return [cls(cost=price(1, TAILS_ALPHA))] if kurtosis > 0 and len(z) * kurtosis**2 / 48 > 0.5 else []

    @classmethod
    def plans(cls, evidence: Evidence, failed: Sequence[str]) -> Iterator[Plan]:
        if "normality" in failed and evidence.search.best.state.one(cls):
            yield Plan("robust", ("normality",), spelled(evidence, evidence.search.best, [cls()]))

    def amend(self, sketch: Sketch) -> None:
        sketch.errors = replace(sketch.errors, robust="t")

    def spell(self, recipe: Recipe, fit: Fit, trial: Trial) -> Recipe:
        return recipe.setting("Student-t errors", robust="t", **with_sandwich(fit))


@dataclass(frozen=True)
class Skew(Shape):
    """Shifted lognormal errors. Like `Bend` it names a fault and has no refit."""

    @classmethod
    def proposals(cls, trials: Trials, trial: Trial) -> Sequence[Repair]:
        # Its edge would settle on a pile, and then any curve that spreads the pile out would seem a loss.
        if not trial.errors or trial.space.pile is not None:
            return ()
        z, cost = trial.errors.residuals, price(1, SKEW_ALPHA)
        return [cls(cost=cost)] if len(z) * moments(z)[0] ** 2 / 12 > PROMISE * cost else []

    def amend(self, sketch: Sketch) -> None:
        def densities(errors: ErrorFit, least: float) -> Floats:
            z = errors.residuals / errors.scale
            return (
                errors.log_densities
                + _skewed_log_density(z, least / errors.scale)
                - normal_log_density(z, 0, 1)
            )

        sketch.densities = densities


def with_sandwich(fit: Fit) -> dict[str, None]:
    return {"cov": None} if fit.options.cov == "classical" else {}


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
