"""A pattern that the model misses."""

from collections.abc import Mapping, Sequence

from regreport.core.document import Chart, Paragraph
from regreport.core.words import count, listing, number, percent, sentences
from regreport.design.expressions import Variable
from regreport.diagnostics.checks.linearity import direction_of, refitted_means
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.diagnostics.naming import response_name, sample_note
from regreport.diagnostics.plots.binned import binned_residuals
from regreport.diagnostics.plots.residuals import along_fitted, panels_for, residual_panel
from regreport.diagnostics.search.causes import Bend, Curve, Interaction, Intercept, Transform
from regreport.diagnostics.search.diagnosis import MeanFault
from regreport.inference.effects import by_contribution
from regreport.story.findings.captions import band_sentence, dependence_remark
from regreport.story.findings.families import words_of
from regreport.story.findings.times import when
from regreport.story.findings.topics import Figures, Topic
from regreport.story.findings.wording import amounts, points

MOST_PANELS = 6
SHIFTED = "The probabilities fail the calibration check, and that alone can put groups outside the band."
REFITTED = "The probabilities fail the calibration check, so these residuals are those of a plain refit."


def _what(evidence: Evidence, fault: MeanFault, predicted: Sequence[str] = ()) -> str:
    """`predicted` are the columns that hold an audited model's predictions."""

    def named(variable: str) -> str:
        return "the predicted value" if variable in predicted else variable

    best = evidence.diagnosis.best
    curved = [named(term.variable) for term in fault.causes if isinstance(term, Curve)]
    pairs = [
        " depends on ".join(map(named, sorted((r.first, r.second), key=predicted.__contains__)))
        for r in fault.causes
        if isinstance(r, Interaction)
    ]
    response = evidence.fit.outcome.name
    if best.state.one(Transform) and len(best.space.features) > 1:
        seen = f" It shows most as a curve in {curved[0]}." if curved else ""
        return (
            f"The model misses a curve: the higher {response} is, the more each predictor changes it.{seen}"
        )
    steps = [named(r.variable) for r in fault.causes if isinstance(r, Curve) and r.shape == "step"]
    coded = [named(r.variable) for r in fault.causes if isinstance(r, Curve) and r.shape == "factor"]
    curved = [name for name in curved if name not in (*steps, *coded)]
    bent = [name for name in curved if set(evidence.fit.design.factors_of(name)) - {Variable(name)}]
    curved = [name for name in curved if name not in bent]
    clauses = [f"{'curves' if curved[1:] else 'a curve'} in {listing(curved, 4)}"] if curved else []
    clauses += [f"part of the {'curves' if bent[1:] else 'curve'} in {listing(bent, 4)}"] if bent else []
    if pairs and fault.causes and isinstance(fault.causes[0], Bend):
        clauses.append("a curve that follows its own predictions")
    clauses += [f"that the values of {listing(coded, 4)} are not equal steps along a line"] if coded else []
    clauses += [f"a sudden step along {listing(steps, 4)}"] if steps else []
    if Intercept() in fault.causes:
        clauses.append("an intercept: it is forced through zero, and the data are not")
    clauses += [f"that the effect of {pair}" for pair in pairs[:2]]
    clauses += [count(len(pairs) - 2, "more such interaction")] if pairs[2:] else []
    if not clauses:
        clauses = ["a curve that follows its own predictions" if best.space.bendable else "a curve"]
    link = evidence.fit.family.link_name
    scale = {"identity": "The", "logit": "On the log-odds scale, the"}.get(link, f"On the {link} scale, the")
    scale = "The" if evidence.fit.family.is_censored else scale
    return f"{scale} model misses {', and '.join(clauses)}."


def _size(evidence: Evidence, size: float) -> str:
    if evidence.fit.family.has_baseline:
        return f"It amounts to about {percent(round(size, 2))} of the hazard."
    if evidence.fit.outcome.classes:
        return f"It amounts to about {number(size, 1)} on that scale."
    return f"It amounts to about {percent(round(size, 2))} of the errors' spread."


def _misses(evidence: Evidence, typical: float, worst: float | None) -> str:
    sizes = [typical, max(worst or 0, typical)]
    usual, far = map(points, sizes) if evidence.fit.family.gives_chances else amounts(evidence.fit, sizes)
    further = "" if far == usual else f", and for one row in twenty by over {far}"
    subject = "probabilities" if evidence.fit.outcome.classes else "predictions"
    subject = (
        f"chances of no event by {when(evidence.fit)}" if evidence.fit.family.kind == "events" else subject
    )
    return f"This puts its {subject} off by {usual} on average{further}."


