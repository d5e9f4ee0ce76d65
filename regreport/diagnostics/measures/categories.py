"""A left-out category, whose differences pass for a curve or an interaction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from regreport.core.arrays import Floats, is_constant_within
from regreport.diagnostics.measures.leaks import repeats_response
from regreport.diagnostics.search.causes import Transform, price
from regreport.diagnostics.search.diagnosis import Diagnosis
from regreport.diagnostics.search.trial import Trial
from regreport.diagnostics.structure.ties import Tie
from regreport.diagnostics.thresholds import CERTAIN, FEW_GROUPS
from regreport.estimators.problem import driver_values
from regreport.inference.fit import Fit

ROWS_PER_LEVEL = 5
LEFT_OF_PATTERN = 0.25  # of the variation that it explains, once the kinds have levels of their own


@dataclass(frozen=True)
class Category:
    column: str
    are_groups: bool  # whether they tie the errors, so that no standard error is right without them
    explain_pattern: bool


def find_category(fit: Fit, diagnosis: Diagnosis, ties: Sequence[Tie]) -> Category | None:
    """Too few groups to cluster by or, failing that, a factor that does away with the missed pattern."""
    tie = ties[0] if ties and ties[0].fails else None
    # Their levels would take the place of a predictor that was given to whole groups.
    is_few = tie and tie.kind == "groups" and tie.groups < FEW_GROUPS and not tie.by_design
    if tie and not is_few:
        return None
    grouping = tie.column if tie else None
    candidates = dict(_dummies(fit, diagnosis.best, grouping))
    explaining = [
        name for name, dummies in candidates.items() if _explains(diagnosis, dummies, len(candidates))
    ]
    if grouping in candidates:
        codes = candidates[grouping].argmax(axis=1)
        if not any(is_constant_within(f.values, codes) for f in diagnosis.best.space.features.values()):
            return Category(grouping, True, grouping in explaining)
    return Category(explaining[0], False, True) if explaining else None


def _dummies(fit: Fit, trial: Trial, grouping: str | None) -> Iterator[tuple[str, Floats]]:
    dataset, y = fit.dataset, trial.space.block.y
    for name in dataset.spare:
        column = dataset.columns[name]
        if (column.kind != "text" and name != grouping) or column.missing or name in trial.space.features:
            continue
        values = driver_values(column, trial.space.frame)
        levels, codes, sizes = np.unique(values, return_inverse=True, return_counts=True)
        if (
            1 < len(levels) < FEW_GROUPS
            and (sizes.min() >= ROWS_PER_LEVEL or name == grouping)
            and not repeats_response(codes, y)
        ):
            yield name, 1.0 * (values[:, None] == levels)


def _explains(diagnosis: Diagnosis, dummies: Floats, tried: int) -> bool:
    """The factor adds much to the pattern, as bins of a predictor would not, and leaves little of it."""
    fault, best, trials = diagnosis.mean, diagnosis.best, diagnosis.search.trials
    if not (fault and fault.matters) or best.state.one(Transform):
        return False
    # Unlike kinds of rows also pass for a fan or a heavy tail, so the errors are left as the user has them.
    straight = diagnosis.search.start
    pattern = np.hstack([trials.columns_of(cause, best.state) for cause in fault.causes])
    alone, own, both = (straight.addition(z) for z in (pattern, dummies, np.hstack([pattern, dummies])))
    is_needed = both.gain - alone.gain > price(own.df, CERTAIN, tried) * own.dependence
    return is_needed and both.share - own.share < LEFT_OF_PATTERN * alone.share
