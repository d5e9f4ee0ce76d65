"""Four separate ratings of what can be relied on, from the checks."""

from collections.abc import Mapping, Sequence

from regreport.diagnostics.advice.robustness import Variant
from regreport.diagnostics.findings import Aspect, Check, Trust
from regreport.inference.fit import Fit
from regreport.story.findings.topics import causes_text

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
    """A classifier predicts no ranges, so it has three ratings."""
    aspects = [aspect for aspect in SOUND if aspect != "ranges" or not fit.outcome.classes]
    return tuple(_rate(aspect, fit, checks) for aspect in aspects)


def is_no_better_than_guessing(fit: Fit) -> bool:
    model, baseline = fit.accuracy.in_own_units.cross_validated, fit.accuracy.in_own_units.baseline
    is_worse = model.error >= baseline.error and model.typical >= baseline.typical
    return bool(fit.design.formula.predictors) and is_worse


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
    unchecked = aspect == "uncertainty" and checks["independence"].verdict == "skipped"
    if aspect == "predictions" and is_no_better_than_guessing(fit):
        return Trust(aspect, "caution", "On unseen rows they are no better than with no predictors.")
    return Trust(aspect, "yes", SOUND[aspect] + " The rows were taken to be independent." * unchecked)


def about_answer(
    ratings: Sequence[Trust], checks: Mapping[str, Check], variants: Sequence[Variant], variable: str
) -> tuple[Trust, ...]:
    """A fault that was repaired with no change to the answer does not count against it."""
    cleared = {name for variant in variants for name in variant.clears}
    if "collinearity" in checks and variable not in checks["collinearity"].terms:
        cleared.add("collinearity")
    moved = [v for v in variants if v.moves]
    shaken = [v for v in variants if v.widens or v.overturns]

    def rated(trust: Trust) -> Trust:
        if trust.aspect not in ("effects", "uncertainty") or trust.rating == "unknown" or not variants[1:]:
            return trust
        is_size = trust.aspect == "effects"
        faults = [c.name for c in checks.values() if c.verdict == "fail" and trust.aspect in c.harms]
        if against := moved if is_size else shaken:
            grave = any(set(v.clears) & set(faults) and (is_size or v.widens) for v in against)
            grave |= not set(faults) <= cleared
            what = "The answer" if is_size else "Its interval"
            return Trust(trust.aspect, "no" if grave else "caution", f"{what} changes: {against[0].name}.")
        if faults and set(faults) <= cleared:
            return Trust(trust.aspect, "yes", f"For {variable}, repairing the faults changes little.")
        return trust

    return tuple(map(rated, ratings))
