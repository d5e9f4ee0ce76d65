"""Four separate ratings of what can be relied on, from the checks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from regreport.diagnostics.advice.robustness import Variant
from regreport.diagnostics.findings import Aspect, Check, Trust
from regreport.inference.fit import Fit
from regreport.inference.lead import Lead
from regreport.story.findings.topics import causes_text

OF_ANSWER: tuple[Aspect, ...] = ("effects", "uncertainty")
BEYOND_REPAIR = {
    "sample_size",
    "response_type",
    "instruments",
    "parallel_trends",
}  # that another model agrees says nothing of these
SOUND: dict[Aspect, str] = {
    "effects": "No check found anything that would bias them.",
    "uncertainty": "No check found anything that would distort the intervals.",
    "predictions": "No check found a pattern in the errors that matters.",
    "ranges": "No check found anything that would spoil their coverage.",
}
# The checks without which an aspect cannot be vouched for.
NEEDED: dict[Aspect, str] = {
    "effects": "linearity",
    "uncertainty": "constant_variance",
    "predictions": "linearity",
    "ranges": "normality",
}


def rate_trust(fit: Fit, checks: Mapping[str, Check]) -> tuple[Trust, ...]:
    """A model of chances predicts no ranges, so it has three ratings."""
    has_ranges = fit.family.kind == "measurement" and NEEDED["ranges"] not in fit.estimator.skips
    aspects = [aspect for aspect in SOUND if aspect != "ranges" or has_ranges]
    return tuple(_rate(aspect, fit, checks) for aspect in aspects)


def is_no_better_than_guessing(fit: Fit) -> bool:
    model, baseline = fit.accuracy.in_own_units.cross_validated, fit.accuracy.in_own_units.baseline
    is_worse = model.error >= baseline.error and model.typical >= baseline.typical
    return bool(fit.design.formula.predictors) and is_worse and not fit.estimator.is_causal


def _rate(aspect: Aspect, fit: Fit, checks: Mapping[str, Check]) -> Trust:
    if fit.stopped_short:
        return Trust(aspect, "no", "The fit did not converge.")
    if aspect == "uncertainty" and fit.covariance.kind == "none":
        return Trust(aspect, "unknown", "This kind of fit has no standard errors.")
    harmful = [check for check in checks.values() if aspect in check.harms]
    if failed := [check.name for check in harmful if check.verdict == "fail"]:
        return Trust(aspect, "no", f"Because of {causes_text(failed)}.")
    if harmful:
        doubts = causes_text(check.name for check in harmful)
        return Trust(aspect, "caution", f"Some doubt comes from {doubts}.")
    if aspect == "effects" and fit.options.penalty:
        return Trust(aspect, "caution", "The penalty shrinks them toward zero on purpose.")
    if aspect == "effects" and _rate("uncertainty", fit, checks).rating == "no":
        return Trust(aspect, "caution", "Nothing was found to bias them, but their precision is in doubt.")
    needed = checks.get(NEEDED[aspect])
    if needed and needed.verdict == "skipped":
        return Trust(aspect, "unknown", "The check that this rests on could not be made.")
    if aspect == "predictions" and fit.estimator.is_causal:
        return Trust(aspect, "caution", "The model is built to isolate an effect, and not to predict.")
    if aspect == "predictions" and is_no_better_than_guessing(fit):
        return Trust(aspect, "caution", "On unseen rows they are no better than with no predictors.")
    if aspect == "uncertainty" and checks["independence"].verdict == "skipped":
        return Trust(aspect, "yes", f"{SOUND[aspect]} The rows were taken to be independent.")
    return Trust(aspect, "yes", SOUND[aspect])


def bearing_on(
    fit: Fit, checks: Mapping[str, Check], variants: Sequence[Variant], lead: Lead
) -> dict[str, Check]:
    """The checks, less the harm that spares this variable's answer: that of an overlap among other
    predictors, or of a fault that was repaired with no change to it. A comparison that one cluster carries
    is fatal where it is the answer. A missed pattern in the variable itself leaves a clear average true but
    incomplete, and may be all that hides an unclear one."""
    variable, size = lead.variable, checks["sample_size"]
    cleared = {name for variant in variants for name in variant.clears} - BEYOND_REPAIR
    own = {term.name for term in fit.design.terms if variable in term.variables}
    if variable and (overlapping := checks["collinearity"].terms) and not {variable, *own} & set(overlapping):
        cleared.add("collinearity")

    if size.harms and own & set(size.terms) and not fit.options.focus:
        checks = {**checks, size.name: replace(size, verdict="fail")}

    shape = checks.get("linearity")
    is_own = shape and any(variable in (term, *term.split(":")) for term in shape.terms)
    is_biased = any(variant.shows_bias for variant in variants)
    if shape and (is_own or is_biased) and shape.verdict == "fail" and shape.name in cleared:
        cleared.remove(shape.name)
        is_steady = not any(shape.name in v.clears and (v.moves or v.overturns) for v in variants)
        if is_steady and (lead.figure.p_value < fit.options.alpha or not is_own):
            checks = {**checks, shape.name: replace(shape, verdict="note")}

    def stays(name: str, harm: Aspect) -> bool:
        if (against := _against(variants).get(harm)) is None or name not in cleared:
            return True
        return any(name in v.clears and (v.overturns or any(v is own for own in against)) for v in variants)

    return {
        name: replace(check, harms=tuple(harm for harm in check.harms if stays(name, harm)))
        for name, check in checks.items()
    }


def _against(variants: Sequence[Variant]) -> dict[Aspect, list[Variant]]:
    return {
        "effects": [variant for variant in variants if variant.moves],
        "uncertainty": [variant for variant in variants if variant.widens or variant.overturns],
    }


def opposed(variants: Sequence[Variant]) -> Variant | None:
    """Whether to add a column is a choice between two questions, and has its own warning."""
    return next((v for v in variants if v.reverses and "unused_columns" not in v.clears), None)


def rate_answer(fit: Fit, checks: Mapping[str, Check], variants: Sequence[Variant]) -> tuple[Trust, ...]:
    """From the checks that bear on it. An answer that another analysis changes is never sound."""

    def rated(trust: Trust) -> Trust:
        if trust.aspect == "effects" and trust.rating != "no" and (other := opposed(variants)):
            return Trust(trust.aspect, "no", f"The estimate has the other sign {other.phrase}.")
        if trust.rating != "yes" or not (found := _against(variants).get(trust.aspect)):
            return trust
        what = "estimate" if trust.aspect == "effects" else "interval"
        return Trust(trust.aspect, "caution", f"The {what} differs {found[0].phrase}.")

    return tuple(map(rated, rate_trust(fit, checks)))
