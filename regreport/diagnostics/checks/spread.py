"""Are the errors equally spread, once any weights are applied?"""

import numpy as np
import pandas as pd

from regreport.diagnostics.checks.judgement import Fact, Judgement, fact, plainly
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Aspect
from regreport.diagnostics.measures.consequences import error_ratios
from regreport.diagnostics.search.diagnosis import SpreadFault
from regreport.diagnostics.thresholds import NOTICED_RATIO, SPREAD_RATIO

MONOTONE = 0.8


def judge_spread(evidence: Evidence) -> Judgement:
    fit, fault = evidence.fit, evidence.diagnosis.spread
    if fault is None:
        return plainly("pass", "even")
    driver, features = fault.driver, evidence.space.features
    if driver is None and len(features) == 1 and not (fit.causes or fit.panel):
        (driver,) = features
    facts, terms = [_how(evidence, fault, driver)], (driver,) if driver else ()
    if not fault.matters:
        return Judgement("note", [*facts, fact("slight")], terms)
    harms: list[Aspect] = []
    if fit.covariance.kind == "classical" and fit.estimator.has_sandwich:
        sound = evidence.without_strays
        low, high = error_ratios(sound, sound.covariance_as("HC3").errors)
        facts.append(fact("errors_aside" if evidence.strays_matter else "errors", low=low, high=high))
        harms += ["uncertainty"] if max(high, 1 / low) >= NOTICED_RATIO else []
    elif fit.covariance.kind not in ("none", "posterior", "classical"):
        facts.append(fact("allowed"))
    if fault.size.ratio >= SPREAD_RATIO:
        harms.append("ranges")
        facts.append(fact("coverage", size=fault.size))
    return Judgement("fail" if harms else "note", facts, terms, harms=tuple(harms))


def _how(evidence: Evidence, fault: SpreadFault, driver: str | None) -> Fact:
    start = evidence.search.start
    feature = start.space.drivers.get(driver or "")
    if feature and feature.is_grouping:
        scales = pd.Series(fault.scales).groupby(feature.values).mean()
        ratio = scales.max() / scales.min()
        return fact("by_level", driver=driver, ratio=ratio, widest=scales.idxmax(), narrowest=scales.idxmin())
    trend = (
        pd.Series(start.fitted if feature is None else feature.values)
        .rank()
        .corr(pd.Series(fault.scales).rank())
    )
    return fact(
        "along", driver=driver, ratio=fault.size.ratio, sign=np.sign(trend) if abs(trend) > MONOTONE else 0
    )
