"""Does the model have the right shape: no missed curve, and no missed interaction?"""

from collections.abc import Mapping

import numpy as np

from regreport.core.document import Chart, Paragraph
from regreport.core.words import count, listing, number, percent
from regreport.diagnostics.checks.base import Checker, Figures
from regreport.diagnostics.diagnosis import MeanFault
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import EVERY_ASPECT, Check
from regreport.diagnostics.measures.consequences import CURVE_SIZE, NOTICED_RATIO
from regreport.diagnostics.naming import response_name, sample_note
from regreport.diagnostics.plots.binned import binned_residuals
from regreport.diagnostics.plots.captions import band_sentence, dependence_remark
from regreport.diagnostics.plots.residuals import along_fitted, panels_for, residual_panel
from regreport.diagnostics.repairs.constant import Intercept
from regreport.diagnostics.repairs.curve import Curve
from regreport.diagnostics.repairs.interaction import Interaction
from regreport.diagnostics.repairs.transform import Transform
from regreport.diagnostics.search.features import Feature
from regreport.diagnostics.wording import amount, places_of
from regreport.inference.effects import by_contribution, partial_curve

NAME = "linearity"
SLIGHT = "That is small beside the noise, and can be left."
UNSURE = "The evidence is suggestive, but too weak to call for a repair."
MOST_MISSED, MOST_PANELS, FIFTHS = 0.95, 6, 5
SHIFTED = "The probabilities fail the calibration check, and that alone can put groups outside the band."
REFITTED = "The probabilities fail the calibration check, so these residuals are those of a plain refit."


def check_linearity(evidence: Evidence) -> Check:
    if evidence.obstacle:
        return Check(NAME, "skipped", evidence.obstacle)
    if not evidence.fit.design.formula.predictors and not evidence.extra:
        return Check(NAME, "skipped", "The model has no predictors, so it has no shape to check.")
    features = list(evidence.search.start.space.features.values())
    if len(features) == 1 and _has_two_measurements(only := features[0]):
        return Check(NAME, "skipped", f"{only.name} takes only two values, so no curve in it can be seen.")
    fault = evidence.diagnosis.mean
    if fault is None:
        return Check(NAME, "pass", "No missed curve or interaction shows in the errors.")
    summary, terms = f"{_what(evidence, fault)} {_size(evidence, fault)}", places_of(fault.repairs)
    if not fault.matters:
        return Check(NAME, "note", f"{summary} {SLIGHT if fault.size < CURVE_SIZE else UNSURE}", terms)
    if not evidence.diagnosis.best.state.one(Transform) and set(fault.repairs) <= set(
        evidence.chance_patterns
    ):
        doubt = (
            f"But errors that are tied by {evidence.dependence.found[0].column} could give as much by chance."
        )
        return Check(NAME, "note", f"{summary} {doubt}", terms)
    if column := evidence.pattern_source:
        summary += f" Little of it is left among rows with the same {column}, which the formula leaves out."
    low, high = evidence.error_ratios
    harms = (
        aspect for aspect in EVERY_ASPECT if aspect != "uncertainty" or max(high, 1 / low) >= NOTICED_RATIO
    )
    return Check(NAME, "fail", summary, terms, harms=tuple(harms))


def _has_two_measurements(feature: Feature) -> bool:
    return not feature.is_factor and feature.distinct == 2 and set(feature.values) != {0, 1}


def _what(evidence: Evidence, fault: MeanFault) -> str:
    best = evidence.diagnosis.best
    curved = [repair.variable for repair in fault.repairs if isinstance(repair, Curve)]
    pairs = [f"{r.first} depends on {r.second}" for r in fault.repairs if isinstance(r, Interaction)]
    response = evidence.fit.outcome.name
    if best.state.one(Transform) and len(best.space.features) > 1:
        seen = f" It shows most as a curve in {curved[0]}." if curved else ""
        return f"The model misses a curve: effects are larger where {response} is high.{seen}"
    steps = [r.variable for r in fault.repairs if isinstance(r, Curve) and r.shape == "step"]
    curved = [name for name in curved if name not in steps]
    clauses = [f"{'curves' if curved[1:] else 'a curve'} in {listing(curved, 4)}"] if curved else []
    clauses += [f"a sudden step along {listing(steps, 4)}"] if steps else []
    clauses += ["an intercept: it is forced through zero, and the data are not"] * (
        Intercept() in fault.repairs
    )
    clauses += [f"that the effect of {pair}" for pair in pairs[:2]]
    clauses += [count(len(pairs) - 2, "more such interaction")] if pairs[2:] else []
    if not clauses:
        clauses = ["a curve that follows its own predictions" if best.space.bendable else "a curve"]
    link = evidence.fit.family.link_name
    scale = {"identity": "The", "logit": "On the log-odds scale, the"}.get(link, f"On the {link} scale, the")
    return f"{scale} model misses {', and '.join(clauses)}."


