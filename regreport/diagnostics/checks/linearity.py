"""Does the model have the right shape: no missed curve, and no missed interaction?"""

import numpy as np

from regreport.core.arrays import Floats
from regreport.diagnostics.checks.judgement import Fact, Judgement, fact, plainly
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import EVERY_ASPECT
from regreport.diagnostics.search.causes import Curve, Interaction, Transform
from regreport.diagnostics.search.diagnosis import MeanFault
from regreport.diagnostics.search.features import Feature
from regreport.diagnostics.thresholds import CURVE_SIZE, NOTICED_RATIO
from regreport.inference.effects import partial_curve


def judge_linearity(evidence: Evidence) -> Judgement:
    if not evidence.fit.design.formula.predictors and not evidence.extra:
        return plainly("skipped", "no_predictors")
    features = list(evidence.space.features.values())
    if (
        len(features) == 1
        and not (evidence.fit.causes or evidence.fit.panel)
        and _has_two_measurements(features[0])
    ):
        return plainly("skipped", "two_values", name=features[0].name)
    if (fault := evidence.diagnosis.mean) is None:
        return plainly("pass", "straight_controls" if evidence.fit.causes else "straight")
    facts = [fact("missed", fault=fault), _size(evidence, fault)]
    terms = (
        *(term.variable for term in fault.causes if isinstance(term, Curve)),
        *(f"{term.first}:{term.second}" for term in fault.causes if isinstance(term, Interaction)),
    )
    if not fault.matters:
        return Judgement("note", [*facts, fact("slight" if fault.size < CURVE_SIZE else "unsure")], terms)
    if column := evidence.pattern_source:
        facts.append(fact("category", column=column))
    low, high = evidence.error_ratios
    harms = (
        aspect for aspect in EVERY_ASPECT if aspect != "uncertainty" or max(high, 1 / low) >= NOTICED_RATIO
    )
    return Judgement("fail", facts, terms, harms=tuple(harms))


def _has_two_measurements(feature: Feature) -> bool:
    return not feature.is_factor and feature.distinct == 2 and set(feature.values) not in ({0, 1}, {1, 2})


def _size(evidence: Evidence, fault: MeanFault) -> Fact:
    best, family = evidence.diagnosis.best, evidence.fit.family
    if not fault.missed.any():
        return fact("size", size=fault.size)
    change = np.abs(family.mean(best.predictor) - family.mean(best.predictor - fault.missed))
    misses = change.reshape(len(change), -1).max(axis=1)[best.kept]
    worst = float(np.quantile(misses, 0.95)) if len(change) >= 40 else None
    return fact("misses", typical=float(misses.mean()), worst=worst)


def refitted_means(evidence: Evidence) -> Floats:
    """Without any penalty, in the order of the sample."""
    start = evidence.search.start
    return evidence.fit.family.mean(start.predictor[np.argsort(start.space.places)])


def direction_of(evidence: Evidence, variable: str) -> int:
    """Of the missed curve added to the model's own: 1 if it rises throughout, −1 if it falls, or else 0."""
    fit, best, fault = evidence.fit, evidence.diagnosis.best, evidence.diagnosis.mean
    values = best.space.features[variable].values
    is_plain = not (fit.outcome.scale and fit.outcome.scale.steps)
    if (
        not (fit.family.least_squares and fault and is_plain)
        or best.state.one(Transform)
        or len(np.unique(values)) < 5
    ):
        return 0
    whole = np.interp(values, *partial_curve(fit, variable)) + fault.missed[:, 0]
    steps = np.diff([part.mean() for part in np.array_split(whole[np.argsort(values)], 5)])
    return int((steps > 0).all()) - int((steps < 0).all())