def _chart(evidence: Evidence, check: Check, checks: Mapping[str, Check]) -> Chart | None:
    if not (residuals := evidence.residuals):
        return None
    fit = evidence.fit
    others = [name for name in by_contribution(fit) if name not in (*check.terms, *fit.causes)]
    terms = (*check.terms, *others)
    drawn = [
        residual_panel(residuals, along_fitted(residuals)),
        *panels_for(residuals, terms[: MOST_PANELS - 1]),
    ]
    shows = sentences(
        band_sentence(drawn),
        len(terms) >= MOST_PANELS
        and "Drawn are the predictors at fault, if any, then those that move the predictions most.",
    )
    meaning = "A residual is the observed value less the fitted one."
    if fit.family.is_censored:
        meaning = (
            "A residual is how far a value lies above the expected, drawn at random beyond any censoring."
        )
    look_for = sentences(
        f"{meaning} If the model has the right shape, their "
        "mean is zero everywhere and the smoothed line stays inside the band. An arch or a wave is a "
        "missed curve.",
        any(item.panel.x.categories for item in drawn) and "For categories, each bar should reach zero.",
    )
    title = "Residuals against the fitted value and each predictor"
    panels = [item.panel for item in drawn]
    return Chart(
        "residuals",
        title,
        panels,
        look_for + dependence_remark(fit, checks),
        sentences(shows, sample_note(fit)),
        any(item.escapes for item in drawn),
    )


def _figures(evidence: Evidence, check: Check, checks: Mapping[str, Check]) -> Figures:
    fit = evidence.fit
    if not fit.outcome.classes:
        return [_chart(evidence, check, checks)]
    chances, remark = fit.means, ""
    if check.verdict == "pass" and checks["calibration"].verdict == "fail":
        # Probabilities that are off throughout would put every group outside the band, and hide the shape.
        is_whole = len(evidence.space) == len(chances)
        chances, remark = (refitted_means(evidence), REFITTED) if is_whole else (chances, SHIFTED)
    return [*binned_residuals(fit, chances, check.terms), Paragraph(remark, "aside") if remark else None]


def _brief(evidence: Evidence, check: Check) -> str:
    if column := evidence.pattern_source:
        return f"the rows differ by {column}, which shows as a pattern in the errors"
    fit, fault = evidence.fit, evidence.diagnosis.mean
    response = fit.outcome.say(words_of(fit.family).rises, response_name(fit))
    first = fault.causes[0] if fault and fault.causes else None
    if evidence.diagnosis.best.state.one(Transform) and not isinstance(first, Curve):
        return f"the predictors seem to multiply {response} rather than add to it"
    if isinstance(first, Interaction):
        return f"the effect of {first.first} seems to depend on {first.second}"
    if not isinstance(first, Curve) or first.variable not in fit.design.formula.predictors:
        return f"{response} follows a curve that the model misses" if not isinstance(first, Intercept) else ""
    if first.shape == "step":
        return f"{response} jumps at one value of {first.variable}"
    if first.shape == "factor":
        return f"{response} does not change in equal steps with {first.variable}"
    verb = ("falls", "changes", "rises")[direction_of(evidence, first.variable) + 1]
    return f"{response} {verb} with {first.variable} along a curve"


LINEARITY = Topic(
    name="linearity",
    title="Shape of the relationship",
    cause="a pattern that the model misses",
    plain=(
        "The data follows a pattern that the model misses, so it predicts too high in some places and "
        "too low in others."
    ),
    symptom="The errors seem to follow a curve",
    no_refit="Look in the residual plots for a column or a scale that the formula lacks.",
    short="shape",
    brief=_brief,
    figures=_figures,
    says={
        "no_predictors": "The model has no predictors, so it has no shape to check.",
        "two_values": lambda _, name: f"{name} takes only two values, so no curve in it can be seen.",
        "straight": "No missed curve or interaction shows in the errors.",
        "straight_controls": lambda evidence: (
            "No missed curve or interaction shows among the controls. The errors cannot show one in "
            f"{listing(evidence.fit.causes)}."
        ),
        "missed": _what,
        "size": _size,
        "misses": _misses,
        "slight": "That is small beside the noise, and can be left.",
        "unsure": "The evidence is suggestive, but too weak to call for a repair.",
        "category": lambda _, column: (
            f"Little of it is left among rows with the same {column}, which the formula leaves out."
        ),
    },
)
