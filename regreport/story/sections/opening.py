"""The two blocks that open a page: the answer, and what to do next."""

from __future__ import annotations

from collections.abc import Sequence

from regreport.analysis import Analysis
from regreport.core.document import Finding, Findings, Paragraph, Part, Section
from regreport.core.words import count, number
from regreport.diagnostics.naming import response_name, steps_text
from regreport.inference.fit import Fit
from regreport.story.answer import answer_sentence, details, holds_up_sentence
from regreport.story.findings.checks import fault_clause
from regreport.story.findings.topics import causes_text
from regreport.story.findings.trust import is_no_better_than_guessing, rate_trust
from regreport.story.kinds.catalogue import narrator_of

MOST_FAULTS = 3


def opening_blocks(answer: Sequence[Part], next_step: Sequence[Part]) -> list[Part]:
    return [Section("answer", "Answer", answer), Section("next-step", "Next step", next_step)]


def unusable(fit: Fit) -> str:
    """Why the fit gives no answer at all, if it does not."""
    if fit.stopped_short:
        return "The fit did not converge, so none of its numbers should be relied on."
    if fit.statistics.df_residual <= 0 and not fit.estimator.shrinks:
        own, guess = (number(scores.rmse) for scores in (fit.accuracy.cross_validated, fit.accuracy.baseline))
        return (
            "With as many coefficients as rows, the model passes through every row, noise and all. It has "
            f"no standard errors. On held-out rows its RMSE is {own}, against {guess} by guessing the mean."
        )
    if fit.statistics.perfect_fit:
        return (
            f"The model reproduces {fit.outcome.name} exactly, which usually means that it was computed "
            "from the predictors."
        )
    return ""


def lead_sentence(analysis: Analysis) -> str:
    fit = analysis.fit
    if text := unusable(fit):
        return text
    if analysis.answer:
        return answer_sentence(fit, analysis.answer)
    sentences = narrator_of(fit).sentences(analysis, 1)
    return sentences[0] if sentences else f"The model has no predictor of {response_name(fit)} to report on."


def answer_parts(analysis: Analysis) -> list[Part]:
    fit, best, recommended = analysis.fit, analysis.best, analysis.repairs.recommended
    if unusable(fit):
        return [Paragraph(unusable(fit), "lead")]
    source = (
        f"This is from the recommended model ({steps_text(recommended.repairs, 3)})."
        if recommended
        else "This is from your model."
    )
    ratings = rate_trust(recommended.fit, recommended.checks) if recommended else analysis.trust
    doubted = [trust.aspect for trust in ratings if trust.rating == "no"]
    if "effects" in doubted or "uncertainty" in doubted:
        source = (
            f"{source[:-1]}, and {'' if 'effects' in doubted else 'its interval '}should not be relied "
            "on as it stands."
        )
    if not best.answer and len(fit.design.formula.predictors) > 1:
        source += " It concerns the predictor that matters most."
    more = (
        [*details(best.fit, best.answer), source, holds_up_sentence(fit, analysis.answer, analysis.variants)]
        if best.answer
        else [source]
    )
    return [Paragraph(lead_sentence(best), "lead"), Paragraph(" ".join(filter(None, more)))]


def faults_sentence(analysis: Analysis) -> str:
    if analysis.failed:
        clauses = [fault_clause(analysis.evidence, analysis.checks[name]) for name in analysis.failed]
        more = f"; and {len(clauses) - MOST_FAULTS} more" * (len(clauses) > MOST_FAULTS)
        return f"Your model fails {count(len(clauses), 'check')}: {'; '.join(clauses[:MOST_FAULTS])}{more}."
    if turned := analysis.sign_change:
        return f"No check fails, but a conclusion depends on leaving out {turned.column}."
    return f"No check found a fault large enough to change the conclusions{_reservation(analysis)}."


def _reservation(analysis: Analysis) -> str:
    """Why a model that fails no check may still not be worth reporting."""
    fit, checks = analysis.fit, analysis.checks
    if is_no_better_than_guessing(fit):
        return ", but the model predicts no better than it would with no predictors"
    if any(checks[name].verdict == "skipped" for name in ("linearity", "outliers") if name in checks):
        return ", though some could not be made"
    doubts = [
        check.name
        for check in checks.values()
        if check.verdict == "note" and {"effects", "uncertainty"} & set(check.harms)
    ]
    return f", but some doubt comes from {causes_text(doubts)}" if doubts else ""


def next_step_parts(analysis: Analysis, warnings: int) -> list[Part]:
    repairs, faults = analysis.repairs, faults_sentence(analysis)
    first = f" Read the {'warning' if warnings == 1 else f'{warnings} warnings'} below first." * bool(
        warnings
    )
    if recommended := repairs.recommended:
        is_whole = all(check.verdict != "fail" for check in recommended.checks.values())
        advice = Finding(
            "pass" if is_whole else "note", "Recommended model", recommended.summary, "Repair", "recommended"
        )
    elif analysis.failed and repairs.summary:
        advice = Finding("note", "No model is recommended", repairs.summary, "No repair", "repairs")
    else:
        report = " Report it with that caveat." if _reservation(analysis) else " Report the model as it is."
        return [Paragraph(faults + (first or report * (not analysis.failed)))]
    return [Paragraph(faults + first), Findings([advice])]
