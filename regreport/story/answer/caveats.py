"""Everything that qualifies an answer. No reader's page chooses among these."""

import math
from collections.abc import Iterator
from dataclasses import replace

from regreport.analysis import Analysis
from regreport.core.words import Aside, Caution, count, listing, number, percent, sentences
from regreport.data.dataset import Dataset
from regreport.data.screen.lost_rows import UNLIKE
from regreport.design.expressions import quote
from regreport.design.quantities import may_be_coded
from regreport.diagnostics.checks.missing_values import noted_tipping
from regreport.diagnostics.findings import Check, Remedy
from regreport.diagnostics.naming import check_summary
from regreport.diagnostics.thresholds import MANY_LOST
from regreport.estimators.selection import Selection
from regreport.inference.lead import contradicting
from regreport.story.answer.sentences import lead_sentences
from regreport.story.answer.stability import fragility
from regreport.story.designs.catalogue import teller_of
from regreport.story.events.sentences import answer_sentences
from regreport.story.findings.checks import plain_summary
from regreport.story.findings.imputing import at_random_sentence, too_few_draws
from regreport.story.findings.trust import OF_ANSWER
from regreport.story.findings.wording import codes_text
from regreport.story.kinds.catalogue import narrator_of
from regreport.story.voice import Voice

MOST_WARNINGS = 5
ROW_ORDER = "how the rows are related"
METHODS = {"best": "Best-subset selection", "forward": "Forward selection", "backward": "Backward selection"}
CRITERIA = {"aic": "AIC", "bic": "BIC", "cp": "Mallows's Cp", "cv": "cross-validated deviance"}
CHOSEN = (
    "The model was chosen after a look at this same data, so the answer may look a little surer than it is."
)


def obstacle(analysis: Analysis, voice: Voice) -> str:
    """Why the model gives no number at all, if it does not."""
    fit, kind = analysis.fit, analysis.checks.get("response_type")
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
    is_wrong = kind and kind.verdict == "fail" and "effects" in kind.harms
    if is_wrong and not (
        analysis.is_fixed and any("response_type" in r.clears for r in analysis.repairs.remedies)
    ):
        return (
            f"No effect is given: this kind of model does not suit {voice.response}, so its estimates would "
            "mislead, and no repair was found."
        )
    return ""


def doubting(analysis: Analysis) -> list[Check]:
    """The checks that count against the answer, failures first. An estimate that few clusters carry spoils
    no other, but may be the answer's own."""
    own = {term.name for term in analysis.fit.design.terms if analysis.lead.variable in term.variables}
    found = [
        check
        for check in analysis.answer_checks.values()
        if set(check.harms) & set(OF_ANSWER) or (check.name == "sample_size" and own & set(check.terms))
    ]
    return sorted(found, key=lambda check: check.verdict != "fail")


def has_many_lost(dataset: Dataset) -> bool:
    return dataset.rows_dropped >= MANY_LOST * dataset.rows_read


def open_question(analysis: Analysis) -> str:
    """What only the user can say, and would condemn the answer: whether a column marks unfinished times, or
    whether the order of the file means anything."""
    for check in doubting(analysis):
        if check.name == "response_type" and check.terms:
            return check.terms[0]
    facts = analysis.judgements["independence"].facts if "independence" in analysis.judgements else ()
    return ROW_ORDER if any(seen.what == "drift" and seen.details["tie"].fails for seen in facts) else ""


def is_untested(analysis: Analysis) -> bool:
    """Whether the answer is a test that could not be made."""
    lead = analysis.lead
    return bool(lead.variable) and lead.kind == "test" and math.isnan(lead.figure.p_value)


def assumes_amount(analysis: Analysis) -> bool:
    """Whether the answer is a slope along numbers that may only name categories, which no data can tell."""
    fit, variable = analysis.fit, analysis.lead.variable
    return variable is not None and may_be_coded(fit.dataset, fit.design.formula, variable)


def unconfirmed(analysis: Analysis) -> list[str]:
    """The predictors in which a check found a pattern, where the answer finds no clear link. With few
    clusters, a joint test of the repair's columns can miss a plain curve."""
    lead, typed = analysis.lead, analysis.typed
    is_unclear = lead.figure.p_value >= analysis.fit.options.alpha and not (lead.by or analysis.focus)
    if not (is_unclear and analysis.origin and "linearity" in typed.failed):
        return []
    found = {name for term in typed.checks["linearity"].terms for name in (term, *term.split(":"))}
    names = [lead.variable] if lead.variable else typed.fit.design.formula.predictors
    return [name for name in names if name in found]


