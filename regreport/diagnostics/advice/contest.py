"""Whole models compared by their held-out log density, in the response's own units.

The folds are dealt by rank, and each is left out in one Newton step, which is exact for least squares. So
neither the seed nor the order of the file has a say.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats, Mask
from regreport.diagnostics.advice.recipe import Recipe
from regreport.diagnostics.events.hazards import clock_slopes
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.search.trial import Trial
from regreport.diagnostics.thresholds import SLIGHT_EVENT_GAIN, SLIGHT_GAIN
from regreport.estimators.noise.robust import student_log_density
from regreport.families.linear import unflatten
from regreport.inference.fit import Fit

FOLDS, FEW_FOLDS, WIDE = 50, 10, 100  # the fewer are for stretches of time, and for this many columns
DEGREES = 8  # of the t density that scores least squares, so that a few rows do not decide
STEADYING = 1e-3  # leaves alone a coefficient that only the held-out rows inform


@dataclass(frozen=True)
class Candidate:
    trial: Trial
    densities: Floats  # of each row
    steps: int = 0
    rank: float = 0  # among those of as many steps
    recipe: Recipe | None = None


class Contest:
    def __init__(self, evidence: Evidence) -> None:
        start = evidence.search.start
        block, rows = start.space.block, len(start.space)
        count = FEW_FOLDS if start.space.ordered or block.x.shape[1] * start.space.width > WIDE else FOLDS
        units = np.arange(rows) if block.cluster is None else pd.factorize(block.cluster)[0]
        if start.space.ordered:
            units = np.arange(rows) * count // rows
        keys = [np.bincount(units, values) / np.bincount(units) for values in (start.fitted, block.y)]
        self.units, self.folds = units, (np.lexsort(keys).argsort() % count)[units]
        self.span = float(np.ptp(evidence.fit.outcome.original(evidence.fit.problem.sample.y))) or 1.0
        # Gains among a classifier's rows are smaller, as each holds less information.
        self.slight = (
            (SLIGHT_EVENT_GAIN if start.space.family.kind == "events" else SLIGHT_GAIN) * start.mass / rows
        )

    def enter(self, fit: Fit, trial: Trial, steps: int = 0, rank: float = 0) -> Candidate:
        predictor, family, block = self._held_out(trial), trial.space.family, trial.space.block
        if trial.spread is not None:
            densities = _student(trial.y - predictor[:, 0], trial.spread, trial.kept)
            if scale := fit.outcome.scale:
                densities += scale.log_jacobian(scale.inverse(fit.problem.sample.y[trial.space.places]))
        else:
            weight = fit.problem.sample.precision[trial.space.places]
            with np.errstate(all="ignore"):
                densities = family.log_densities(block.y, predictor, weight, fit.scale**2)
                if np.isnan(densities).all():  # the extended quasi-likelihood
                    deviances = weight * family.deviances(block.y, predictor)
                    densities = -(deviances / deviances.mean() + np.log(deviances.mean())) / 2
        if fit.family.has_baseline:
            densities = densities + clock_slopes(fit)[trial.space.places]
        # A row that was set aside may be anywhere, which costs every model the same unless one explains it.
        anywhere = np.log(max(len(trial.state.set_aside), 1) / len(densities) / self.span)
        densities = np.where(trial.kept, densities, np.fmax(densities, anywhere))
        return Candidate(trial, np.nan_to_num(densities, nan=-1e9, neginf=-1e9), steps, rank)

    def lead(self, first: Candidate, second: Candidate) -> tuple[float, float]:
        """The mean gain for each row, and its standard error."""
        gains = first.densities - second.densities
        return float(gains.mean()), float(
            np.linalg.norm(np.bincount(self.units, gains - gains.mean())) / len(gains)
        )

    def simplest(self, candidates: Sequence[Candidate]) -> Candidate:
        """Of those within a standard error of the best, or a slight gain. Each step that is saved allows
        more."""
        best = max(candidates, key=lambda candidate: candidate.densities.mean())

        def is_near(other: Candidate) -> bool:
            gain, error = self.lead(best, other)
            saved = max(best.steps - other.steps, 0)
            return gain <= max(error * np.sqrt(1 + saved), self.slight * (1 + saved))

        return min(filter(is_near, candidates), key=lambda near: (near.steps, near.rank))

    def _held_out(self, trial: Trial) -> Floats:
        weigh, _, residuals = trial.local
        x, predictor = weigh(trial.x), trial.predictor.copy()
        folds, whole = np.resize(self.folds[trial.kept], len(residuals)), x.T @ x
        whole = (1 + STEADYING) * whole + 1e-12 * np.trace(whole) * np.eye(len(whole))
        score = x.T @ residuals
        for fold in np.unique(folds):
            own, rows = folds == fold, self.folds == fold
            left_out = x[own]
            step = np.linalg.solve(whole - left_out.T @ left_out, score - left_out.T @ residuals[own])
            predictor[rows] += trial.x[rows] @ unflatten(step, trial.x.shape[1])
        return predictor


def _student(errors: Floats, spread: Floats, kept: Mask) -> Floats:
    z = errors / spread
    squares = z[kept] ** 2
    variance = float(squares.mean()) or 1.0
    for _ in range(10):
        variance = float(np.mean(squares * (DEGREES + 1) / (DEGREES + squares / variance))) or 1.0
    return np.asarray(
        student_log_density(z / np.sqrt(variance), DEGREES) - np.log(spread * np.sqrt(variance))
    )
