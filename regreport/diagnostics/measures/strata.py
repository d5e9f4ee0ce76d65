"""Kinds of rows that the formula leaves out, and whose differences pass for a curve or an interaction."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from regreport.core.arrays import Floats, is_constant_within
from regreport.diagnostics.diagnosis import Diagnosis
from regreport.diagnostics.measures.correlation import MANY_GROUPS
from regreport.diagnostics.measures.dependence import PLAIN_CORRELATION, Dependence
from regreport.diagnostics.repairs.base import price
from regreport.diagnostics.repairs.transform import Transform
from regreport.diagnostics.search.trial import Trial
from regreport.estimators.problem import driver_values
from regreport.inference.fit import Fit

ALPHA, ROWS_PER_LEVEL = 0.001, 5
LEFT_OF_PATTERN = 0.25  # of the variation that it explains, once the kinds have levels of their own


@dataclass(frozen=True)
class Strata:
    column: str
    are_groups: bool  # whether they tie the errors, so that no standard error is right without them
    explain_pattern: bool


def find_strata(fit: Fit, diagnosis: Diagnosis, dependence: Dependence) -> Strata | None:
    """Too few groups to cluster by or, failing that, a factor that does away with the missed pattern."""
    space, ties = diagnosis.best.space, dependence.found
    if ties and ties[0].fails:
        return None
    # A weaker tie is that of a category, such as an occupation, which the question may rightly leave out.
    is_plain = ties and ties[0].is_sure and ties[0].matters and ties[0].correlation >= PLAIN_CORRELATION
    grouping = ties[0].column if is_plain and ties[0].groups else None
    candidates = dict(_dummies(fit, diagnosis.best, grouping))
    explaining = [
        name for name, dummies in candidates.items() if _explains(diagnosis, dummies, len(candidates))
    ]
    if grouping in candidates:
        codes = candidates[grouping].argmax(axis=1)
        # Their levels would take the place of a predictor that is the same throughout each.
        if not any(is_constant_within(feature.values, codes) for feature in space.features.values()):
            return Strata(grouping, True, grouping in explaining)
    return Strata(explaining[0], False, True) if explaining else None


def _dummies(fit: Fit, trial: Trial, grouping: str | None) -> Iterator[tuple[str, Floats]]:
    dataset, y = fit.dataset, trial.space.block.y
    for name in dataset.spare:
        column = dataset.columns[name]
        if (column.kind != "text" and name != grouping) or column.missing or name in trial.space.features:
            continue
        values = driver_values(column, trial.space.frame)
        levels, sizes = np.unique(values, return_counts=True)
        if 1 < len(levels) < MANY_GROUPS and sizes.min() >= ROWS_PER_LEVEL:
            ends = np.array(sorted((y[values == level].min(), y[values == level].max()) for level in levels))
            if (ends[1:, 0] < ends[:-1, 1]).any():  # or else it only bins the response
                yield name, 1.0 * (values[:, None] == levels)


def _explains(diagnosis: Diagnosis, dummies: Floats, tried: int) -> bool:
    """The factor adds much to the pattern, as bins of a predictor would not, and leaves little of it."""
    fault, best, trials = diagnosis.mean, diagnosis.best, diagnosis.search.trials
    if not (fault and fault.matters) or best.state.one(Transform):
        return False
    # Unlike kinds of rows also pass for a fan or a heavy tail, so the errors are left as the user has them.
    straight = diagnosis.search.start
    pattern = np.hstack([trials.columns_of(repair, best.state) for repair in fault.repairs])
    alone, own, both = (straight.addition(z) for z in (pattern, dummies, np.hstack([pattern, dummies])))
    is_needed = both.gain - alone.gain > price(own.df, ALPHA, tried) * own.dependence
    return is_needed and both.share - own.share < LEFT_OF_PATTERN * alone.share
