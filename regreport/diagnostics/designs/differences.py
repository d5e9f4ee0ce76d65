"""Did the treated units move with the others beforehand, and does the timing of take-up mislead?"""

import math

from regreport.diagnostics.checks.judgement import Judgement, fact, plainly
from regreport.diagnostics.designs.event_study import Gap
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.thresholds import (
    DECIDING_SHARE,
    FEW_GROUPS,
    HEAVY_SHARE,
    LARGE_SHIFT,
    LIKELY,
    SHIFT_SHARE,
    SUGGESTIVE,
    SURE,
)

SECOND_LOOK = 4  # a single period must be this much surer than a drift, so that few sound panels fail


def _matters(size: float, effect: Gap) -> bool:
    """Beside the estimate and its error: large by one of them, and not slight by either."""
    share, in_errors = abs(size / (effect.estimate or math.nan)), abs(size) / effect.std_error
    return (share >= LARGE_SHIFT and not in_errors < 1 / 2) or (in_errors >= 2 and share >= SHIFT_SHARE / 2)


def judge_parallel_trends(evidence: Evidence) -> Judgement:
    study = evidence.study
    effect, drift, terms = study.effect, study.drift, (study.panel.term.name,)

    def doubt(what: str) -> Judgement:
        return Judgement("note", [fact(what, study=study)], terms, harms=("effects",))

    if study.periods_before == 1:
        return doubt("one_period")
    if math.isnan(drift.estimate):
        return doubt("unknown")
    if math.isnan(drift.p_value):
        return doubt("few_units")
    tested = [step for step in study.before if step.gap.p_value >= 0]
    odd = min(tested, key=lambda step: step.gap.p_value, default=None)
    signs = [(drift.p_value, "drift")] if _matters(drift.estimate, effect) else []
    if odd and tested[2:] and _matters(odd.gap.estimate, effect):
        signs.append((odd.gap.p_value * len(tested) * SECOND_LOOK, "uneven"))
    for limit in (SURE, LIKELY):
        if what := next((what for chance, what in signs if chance < limit), None):
            seen = fact(what, study=study, step=odd)
            if limit == SURE:
                return Judgement("fail", [seen], terms, harms=("effects", "uncertainty"))
            return Judgement("note", [seen, fact("suggestive")], terms, harms=("effects",))
    # An estimate that is not clear may hide a true effect behind a drift.
    bearable = (
        abs(effect.estimate) if effect.p_value < 1 - study.level else effect.conf_high - effect.conf_low
    )
    if max(-drift.conf_low, drift.conf_high) > bearable:
        return doubt("noisy")
    return plainly("pass", "slight" if drift.p_value < SURE else "parallel", study=study)


def judge_staggered_timing(evidence: Evidence) -> Judgement:
    study = evidence.study
    shift, terms = study.shift, (study.panel.term.name,)
    if math.isnan(shift.estimate):
        return Judgement("note", [fact("unknown")], terms, harms=("effects",))
    if not _matters(shift.estimate, study.effect) or shift.p_value >= SUGGESTIVE:
        return plainly("pass", "harmless", study=study)
    facts = [fact("misled", study=study)]
    if shift.p_value < SURE:
        return Judgement("fail", facts, terms, harms=("effects", "uncertainty"))
    return Judgement("note", [*facts, fact("suggestive")], terms, harms=("effects",))


def judge_influential_units(evidence: Evidence) -> Judgement:
    study = evidence.study
    if study.shares is None or study.carriers < FEW_GROUPS:
        return plainly("skipped", "few")
    row, share, pull = study.heaviest
    if share < HEAVY_SHARE or abs(pull) < SHIFT_SHARE * abs(study.effect.estimate):
        return plainly("pass", "none")
    seen = fact("heavy", row=row, share=share, pull=pull)
    return Judgement("fail" if share >= DECIDING_SHARE else "note", [seen], rows=(row,), harms=("effects",))
