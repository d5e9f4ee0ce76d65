"""Do the errors follow a column that the formula leaves out?"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats
from regreport.core.document import Chart
from regreport.core.words import listing, percent
from regreport.diagnostics.checks.base import Checker
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.diagnostics.measures.sign_change import first_sign_change
from regreport.diagnostics.naming import sample_note
from regreport.diagnostics.plots.captions import band_sentence
from regreport.diagnostics.plots.residuals import panels_for
from regreport.diagnostics.repairs.base import price
from regreport.estimators.problem import driver_values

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
    # Repairs that only stand in for a left-out factor would hide it.
    best = evidence.search.start if evidence.pattern_source else evidence.diagnosis.best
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
        and (added.size >= LEAST_LOG_ODDS if fit.outcome.classes else added.size**2 >= LEAST_SHARE)
    ]
    if not found:
        summary = f"The errors do not follow {listing(additions, 4, 'or')} to a degree that matters."
        return Check(NAME, "pass", summary)
    summary = f"The errors follow {listing(found, 4)}, which the formula leaves out."
    if not fit.outcome.classes:
        squared = additions[found[0]].size ** 2
        share = percent(squared / (1 + squared))
        summary += f" {found[0]} alone would explain about {share} of the variation that is left."
    if turned := first_sign_change(fit, found):
        summary += f" {turned.sentence}"
    summary += " Whether such a column belongs in the model depends on the question."
    return Check(NAME, "note", summary, tuple(found), harms=("effects",) if turned else ())


def _columns(evidence: Evidence, name: str, frame: pd.DataFrame) -> Floats | None:
    """Dummies, or the value and its square; a gap counts as a level, or as the mean."""
    column = evidence.fit.dataset.columns[name]
    values = driver_values(column, frame)
    known = values[~np.isnan(values)]
    levels = np.unique(known)
    if len(levels) < 2 or len(known) < len(values) / 2:
        return None
    names_groups = any(t.column == name and t.groups and t.is_sure for t in evidence.dependence.found)
    if column.kind == "text" or names_groups:
        most = min(MOST_LEVELS, evidence.search.start.space.information / ROWS_PER_LEVEL)
        return (values[:, None] == levels).astype(float) if len(levels) <= most else None
    z = np.nan_to_num((values - known.mean()) / known.std())
    return np.column_stack([z, z * z])


def _chart(evidence: Evidence, check: Check, checks: Mapping[str, Check]) -> Chart | None:
    if not (residuals := evidence.residuals):
        return None
    drawn = panels_for(residuals, check.terms[:3])
    if not drawn:
        return None
    look_for = (
        "If a column that the formula leaves out had nothing to add, the residuals' mean would be zero "
        "all along it."
    )
    shows = band_sentence(drawn)
    if not all(item.escapes for item in drawn):
        shows += " The check also allows for a column's overlap with the predictors, which can hide it here."
    shows += sample_note(evidence.fit)
    return Chart("unused", "Residuals against columns left out", [d.panel for d in drawn], look_for, shows)


UNUSED_COLUMNS = Checker(
    name=NAME,
    title="Columns left out",
    cause="a column that is left out",
    short="columns left out",
    formal="omitted columns",
    judge=check_unused_columns,
    figures=lambda *found: [_chart(*found)],
)
