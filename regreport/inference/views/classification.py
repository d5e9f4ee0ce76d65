"""How well probabilities tell classes apart, at every cutoff and class by class."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from regreport.core.arrays import Floats, Mask
from regreport.families.scoring import predicted_only
from regreport.inference.fit import Fit
from regreport.inference.views.description import share_of


@dataclass(frozen=True)
class Cutoffs:
    """Counts of the rows at or above each distinct score, from the highest down."""

    hits: Floats
    false_alarms: Floats

    @property
    def recall(self) -> Floats:
        return np.asarray(self.hits / self.hits[-1])

    @property
    def precision(self) -> Floats:
        return self.hits / (self.hits + self.false_alarms)

    @property
    def average_precision(self) -> float:
        """The precision at each cutoff, weighted by the recall that it adds."""
        return float(np.diff(self.recall, prepend=0) @ self.precision)


def cutoffs(is_event: Mask, score: Floats, cases: Floats | float = 1.0) -> Cutoffs:
    place = np.unique(-score, return_inverse=True)[1]
    return Cutoffs(
        *(np.cumsum(np.bincount(place, cases * kind), dtype=float) for kind in (is_event, ~is_event))
    )


def held_out_chances(fit: Fit) -> tuple[Floats, Floats, Floats]:
    """The classes, out-of-fold probabilities and cases of the sample's rows that were tested."""
    return predicted_only(fit.problem.sample.y, fit.family.mean(fit.held_out), fit.problem.sample.cases)


@dataclass(frozen=True)
class ClassScores:
    """Of one class against the rest, out of fold."""

    share: float
    recall: float  # of its rows, those given a probability above the cutoff
    log_loss: float
    auc: float
    average_precision: float


def class_scores(fit: Fit, k: int) -> ClassScores:
    y, chances, cases = held_out_chances(fit)
    own, p = y == k, chances[:, k]
    scores = fit.family.scoring(1.0 * own, np.column_stack([1 - p, p]), cases)
    return ClassScores(
        share_of(own, cases),
        share_of(p[own] > (fit.options.cutoff or 0.5), cases[own]),
        scores.log_loss,
        scores.auc,
        cutoffs(own, p, cases).average_precision if own.any() else np.nan,
    )
