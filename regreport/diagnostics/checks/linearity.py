"""Does the model have the right shape: no missed curve, and no missed interaction?"""

import numpy as np

from regreport.diagnostics.diagnosis import MeanFault
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.diagnostics.search.repairs import Curve, Interaction, Transform
from regreport.diagnostics.wording import amount, places_of
from regreport.models.families import probabilities
from regreport.words import listing, number

NAME = "linearity"
MOST_MISSED = 0.95


def check_linearity(evidence: Evidence) -> Check:
    if evidence.obstacle:
        return Check(NAME, "skipped", evidence.obstacle)
    if not evidence.fit.design.formula.predictors and not evidence.extra:
        return Check(NAME, "skipped", "The model has no predictors, so it has no shape to check.")
    fault = evidence.diagnosis.mean
    if fault is None:
        return Check(NAME, "pass", "No missed curve or interaction shows in the errors.")
    what, size, terms = _what(evidence, fault), _size(evidence, fault), places_of(fault.repairs)
    if not fault.matters:
        return Check(NAME, "note", f"{what} {size} That is small beside the noise, and can be left.", terms)
    harms = ("effects", "uncertainty", "predictions", "ranges")
    return Check(NAME, "fail", f"{what} {size}", terms, harms=harms)


def _what(evidence: Evidence, fault: MeanFault) -> str:
    curved = [repair.variable for repair in fault.repairs if isinstance(repair, Curve)]
    pairs = [f"{r.first} depends on {r.second}" for r in fault.repairs if isinstance(r, Interaction)]
    scale = " on the log-odds scale" if evidence.fit.outcome.is_classifier else ""
    clauses = [f"a curve in {listing(curved, 4)}"] if len(curved) == 1 else []
    clauses += [f"curves in {listing(curved, 4)}"] if len(curved) > 1 else []
    clauses += [f"that the effect of {pair}" for pair in pairs[:2]]
    clauses += [f"{len(pairs) - 2} more such interaction{'s' * (len(pairs) > 3)}"] if len(pairs) > 2 else []
    if evidence.diagnosis.best.state.one(Transform) and len(evidence.search.start.space.features) > 1:
        seen = f" It shows most as {clauses[0]}." if curved else ""
        return f"The model misses a curve: effects are larger where the response is high.{seen}"
    if not clauses:
        return (
            f"The model misses a curve{scale} that follows its own predictions rather than one predictor."
            if evidence.search.start.space.bendable
            else f"The model misses a curve{scale}."
        )
    return f"The model misses {', and '.join(clauses)}{scale and ',' + scale}."


def _size(evidence: Evidence, fault: MeanFault) -> str:
    best, fit = evidence.diagnosis.best, evidence.fit
    missed = np.abs(fault.missed[:, 0])
    if fit.outcome.is_classifier:
        missed = 100 * np.abs(
            probabilities(best.predictor) - probabilities(best.predictor - fault.missed)
        ).max(axis=1)
    if not missed.any():
        return f"It amounts to about {number(fault.size, 1)} {'in log-odds' if fit.outcome.is_classifier else 'of a typical error'}."
    typical, worst = float(missed[best.kept].mean()), float(np.quantile(missed[best.kept], MOST_MISSED))
    if fit.outcome.is_classifier:
        return (
            f"This puts its probabilities off by {number(typical, 2)} percentage points on average, and by "
            f"{number(worst, 2)} or more for one row in twenty."
        )
    further = (
        f", and by {amount(fit, worst).split(' ')[0]} or more for one row in twenty"
        if len(missed) >= 40
        else ""
    )
    return f"This puts its predictions off by {amount(fit, typical)} on average{further}."
