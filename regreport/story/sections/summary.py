"""The first screen: what was modelled, whether it can be trusted and what it says."""

from collections.abc import Mapping
from dataclasses import replace

from regreport.analysis import Analysis
from regreport.core.document import (
    Bullets,
    Columns,
    Fact,
    Facts,
    Finding,
    Findings,
    Paragraph,
    Part,
    Section,
    Verdict,
)  # fmt: skip
from regreport.core.words import count, listing, number
from regreport.diagnostics.findings import Aspect
from regreport.diagnostics.naming import check_summary, response_name
from regreport.inference.fit import Fit
from regreport.story.effects.amounts import MOST_SENTENCES, effects_caveat
from regreport.story.effects.reversal import reversal_sentence
from regreport.story.findings.topics import check_title
from regreport.story.kinds.catalogue import narrator_of
from regreport.story.sections.opening import answer_parts, next_step_parts, opening_blocks
from regreport.story.sections.selection import selection_sentence

MOST_FINDINGS, MOST_WARNINGS = 4, 5
ASPECTS: Mapping[Aspect, str] = {
    "effects": "Effects",
    "uncertainty": "Their uncertainty",
    "predictions": "Predictions",
    "ranges": "Prediction ranges",
}
RATINGS: Mapping[str, tuple[Verdict, str]] = {
    "yes": ("pass", "Sound"),
    "caution": ("note", "With care"),
    "no": ("fail", "Unreliable"),
    "unknown": ("skipped", "Unknown"),
}


def summary_section(analysis: Analysis, with_chart: bool = True) -> Section:
    fit, best, warnings = analysis.fit, analysis.best, warnings_of(analysis)
    parts: list[Part] = [
        *opening_blocks(answer_parts(analysis), next_step_parts(analysis, len(warnings))),
        *warnings,
        Paragraph(what_was_modelled(fit)),
        Facts(headline_facts(analysis)),
        scorecard(analysis),
    ]
    effects = effects_in_words(analysis)
    if with_chart:
        chart = narrator_of(best.fit).headline(best)
        chart = (
            chart if best is analysis else replace(chart, title=f"{chart.title}, in the recommended model")
        )
        parts.append(Columns(effects, [chart]) if effects else chart)
    else:
        parts += effects
    return Section("summary", "Summary", [*parts, top_findings(analysis)])


def warnings_of(analysis: Analysis, plain: bool = False) -> list[Paragraph]:
    """`plain` leaves out the solver's own remarks, which are written for an analyst."""
    fit, texts = analysis.fit, []
    if analysis.cross_check.disagrees:
        texts.append(
            "A second program, statsmodels, gives different numbers for this model. Do not rely on the "
            "estimates or their ranges until the difference is understood."
        )
    if turned := analysis.sign_change:
        there = "points the other way" if turned.is_clear else "no longer shows"
        texts.append(
            f"The effect of {turned.label} {there} among rows with the same {turned.column}, "
            "which the model leaves out. Decide which of the two comparisons answers your question."
        )
    if analysis.selection and not plain:
        texts.append(selection_sentence(analysis.selection))
    if fit.stopped_short:
        steps = f" after {count(fit.solution.iterations, 'step')}" if fit.solution.iterations else ""
        texts.append(f"The solver stopped{steps} before the estimates had settled.")
    texts += [
        *(() if plain else fit.solution.remarks),
        *filter(None, [fit.covariance.remark]),
        *fit.dataset.warnings[:MOST_WARNINGS],
    ]
    if (more := len(fit.dataset.warnings) - MOST_WARNINGS) > 0:
        texts.append(f"The data has {count(more, 'more warning')}.")
    return [Paragraph(text, "warning") for text in texts]


def what_was_modelled(fit: Fit, plain: bool = False) -> str:
    outcome, predictors = fit.outcome, fit.design.formula.predictors
    subject = outcome.say(fit.family.words.subject, response_name(fit))
    basis = f"from {listing(predictors, 8)}" if predictors else "with no predictors"
    rescaled = outcome.scale and outcome.scale.steps and not plain
    scale = f", working on the scale of {outcome.name}" if rescaled else ""
    weights = f" Rows are weighted by {fit.options.weights}." if fit.options.weights else ""
    held = (
        ""
        if fit.family.least_squares or fit.family.is_softmax or plain
        else f" It is a {fit.family.title} model with the {fit.family.link_name} link."
    )
    if fit.options.exposure:
        held += f" Its effects are on the rate per unit of {fit.options.exposure}."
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
    if test := analysis.test:
        facts.append(
            Fact(
                f"Test {fit.family.scoring.name}",
                number(test.scores.error),
                f"on your {count(test.rows, 'test row')}",
            )
        )
    return [*facts, *narrator_of(fit).facts(analysis)]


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
    about = f", about {analysis.answer.variable}" if analysis.answer else ""
    return Findings(items, f"What can be trusted in your model{about}", compact=True)


def effect_items(analysis: Analysis, limit: int = MOST_SENTENCES) -> list[str]:
    return narrator_of(analysis.fit).sentences(analysis, limit)


def effects_in_words(analysis: Analysis) -> list[Part]:
    best = analysis.best
    if not (sentences := effect_items(best)):
        return []
    # A classifier's effects are stated as probabilities, so they are no better than its calibration.
    doubted = (
        any(t.aspect == "effects" and t.rating == "no" for t in analysis.trust)
        or "calibration" in analysis.failed
    )
    title = (
        "What the model says" + ", if taken at face value" * doubted
        if best is analysis
        else "What the recommended model says"
    )
    reversal = reversal_sentence(best.fit, best.effects)
    return [
        Bullets([*sentences, *filter(None, [reversal])], title),
        Paragraph(effects_caveat(best.fit), "aside"),
    ]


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