def caveats_of(analysis: Analysis, voice: Voice, with_numbers: bool) -> Iterator[str]:
    fit, checks, clean = analysis.fit, doubting(analysis), analysis.without_codes
    if with_numbers and (ratio := contradicting(analysis.view, analysis.lead)):
        yield (
            f"The {voice.interval} of the difference is too narrow to believe, since the "
            f"{'ratio' if voice.plain else ratio.kind} for the same effect could be chance."
        )
    if with_numbers and (names := unconfirmed(analysis)):
        yield (
            f"The checks did find a pattern along {listing(map(voice.name, names), 4)}. The test behind "
            "this answer cannot confirm it, so the link is unsettled rather than absent."
        )
    if clean:
        codes, lost = codes_text(analysis.evidence.structure.codes), len(fit.sample) - len(clean.sample)
        text = f"The value {codes} looks like a code for “missing”, but was used as a number."
        rest = Analysis(clean)
        again = " ".join(filter(None, lead_sentences(rest, replace(voice, fit=rest.view))))
        yield (
            f"{text} Without the {count(lost, 'row')} affected, the answer reads: {again}"
            if with_numbers
            else text
        )
    for check in checks:
        # A turned sign is among the warnings.
        if check.name != "unused_columns" and not (clean and check.name == "outliers"):
            yield check_summary(fit, check) if voice.advises else plain_summary(analysis.evidence, check)
        if check.name == "response_type" and (remedy := survival_remedy(analysis)):
            other = survival_answer(Analysis(remedy.fit), voice.plain, analysis.lead.variable)
            rows = " on a sample of the rows" if fit.dataset.sampled else ""
            yield f"Allowing for unfinished times{rows}, the answer reads: {other}"
    if with_numbers and not clean and (fragile := fragility(voice, analysis.lead, analysis.variants)):
        yield fragile
    yield from teller_of(fit).caveats(analysis, voice)
    yield from _of_method(analysis, voice)
    dataset = fit.dataset
    lost = dataset.rows_dropped
    if has_many_lost(dataset) and "missing_values" not in [check.name for check in checks]:
        reasons = listing(dataset.drop_reasons, 3, "or")
        yield (
            f"Of {dataset.rows_read:,} rows, {lost:,} ({percent(lost / dataset.rows_read)}) were left out "
            f"because {reasons}, so the answer describes the rest."
        )
    if analysis.origin and analysis.origin.repairs.are_searched:
        yield CHOSEN


def survival_remedy(analysis: Analysis) -> Remedy | None:
    """The Cox model that was fitted beside least squares."""
    return next((r for r in analysis.typed.repairs.remedies if r.kind == "survival"), None)


def survival_answer(analysis: Analysis, plain: bool, about: str | None = None) -> str:
    """Its first sentence, or what it says of the predictor that another answer is `about`."""
    voice = Voice(analysis.view, plain)
    if about and about != analysis.lead.variable and about in voice.fit.design.formula.predictors:
        return narrator_of(voice.fit).sentences(analysis, 1, plain, [about])[0]
    return answer_sentences(analysis, voice, lead_sentences(analysis, voice))[0]


def _of_method(analysis: Analysis, voice: Voice) -> Iterator[str]:
    fit, focus = analysis.fit, analysis.focus
    if focus and focus.by and not analysis.lead.by:
        name, by = voice.name(focus.variable), voice.name(focus.by)
        yield sentences(
            f"This is one answer for all rows: the model cannot tell whether the effect of {name} differs "
            f"by {by}.",
            voice.advises and f"To ask that, add {quote(focus.variable)}:{quote(focus.by)} to the formula.",
        )
    if assumes_amount(analysis):
        yield (
            f"The answer has a meaning only if {voice.name(str(analysis.lead.variable))} is an amount, and "
            "its numbers do not just name categories."
        )
    if is_untested(analysis) and fit.covariance.clusters:
        yield sentences(
            f"With only {count(fit.covariance.clusters, 'group' if voice.plain else 'cluster')}, there is no "
            "overall test of so many differences, so they could be chance.",
            voice.advises and "To test two levels, name them with --focus and --contrast.",
        )
    elif is_untested(analysis) and fit.covariance.kind != "none":
        yield "No overall test could be made, so the differences could be chance."
    # The check's own summary, where it is among the caveats, has said so.
    if fit.draws and (voice.plain or "missing_values" not in [check.name for check in doubting(analysis)]):
        yield at_random_sentence(fit, noted_tipping(analysis.judgements), voice.plain)
    if fit.options.robust:
        yield (
            "The fit gives less weight to rows that lie far from the rest, so it describes the bulk of them."
        )
    if fit.options.penalty:
        yield "The effects are held back on purpose, which makes them steadier and smaller."
    if fit.covariance.kind == "none":
        yield "This kind of fit gives no margin of error."
    elif any(t.rating == "unknown" for t in analysis.answer_trust if t.aspect in OF_ANSWER):
        yield "Some of the checks that the answer rests on could not be made."


def selection_sentence(selection: Selection) -> str:
    return (
        f"{METHODS[selection.method]} by {CRITERIA[selection.criterion]} kept {len(selection.chosen)} of "
        f"{count(len(selection.path) - 1, 'term')}. They were chosen on these rows, so their p-values and "
        "intervals are optimistic."
    )


def weighty_warnings(dataset: Dataset) -> list[str]:
    return [text for text in dataset.warnings if not isinstance(text, Aside)]


def warnings_of(analysis: Analysis, plain: bool = False) -> Iterator[str]:
    """`plain` leaves out the solver's own remarks, and advice that names a command."""
    fit = analysis.fit
    if analysis.cross_check.disagrees:
        yield (
            "A second program, statsmodels, gives different numbers for this model. Do not rely on the "
            "estimates or their ranges until the difference is understood."
        )
    if turned := analysis.sign_change:
        there = "points the other way" if turned.is_clear else "no longer shows"
        yield (
            f"The effect of {turned.label} {there} among rows with the same {turned.column}, "
            "which the model leaves out. Decide which of the two comparisons answers your question."
        )
    if analysis.selection:
        picked = (
            "The inputs were picked from a longer list on this same data, so they look surer than they are."
        )
        yield picked if plain else selection_sentence(analysis.selection)
    if not plain:
        yield from (*fit.solution.remarks, *too_few_draws(fit))
    yield from filter(None, [fit.covariance.remark])
    # The check has either told it as a caveat, or found the rows too few to matter.
    is_told = any(check.name == "missing_values" for check in doubting(analysis))
    is_told = is_told or not has_many_lost(fit.dataset.complete)
    weighty = weighty_warnings(fit.dataset)
    for text in weighty[:MOST_WARNINGS]:
        if not (is_told and text.startswith(UNLIKE)):
            yield text.finding if plain and isinstance(text, Caution) else text
    if (more := len(weighty) - MOST_WARNINGS) > 0:
        yield f"The data has {count(more, 'more warning')}."
