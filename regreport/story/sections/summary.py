"""The first screen: what was modelled, whether it can be trusted and what it says."""

import math
from collections.abc import Mapping

import numpy as np

from regreport.analysis import Analysis
from regreport.core.document import (
    Axis,
    Bullets,
    Chart,
    Columns,
    Fact,
    Facts,
    Finding,
    Findings,
    Line,
    Panel,
    Paragraph,
    Part,
    Section,
    Verdict,
)  # fmt: skip
from regreport.core.words import count, listing, percent
from regreport.diagnostics.findings import Aspect
from regreport.diagnostics.naming import (
    check_summary,
    check_title,
    response_amount,
    response_name,
    sample_note,
)
from regreport.diagnostics.plots.residuals import Residuals, named_points
from regreport.diagnostics.trust import CAUSES
from regreport.inference.accuracy import Accuracy
from regreport.inference.fit import Fit
from regreport.story.effects.amounts import MOST_SENTENCES, effect_sentences, effects_caveat

MOST_FINDINGS, MOST_WARNINGS = 4, 5
ASPECTS: Mapping[Aspect, str] = {
    "effects": "Effects",
    "uncertainty": "Their uncertainty",
    "predictions": "Predictions",
    "ranges": "Prediction ranges",
}
ASPECT_PHRASES: Mapping[Aspect, str] = {
    "effects": "effects",
    "uncertainty": "margins of error",
    "predictions": "predictions",
    "ranges": "prediction ranges",
}
RATINGS: Mapping[str, tuple[Verdict, str]] = {
    "yes": ("pass", "Sound"),
    "caution": ("note", "With care"),
    "no": ("fail", "Unreliable"),
    "unknown": ("skipped", "Unknown"),
}


def summary_section(analysis: Analysis, with_chart: bool = True) -> Section:
    fit = analysis.fit
    parts: list[Part] = [
        Paragraph(verdict_sentence(analysis), "lead"),
        *warnings_of(analysis),
        Paragraph(what_was_modelled(fit)),
        Facts(headline_facts(analysis)),
        scorecard(analysis),
    ]
    effects = effects_in_words(analysis)
    if with_chart:
        chart = headline_chart(analysis)
        parts.append(Columns(effects, [chart]) if effects else chart)
    else:
        parts += effects
    parts.append(top_findings(analysis))
    recommended = analysis.repairs.recommended
    if recommended:
        parts.append(
            Findings(
                [
                    Finding(
                        "note" if any(c.verdict == "fail" for c in recommended.checks.values()) else "pass",
                        "Recommended model",
                        recommended.summary,
                        "Repair",
                        "recommended",
                    )
                ],
                "What to do",
            )
        )
    elif analysis.failed and analysis.repairs.summary:
        advice = Finding("note", "No model is recommended", analysis.repairs.summary, "No repair", "repairs")
        parts.append(Findings([advice], "What to do"))
    return Section("summary", "Summary", parts)


def own_units(fit: Fit) -> Accuracy:
    return fit.accuracy.original or fit.accuracy


def verdict_sentence(analysis: Analysis) -> str:
    fit = analysis.fit
    if fit.stopped_short:
        return "The fit did not converge, so none of its numbers should be relied on."
    if fit.statistics.perfect_fit:
        return (
            f"The model reproduces {fit.outcome.name} exactly, which usually means that it was computed "
            "from the predictors."
        )
    if analysis.failed:
        causes = listing(CAUSES.get(name, name) for name in analysis.failed)
        harmed = [ASPECT_PHRASES[trust.aspect] for trust in analysis.trust if trust.rating == "no"]
        if not harmed:
            return f"The checks found {causes}."
        what = "results" if len(harmed) == len(analysis.trust) else listing(harmed)
        return f"The checks found {causes}, so this model's {what} should not be relied on as they stand."
    unknown = any(
        analysis.checks[name].verdict == "skipped"
        for name in ("linearity", "outliers")
        if name in analysis.checks
    )
    text = "No check found a fault large enough to change the conclusions"
    if fit.design.formula.predictors and _no_better_than_baseline(fit):
        return f"{text}, but the model predicts no better than it would with no predictors."
    return f"{text}, though some could not be made." if unknown else f"{text}."


def _no_better_than_baseline(fit: Fit) -> bool:
    model, baseline = own_units(fit).cross_validated, own_units(fit).baseline
    return model.error >= baseline.error and model.typical >= baseline.typical


def warnings_of(analysis: Analysis, plain: bool = False) -> list[Paragraph]:
    """`plain` leaves out the solver's own remarks, which are written for an analyst."""
    fit, texts = analysis.fit, []
    if analysis.cross_check.disagrees:
        texts.append(
            "A second program, statsmodels, gives different numbers for this model. Do not rely on the "
            "estimates or their ranges until the difference is understood."
        )
    if fit.stopped_short:
        steps = f" after {count(fit.solution.iterations, 'step')}" if fit.solution.iterations else ""
        texts.append(f"The solver stopped{steps} before the estimates had settled.")
    texts += [*(() if plain else fit.solution.remarks), *fit.dataset.warnings[:MOST_WARNINGS]]
    if (more := len(fit.dataset.warnings) - MOST_WARNINGS) > 0:
        texts.append(f"The data has {count(more, 'more warning')}.")
    return [Paragraph(text, "warning") for text in texts]


