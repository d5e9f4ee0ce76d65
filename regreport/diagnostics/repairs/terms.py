"""What the repairs that add terms share: their screening and their price."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from regreport.core.arrays import Floats
from regreport.diagnostics.repairs.base import MeanRepair, price
from regreport.diagnostics.repairs.transform import Transform
from regreport.diagnostics.search.trial import Addition, Trial, Trials

LEADERS = 2  # of the predictors or pairs that a screen ranks, those that are scored exactly
ROWS_PER_ADDED_COLUMN = 4
# Of residual standard deviations: a curve below this is not worth a term in the recommended model.
WORTHWHILE = 0.14


@dataclass(frozen=True)
class Proposal:
    repair: MeanRepair
    addition: Addition
    bulk: float

    @property
    def is_real(self) -> bool:
        return self.addition.gain > self.repair.cost

    @property
    def merit(self) -> float:
        return self.addition.gain - self.repair.cost - self.bulk


def priced(trials: Trials, trial: Trial, repair: MeanRepair, alpha: float, tried: int) -> Proposal | None:
    addition = trial.addition(trials.columns_of(repair, trial.state))
    spare = trial.space.information - (trial.x.shape[1] - trial.space.block.x.shape[1])
    if not 0 < addition.df * ROWS_PER_ADDED_COLUMN <= spare:
        return None
    repair = replace(repair, cost=price(addition.df, alpha, tried) * addition.dependence, columns=addition.df)
    return Proposal(repair, addition, repair.bulk(trial.space.mass))


def row_pulls(trial: Trial) -> tuple[Floats, Floats]:
    """Each row's pull on the linear predictors and its variance, both rows × predictors."""
    block = trial.space.block
    if trial.spread is None:
        local = block.family.linearize(block.y, block.weight * trial.kept, trial.predictor)
        return local.scores(np.ones((len(block), 1))), np.sum(local.mixing**2, axis=0).T
    z = trial.standardized * trial.kept
    if trial.errors and trial.errors.robust:
        z = z * trial.errors.robust.weights(z * trial.errors.scale)
    return (z / trial.spread)[:, None], (trial.kept / trial.spread**2)[:, None]


def worthwhile(trials: Trials, trial: Trial) -> list[MeanRepair]:
    """Curves first, so that an interaction is written with the variables as the curves leave them."""
    state = trial.state
    sizes = {
        r: trials(state.minus(r)).addition(trials.columns_of(r, state)).size for r in state.all(MeanRepair)
    }
    least = min(WORTHWHILE, max(sizes.values(), default=0))
    kept = [
        repair for repair, size in sizes.items() if size >= (WORTHWHILE if state.one(Transform) else least)
    ]
    return sorted(kept, key=lambda repair: len(repair.slot))
