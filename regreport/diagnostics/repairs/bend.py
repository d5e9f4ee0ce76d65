"""A curve in the model's own predictions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from regreport.core.arrays import Floats
from regreport.diagnostics.repairs.base import MeanRepair, SetAside, State
from regreport.diagnostics.repairs.terms import Proposal, priced
from regreport.diagnostics.repairs.transform import Transform
from regreport.diagnostics.search.features import Feature
from regreport.diagnostics.search.trial import Trial, Trials

ALPHA = 0.002


MOST_PREDICTORS = 8  # with more classes, only the two leading directions of their log-odds are bent


@dataclass(frozen=True)
class Bend(MeanRepair):
    """A curve in the model's own predictions. It names the fault, but no formula can express it."""

    size: int = 0  # of a spline; 0 for a cubic

    @classmethod
    def priced(cls, trials: Trials, trial: Trial) -> list[Proposal]:
        wanted = trial.space.bendable and not trial.state.one(cls)
        return [found] if wanted and (found := priced(trials, trial, cls(), ALPHA, 1)) else []

    def depends_on(self, state: State) -> State:
        return State(tuple(r for r in state.repairs if isinstance(r, Transform | SetAside)))

    def added(self, trials: Trials, state: State) -> Floats:
        predictor = trials(self.depends_on(state)).predictor
        fitted = Feature.of(predictor[:, 0])
        if 0 < self.size <= fitted.distinct / 3:
            return fitted.curve("knots", self.size)
        if predictor.shape[1] > MOST_PREDICTORS:
            predictor = np.linalg.svd(predictor - predictor.mean(axis=0), full_matrices=False)[0][:, :2]
        spread = np.maximum(predictor.std(axis=0), 1e-13 * np.abs(predictor).max() + 1e-300)
        z = (predictor - predictor.mean(axis=0)) / spread
        return np.hstack([z * z, z * z * z])
