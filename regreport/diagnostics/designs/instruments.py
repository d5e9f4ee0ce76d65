"""Are the instruments strong enough, and do they agree with each other?"""

import math

from regreport.diagnostics.checks.judgement import Judgement, fact
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import EVERY_ASPECT, Aspect
from regreport.diagnostics.thresholds import MODEST_F, SURE, WEAK_F


def judge_instruments(evidence: Evidence) -> Judgement:
    strength = evidence.strength
    stage = strength.weakest
    found, terms = stage.conditional.statistic, (stage.term,)
    if stage.conditional.reason:
        return Judgement("fail", [fact("untested", stage=stage)], terms, harms=("effects", "uncertainty"))
    if math.isinf(found):
        return Judgement("fail", [fact("copy", stage=stage)], terms, harms=("effects",))
    if found < WEAK_F:
        return Judgement("fail", [fact("weak", stage=stage), fact("pulled")], terms, harms=EVERY_ASPECT)
    harms: tuple[Aspect, ...] = ("uncertainty",) if found < MODEST_F else ()
    facts = [fact("modest" if harms else "strong", stage=stage)]
    if harms and strength.anderson_rubin:
        facts.append(fact("wider", found=strength.anderson_rubin))
    if strength.agreement.p_value < SURE:
        return Judgement("note", [*facts, fact("disagree")], terms, harms=("effects", *harms))
    return Judgement("note" if harms else "pass", facts, terms if harms else (), harms=harms)
