"""AR(1) errors, or standard errors that allow for errors that run on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from regreport.diagnostics.repairs.base import PROMISE, Repair, Sketch, price, spelled
from regreport.diagnostics.repairs.recipe import Plan, Recipe
from regreport.diagnostics.search.trial import Trial, Trials
from regreport.estimators.noise.joint import autocorrelation
from regreport.inference.fit import Fit

if TYPE_CHECKING:
    from regreport.diagnostics.evidence import Evidence

ALPHA = 0.008


@dataclass(frozen=True)
class Serial(Repair):
    check = "independence"

    @classmethod
    def proposals(cls, trials: Trials, trial: Trial) -> Sequence[Repair]:
        if not (trial.errors and trial.space.ordered):
            return ()
        errors, cost = trial.errors.residuals, price(1, ALPHA)
        return [cls(cost=cost)] if len(errors) * autocorrelation(errors) ** 2 / 2 > PROMISE * cost else []

    @classmethod
    def plans(cls, evidence: Evidence, failed: Sequence[str]) -> Iterator[Plan]:
        fit, aims = evidence.fit, ("independence",)
        if "independence" not in failed or not fit.options.time or evidence.obstacle:
            return
        start, search = Recipe(fit.design.formula), evidence.search
        if search.start.space.ordered:
            yield Plan("serial", aims, spelled(evidence, search.best, [cls()]))
            if fit.covariance.kind != "HAC":
                remark = "The estimates stay as they are; only the standard errors are widened or narrowed."
                yield Plan("errors", aims, start.setting("HAC standard errors", cov="HAC"), remark)
        elif not fit.options.cluster:
            phrase = f"standard errors clustered by {fit.options.time}"
            yield Plan("errors", aims, start.setting(phrase, cluster=fit.options.time, cov=None))

    def amend(self, sketch: Sketch) -> None:
        sketch.errors = replace(sketch.errors, serial=True)

    def spell(self, recipe: Recipe, fit: Fit, trial: Trial) -> Recipe:
        return recipe.setting("AR(1) errors", ar1=True, **({"cov": None} if fit.options.cov == "HAC" else {}))
