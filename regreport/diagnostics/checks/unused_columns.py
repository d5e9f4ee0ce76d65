"""Do the errors follow a column that the formula leaves out?"""

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats
from regreport.diagnostics.checks.judgement import Judgement, Judgements, fact, plainly
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.measures.leaks import leaking_columns
from regreport.diagnostics.measures.sign_change import SignChange, first_sign_change
from regreport.diagnostics.search.causes import price
from regreport.diagnostics.search.trial import Trial
from regreport.diagnostics.thresholds import LEFT_OUT_LOG_ODDS, LEFT_OUT_SHARE, SURE
from regreport.estimators.problem import driver_values

MOST_LEVELS, ROWS_PER_LEVEL = 60, 5
COPY = 0.95  # the rank correlation with the response from which a column is another measure of it


def judge_unused_columns(evidence: Evidence) -> Judgement:
    fit, is_chance = evidence.fit, evidence.fit.family.gives_chances
    if not (spare := [name for name in fit.dataset.spare if name not in evidence.extra]):
        return plainly("skipped", "no_column")
    if evidence.obstacle:
        return plainly("skipped", "obstacle")
    # Causes that only stand in for a left-out factor would hide it.
    best = evidence.search.start if evidence.pattern_source else evidence.diagnosis.best
    columns = ((name, _columns(evidence, name, best)) for name in spare)
    if not (additions := {name: best.addition(z) for name, z in columns if z is not None}):
        return plainly("skipped", "unusable")
    found = [
        name
        for name, added in sorted(additions.items(), key=lambda item: -item[1].size)
        if added.df
        and added.gain > price(added.df, SURE, len(additions)) * added.dependence
        and (added.size >= LEFT_OUT_LOG_ODDS if is_chance else added.size**2 >= LEFT_OUT_SHARE)
    ]
    if found:
        leaking = leaking_columns(fit.dataset, fit.problem.sample.y, fit.means)
        found = [n for n in found if n not in leaking]
        additions = {n: a for n, a in additions.items() if n not in leaking}
    turned = first_sign_change(
        fit, [*found, *(tie.column for tie in evidence.ties[:1] if tie.column in spare)]
    )
    if turned and turned.column not in found:
        return Judgement(
            "note", [fact("turned", turned=turned), fact("depends")], (turned.column,), harms=("effects",)
        )
    if not found:
        return (
            plainly("pass", "unrelated", names=list(additions))
            if additions
            else plainly("skipped", "unusable")
        )
    squared = additions[found[0]].size ** 2
    facts = [
        fact("follow", names=found, share=None if is_chance else squared / (1 + squared)),
        *([fact("turned", turned=turned)] if turned else []),
        fact("depends"),
    ]
    return Judgement("note", facts, tuple(found), harms=("effects",) if turned else ())


def _columns(evidence: Evidence, name: str, best: Trial) -> Floats | None:
    """Dummies, or the value and its square; a gap counts as a level, or as the mean. Ids, and other versions
    of the response, are no predictors."""
    column, y = evidence.fit.dataset.columns[name], best.space.block.y
    values = driver_values(column, best.space.frame)
    known = ~np.isnan(values)
    levels, codes = np.unique(values[known], return_inverse=True)
    if len(levels) < 2 or known.mean() < 0.5 or (len(levels) == known.sum() == np.ptp(levels) + 1):
        return None
    if (unit := evidence.structure.unit) and unit.by == (name,):
        return None
    if column.kind == "text" or any(t.by == (name,) and t.groups and t.is_sure for t in evidence.ties):
        most = min(MOST_LEVELS, best.space.information / ROWS_PER_LEVEL)
        return (values[:, None] == levels).astype(float) if len(levels) <= most else None
    if abs(pd.Series(codes).rank().corr(pd.Series(y[known]).rank())) > COPY:
        return None
    z = np.nan_to_num((values - values[known].mean()) / values[known].std())
    return np.column_stack([z, z * z])


def noted_sign_change(judgements: Judgements) -> SignChange | None:
    facts = judgements["unused_columns"].facts if "unused_columns" in judgements else ()
    return next((seen.details["turned"] for seen in facts if seen.what == "turned"), None)
