"""Do the errors follow a column that the formula leaves out?"""

import numpy as np
import pandas as pd

from regreport.arrays import Floats
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.diagnostics.search.repairs import price
from regreport.models.problem import driver_values
from regreport.words import count, listing, percent

NAME = "unused_columns"
ALPHA, LEAST_SHARE, LEAST_LOG_ODDS = 0.01, 0.02, 0.2
MOST_LEVELS, ROWS_PER_LEVEL = 60, 5


def check_unused_columns(evidence: Evidence) -> Check:
    fit = evidence.fit
    spare = [name for name in fit.dataset.spare if name not in evidence.extra]
    if not spare:
        return Check(NAME, "skipped", "No other usable column was read, so there is nothing to compare with.")
    if evidence.obstacle:
        return Check(NAME, "skipped", evidence.obstacle)
    best = evidence.diagnosis.best
    columns = {name: _columns(evidence, name, best.space.frame) for name in spare}
    additions = {name: best.addition(z) for name, z in columns.items() if z is not None}
    if not additions:
        return Check(
            NAME, "skipped", "The other columns have too many levels or too few values to compare with."
        )
    found = [
        name
        for name, added in sorted(additions.items(), key=lambda item: -item[1].size)
        if added.df
        and added.gain > price(added.df, ALPHA, len(additions)) * added.dependence
        and (added.size >= LEAST_LOG_ODDS if fit.outcome.is_classifier else added.size**2 >= LEAST_SHARE)
    ]
    if not found:
        return Check(
            NAME,
            "pass",
            f"The errors follow none of the {count(len(additions), 'other column')} to a degree that matters."
            if len(additions) > 1
            else f"The errors do not follow {next(iter(additions))}, the one other column, to a degree that matters.",
        )
    size = additions[found[0]].size
    share = (
        ""
        if fit.outcome.is_classifier
        else f" {found[0]} alone would explain about {percent(size**2 / (1 + size**2))} of the variation that is left."
    )
    summary = (
        f"The errors follow {listing(found, 4)}, which the formula leaves out.{share} Whether such a column belongs "
        "in the model depends on the question; adding it may change the other effects."
    )
    return Check(NAME, "note", summary, tuple(found))


def _columns(evidence: Evidence, name: str, frame: pd.DataFrame) -> Floats | None:
    """Dummies, or the value and its square; a gap counts as a level, or as the mean."""
    column = evidence.fit.dataset.columns[name]
    values = driver_values(column, frame)
    known = values[~np.isnan(values)]
    levels = np.unique(known)
    if len(levels) < 2 or len(known) < len(values) / 2:
        return None
    if column.kind == "text":
        most = min(MOST_LEVELS, evidence.search.start.space.information / ROWS_PER_LEVEL)
        return (values[:, None] == levels).astype(float) if len(levels) <= most else None
    z = np.nan_to_num((values - known.mean()) / known.std())
    return np.column_stack([z, z * z])
