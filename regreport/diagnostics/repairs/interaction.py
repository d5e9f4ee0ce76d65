"""The effect of one predictor depends on another."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from regreport.core.arrays import Floats
from regreport.design.bases import BASES
from regreport.design.expressions import Expression, variables_of
from regreport.design.formula import Formula
from regreport.diagnostics.repairs.base import MeanRepair, State
from regreport.diagnostics.repairs.recipe import Recipe
from regreport.diagnostics.repairs.terms import LEADERS, Proposal, priced, row_pulls
from regreport.diagnostics.search.trial import Trial, Trials
from regreport.diagnostics.search.workspace import Workspace
from regreport.inference.fit import Fit

ALPHA, MOST_INTERACTION_LEVELS = 0.005, 25


@dataclass(frozen=True)
class Interaction(MeanRepair):
    first: str
    second: str

    @property
    def slot(self) -> tuple[object, ...]:
        return ("Interaction", self.first, self.second)

    @classmethod
    def priced(cls, trials: Trials, trial: Trial) -> list[Proposal]:
        pairs, tried = _interacting_leaders(trial.space, *row_pulls(trial))
        return [found for pair in pairs if (found := priced(trials, trial, pair, ALPHA, tried))]

    def added(self, trials: Trials, state: State) -> Floats:
        return trials.space.product(self.first, self.second)

    def spell(self, recipe: Recipe, fit: Fit, trial: Trial) -> Recipe:
        formula = recipe.formula
        pair = tuple(_main_effect(formula, trial.space, name) for name in (self.first, self.second))
        mains = [(f,) for f in pair if not any(variables_of(*t) == variables_of(f) for t in formula.terms)]
        phrase = f"an interaction of {self.first} with {self.second}"
        return recipe.rewritten(phrase, formula.with_terms([*formula.terms, *mains, pair]))


def _interacting_leaders(space: Workspace, scores: Floats, weights: Floats) -> tuple[list[Interaction], int]:
    features = [
        f for f in space.features.values() if not f.is_factor or f.distinct <= MOST_INTERACTION_LEVELS
    ]
    if len(features) < 2:
        return [], 0
    z = np.hstack([feature.columns for feature in features])
    squares = z * z
    chi = sum(
        ((z.T * s) @ z / np.sqrt((squares.T * w) @ squares + 1e-300)) ** 2
        for s, w in zip(scores.T, weights.T, strict=True)
    )
    sizes = np.array([feature.columns.shape[1] for feature in features])
    starts = np.cumsum(sizes) - sizes
    df = np.outer(sizes, sizes) * scores.shape[1]
    excess = (np.add.reduceat(np.add.reduceat(chi, starts, axis=0), starts, axis=1) - df) / np.sqrt(df)
    first, second = np.triu_indices(len(features), 1)
    leaders = np.argsort(-excess[first, second], kind="stable")[: LEADERS + 1]
    return [Interaction(features[first[i]].name, features[second[i]].name) for i in leaders], len(first)


def _main_effect(formula: Formula, space: Workspace, name: str) -> Expression:
    """The variable as the formula now has it, where that is one column or a factor."""
    own = [term[0] for term in formula.terms if len(term) == 1 and variables_of(*term) == (name,)]
    return (
        own[0]
        if len(own) == 1 and getattr(own[0], "function", "") not in BASES
        else space.features[name].expression
    )