def _size(evidence: Evidence, fault: MeanFault) -> str:
    best, fit = evidence.diagnosis.best, evidence.fit
    classifier = fit.outcome.classes
    if not fault.missed.any():
        size = (
            f"{number(fault.size, 1)} on that scale"
            if classifier
            else f"{percent(round(fault.size, 2))} of the errors' spread"
        )
        return f"It amounts to about {size}."
    change = fit.family.mean(best.predictor) - fit.family.mean(best.predictor - fault.missed)
    missed = np.abs(change)
    if classifier:
        missed = 100 * np.abs(change).max(axis=1)
    sizes = float(missed[best.kept].mean()), float(np.quantile(missed[best.kept], MOST_MISSED))
    typical, worst = (
        f"{number(size, 2)} percentage points" if classifier else amount(fit, size) for size in sizes
    )
    further = f", and for one row in twenty by over {worst}" if len(missed) >= 40 else ""
    subject = "probabilities" if classifier else "predictions"
    return f"This puts its {subject} off by {typical} on average{further}."


def _chart(evidence: Evidence, check: Check, checks: Mapping[str, Check]) -> Chart | None:
    if not (residuals := evidence.residuals):
        return None
    fit = evidence.fit
    others = [name for name in by_contribution(fit) if name not in check.terms]
    terms = (*check.terms, *others)
    drawn = [
        residual_panel(residuals, along_fitted(residuals)),
        *panels_for(residuals, terms[: MOST_PANELS - 1]),
    ]
    shows = band_sentence(drawn)
    if len(terms) >= MOST_PANELS:
        shows += " Drawn are the predictors at fault, if any, then those that move the predictions most."
    look_for = (
        "A residual is the observed value less the fitted one. If the model has the right shape, their "
        "mean is zero everywhere and the smoothed line stays inside the band. An arch or a wave is a "
        "missed curve."
    )
    if any(item.panel.x.categories for item in drawn):
        look_for += " For categories, each bar should reach zero."
    title = "Residuals against the fitted value and each predictor"
    panels = [item.panel for item in drawn]
    return Chart(
        "residuals",
        title,
        panels,
        look_for + dependence_remark(fit, checks),
        shows + sample_note(fit),
        any(item.escapes for item in drawn),
    )


def _figures(evidence: Evidence, check: Check, checks: Mapping[str, Check]) -> Figures:
    fit = evidence.fit
    if not fit.outcome.classes:
        return [_chart(evidence, check, checks)]
    start, chances, remark = evidence.search.start, fit.means, ""
    if check.verdict == "pass" and checks["calibration"].verdict == "fail":
        # Probabilities that are off throughout would put every group outside the band, and hide the shape.
        is_whole = len(start.space) == len(chances)
        chances, remark = (fit.family.mean(start.predictor), REFITTED) if is_whole else (chances, SHIFTED)
    return [*binned_residuals(fit, chances, check.terms), Paragraph(remark, "aside") if remark else None]


def _brief(evidence: Evidence, check: Check) -> str:
    if column := evidence.pattern_source:
        return f"the rows differ by {column}, which shows as a pattern in the errors"
    fit, fault = evidence.fit, evidence.diagnosis.mean
    response, first = response_name(fit), fault.repairs[0] if fault and fault.repairs else None
    if evidence.diagnosis.best.state.one(Transform) and not isinstance(first, Curve):
        return f"effects on {response} are larger where it is high"
    if isinstance(first, Interaction):
        return f"the effect of {first.first} depends on {first.second}"
    if not isinstance(first, Curve) or first.variable not in fit.design.formula.predictors:
        return f"{response} follows a curve that the model misses" if not isinstance(first, Intercept) else ""
    if first.shape == "step":
        return f"{response} jumps at one value of {first.variable}"
    best, verb = evidence.diagnosis.best, "changes"
    if fit.family.least_squares and fault and not best.state.one(Transform):
        # The missed curve, added to the model's own, says which way it runs.
        values = best.space.features[first.variable].values
        if len(np.unique(values)) >= FIFTHS and response == fit.outcome.name:
            grid, own = partial_curve(fit, first.variable)
            whole = np.interp(values, grid, own) + fault.missed[:, 0]
            steps = np.diff([part.mean() for part in np.array_split(whole[np.argsort(values)], FIFTHS)])
            verb = "rises" if (steps > 0).all() else "falls" if (steps < 0).all() else verb
    return f"{response} {verb} with {first.variable} along a curve"


LINEARITY = Checker(
    name=NAME,
    title="Shape of the relationship",
    cause="a pattern that the model misses",
    plain=(
        "The data follows a pattern that the model misses, so it predicts too high in some places and "
        "too low in others."
    ),
    symptom="The errors seem to follow a curve",
    short="shape",
    brief=_brief,
    judge=check_linearity,
    figures=_figures,
)
