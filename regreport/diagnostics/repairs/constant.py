"""An intercept, for a model that has none."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from regreport.core.arrays import Floats
from regreport.diagnostics.repairs.base import MeanRepair, State
from regreport.diagnostics.repairs.recipe import Recipe
from regreport.diagnostics.repairs.terms import Proposal, priced
from regreport.diagnostics.search.trial import Trial, Trials
from regreport.inference.fit import Fit

ALPHA = 0.01


@dataclass(frozen=True)
class Intercept(MeanRepair):
    @classmethod
    def priced(cls, trials: Trials, trial: Trial) -> list[Proposal]:
        wanted = not trial.space.has_constant and not trial.state.one(cls)
        return [found] if wanted and (found := priced(trials, trial, cls(), ALPHA, 1)) else []

    def added(self, trials: Trials, state: State) -> Floats:
        return np.ones((len(trials.space), 1))

    def spell(self, recipe: Recipe, fit: Fit, trial: Trial) -> Recipe:
        return recipe.rewritten("an intercept", replace(recipe.formula, intercept=True, written=None))