def what_was_modelled(fit: Fit, plain: bool = False) -> str:
    outcome, predictors = fit.outcome, fit.design.formula.predictors
    subject = outcome.say(fit.family.words.subject, response_name(fit))
    basis = f"from {listing(predictors, 8)}" if predictors else "with no predictors"
    rescaled = subject != outcome.name and outcome.scale and not plain
    scale = f", working on the scale of {outcome.name}" if rescaled else ""
    weights = f" Rows are weighted by {fit.options.weights}." if fit.options.weights else ""
    held = ""
    if fit.options.penalty:
        held = (
            " Its effects are held back on purpose, which makes them steadier and smaller."
            if plain
            else " A penalty shrinks its coefficients."
        )
    return f"The model predicts {subject} {basis}{scale}.{weights}{held}"


def headline_facts(analysis: Analysis) -> list[Fact]:
    fit, dataset = analysis.fit, analysis.fit.dataset
    lost, reasons = dataset.rows_read - dataset.rows_used, [d.reason for d in dataset.dropped if d.count]
    detail = f"{lost:,} of {dataset.rows_read:,} dropped" if lost else "none dropped"
    facts = [
        Fact("Rows used", f"{dataset.rows_used:,}", detail + (f": {reasons[0]}" if len(reasons) == 1 else ""))
    ]
    if fit.outcome.classes:
        from regreport.story.classifier import classifier_facts

        return [*facts, *classifier_facts(analysis)]
    accuracy, statistics = own_units(fit), fit.statistics
    if statistics.perfect_fit:
        facts.append(Fact("Typical error", "0", "the fit is exact"))
    elif math.isfinite(accuracy.cross_validated.mae):
        baseline = response_amount(accuracy.baseline.mae, fit)
        detail = f"average miss in {response_name(fit)} on unseen rows; {baseline} by guessing the mean"
        facts.append(Fact("Typical error", response_amount(accuracy.cross_validated.mae, fit), detail))
    if fit.problem.has_constant and not fit.solution.noise.robust and statistics.r_squared > 1e-12:
        weighted = ", weighted" if fit.options.weights or fit.solution.noise.variance else ""
        share = percent(statistics.r_squared if statistics.perfect_fit else min(statistics.r_squared, 0.9999))
        facts.append(Fact("Variation explained", share, f"of {fit.outcome.name} in the rows used{weighted}"))
    return facts


def scorecard(analysis: Analysis, linked: bool = True) -> Findings:
    items = [
        Finding(
            RATINGS[trust.rating][0],
            ASPECTS[trust.aspect],
            trust.reason,
            RATINGS[trust.rating][1],
            "checks" if linked and trust.rating != "yes" else None,
        )
        for trust in analysis.trust
    ]
    return Findings(items, "What can be trusted", compact=True)


def effect_items(analysis: Analysis, limit: int = MOST_SENTENCES) -> list[str]:
    if analysis.fit.outcome.classes:
        from regreport.story.classifier import classifier_effect_sentences

        return classifier_effect_sentences(analysis)[: limit + 1]
    return effect_sentences(analysis.fit, analysis.effects, limit)


def effects_in_words(analysis: Analysis) -> list[Part]:
    fit, sentences = analysis.fit, effect_items(analysis)
    if not sentences:
        return []
    doubted = any(trust.aspect == "effects" and trust.rating == "no" for trust in analysis.trust)
    # A classifier's effects are stated as probabilities, so they are no better than its calibration.
    doubted |= "calibration" in analysis.failed
    title = "What the model says, if taken at face value" if doubted else "What the model says"
    return [Bullets(sentences, title), Paragraph(effects_caveat(fit), "aside")]


def top_findings(analysis: Analysis) -> Findings:
    """Every failure, then notes as far as there is room. Symptoms wait for their own sections."""
    checks = list(analysis.checks.values())
    failures = [check for check in checks if check.verdict == "fail"]
    notes = sorted((check for check in checks if check.verdict == "note"), key=lambda check: not check.harms)
    shown = [*failures, *notes[: max(MOST_FINDINGS - len(failures), 0)]]
    items = [
        Finding(c.verdict, check_title(c.name), check_summary(analysis.fit, c), link=f"check-{c.name}")
        for c in shown
    ]
    return Findings(items, "Main findings")


def headline_chart(analysis: Analysis) -> Chart:
    if analysis.fit.outcome.classes:
        from regreport.story.classifier import classifier_headline_chart

        return classifier_headline_chart(analysis)
    return observed_chart(analysis.fit)


def observed_chart(fit: Fit) -> Chart:
    sample, scale, name = fit.problem.sample, fit.outcome.scale, response_name(fit)
    observed, predicted = sample.y, Residuals(fit).fitted
    if scale:
        observed, predicted = scale.inverse(observed), scale.inverse(predicted)
    misses = np.abs(observed - predicted)
    order = np.argsort(-misses, kind="stable")
    order = order[np.isfinite(misses[order])]
    ends = np.array([f(np.concatenate([observed, predicted[order]])) for f in (np.min, np.max)])
    marks = [
        *named_points(fit, predicted[order], observed[order], sample.row[order]),
        Line(ends, ends, "guide", dashed=True),
    ]
    if fit.statistics.perfect_fit:
        shows = "Every row lies on the line."
    else:
        half, most = (
            response_amount(float(v), fit) for v in np.quantile(misses, [0.5, 0.9], method="higher")
        )
        shows = (
            f"Half of the rows are predicted to within about {half}, and nine in ten to within about {most}."
        )
    if lost := len(misses) - len(order):
        shows += f" For {count(lost, 'row')} the prediction has no finite value in these units."
    logged = bool(scale and scale.log_slope) and 0 < 50 * ends[0] < ends[1]
    panel = Panel(
        Axis(f"Predicted {name}", logged), Axis(f"Observed {name}", logged), marks, equal_scales=True
    )
    look_for = "Each point is a row. A perfect prediction falls on the dashed line."
    return Chart("observed", "Observed against predicted", [panel], look_for, shows + sample_note(fit))
