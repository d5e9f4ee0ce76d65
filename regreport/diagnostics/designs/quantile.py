"""Does a fitted quantile have the right shape, hold on new rows, and rest on enough rows beyond it?"""

import numpy as np

from regreport.diagnostics.checks.judgement import Judgement, fact, merged, plainly
from regreport.diagnostics.checks.sample_size import judge_sample_size
from regreport.diagnostics.designs.shares import held_out_share
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import EVERY_ASPECT
from regreport.diagnostics.thresholds import (
    CURVE_SIZE,
    FEW_IN_TAIL,
    LEAST_IN_TAIL,
    MANY_TIES,
    SHARE_MISS,
    SURE,
    TAIL_PER_TERM,
)
from regreport.estimators.designs.quantile import QuantileRecord


def judge_quantile_shape(evidence: Evidence) -> Judgement:
    if not evidence.fit.design.formula.predictors:
        return plainly("skipped", "no_predictors")
    found = next(iter(evidence.signs.departures()), None)
    if found is None or found.p_value >= SURE:
        return plainly("pass", "straight")
    seen, terms = fact("missed", found=found), (":".join(found.names),)
    if found.size < CURVE_SIZE:
        return Judgement("note", [seen, fact("slight")], terms)
    return Judgement("fail", [seen], terms, harms=("effects", "predictions"))


def judge_share_below(evidence: Evidence) -> Judgement:
    (below, chance), share = held_out_share(evidence.fit), float(evidence.fit.options.quantile or 0)
    if np.isnan(below):
        return plainly("skipped", "untested")
    if chance < SURE and abs(below - share) >= SHARE_MISS * min(share, 1 - share):
        return Judgement("fail", [fact("off", below=below)], harms=("predictions",))
    return plainly("pass", "near", below=below)


def judge_tail_size(evidence: Evidence) -> Judgement:
    """The usual check of the rows, and that of those on the quantile's thinner side."""
    usual, own = judge_sample_size(evidence), list(filter(None, [_thin_tail(evidence), _ties(evidence)]))
    return merged([*own, *([usual] if usual.verdict != "pass" else [])]) if own else usual


def _thin_tail(evidence: Evidence) -> Judgement | None:
    fit = evidence.fit
    tail, terms = min(share := float(fit.options.quantile or 0), 1 - share), fit.solution.parameters
    rows = tail * fit.dataset.rows_used
    if rows < LEAST_IN_TAIL + terms * TAIL_PER_TERM[0]:
        return Judgement("fail", [fact("tail", rows=rows), fact("too_thin")], harms=EVERY_ASPECT)
    if rows < max(FEW_IN_TAIL, terms * TAIL_PER_TERM[1]):
        return Judgement("note", [fact("tail", rows=rows), fact("thin")], harms=("uncertainty",))
    frame, focus = fit.dataset.sample, fit.options.focus
    for name in fit.design.formula.predictors:
        if focus in (None, name) and (fit.design.is_categorical(name) or frame[name].nunique() == 2):
            sizes = frame[name].value_counts()
            if (
                rows := tail * sizes[sizes > 0].min() * fit.dataset.rows_used / len(frame)
            ) < 2 * LEAST_IN_TAIL:
                return Judgement(
                    "note", [fact("rare", name=name, rows=rows)], (name,), harms=("uncertainty",)
                )
    return None


def _ties(evidence: Evidence) -> Judgement | None:
    fit, record = evidence.fit, evidence.fit.solution.detail
    assert isinstance(record, QuantileRecord)
    tied = (record.on_line - fit.solution.parameters) / fit.dataset.rows_used
    if tied < MANY_TIES[0] or fit.statistics.perfect_fit:
        return None
    return Judgement(
        "fail" if tied >= MANY_TIES[1] else "note", [fact("ties", share=tied)], harms=("uncertainty",)
    )
