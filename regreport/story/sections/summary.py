"""The first section: the answer, what was modelled, whether it can be trusted and what else it says."""

from collections.abc import Mapping

from regreport.analysis import Analysis
from regreport.core.document import (
    Bullets,
    Chart,
    Columns,
    Fact,
    Facts,
    Finding,
    Findings,
    Paragraph,
    Part,
    Section,
    present,
)
from regreport.core.words import count, listing, number, sentences
from regreport.data.dataset import Dataset
from regreport.diagnostics.findings import Aspect, Trust
from regreport.diagnostics.naming import check_summary, response_name
from regreport.story.answer.caveats import doubting, has_many_lost
from regreport.story.answer.charts import lead_chart
from regreport.story.answer.whole import Answer, answer_of
from regreport.story.designs.catalogue import teller_of
from regreport.story.effects.phrases import MOST_SENTENCES, effects_caveat
from regreport.story.effects.reversal import reversal_sentence
from regreport.story.findings.families import words_of
from regreport.story.findings.topics import check_title
from regreport.story.findings.trust import OF_ANSWER
from regreport.story.kinds.catalogue import narrator_of
from regreport.story.sections.imputation import imputed_note
from regreport.story.sections.opening import RATINGS, is_shown, next_step_parts, opening
from regreport.story.voice import Voice

MOST_FINDINGS = 4
SPARED = "That does not change the answer above."
SPARED_TEST = "That does not change the conclusion above, though it may change the sizes."
SURVIVES = "The answer above was tested against that, and has its own rating."
ASPECTS: Mapping[Aspect, str] = {
    "effects": "Effects",
    "uncertainty": "Their uncertainty",
    "predictions": "Predictions",
    "ranges": "Prediction ranges",
}


def summary_section(analysis: Analysis, with_chart: bool = True) -> Section:
    answer = answer_of(analysis)
    source = "From the recommended model" if analysis.origin else "From your model"
    parts = present(
        *opening(answer, source, next_step_parts(analysis, answer)),
        Paragraph(what_was_modelled(Voice(analysis.view))),
        Facts(headline_facts(analysis)),
        None if analysis.focus else scorecard(analysis, answer=answer),
        *findings_in_words(analysis, answer, with_chart),
        _top_findings(analysis, answer),
    )
    return Section("summary", "Summary", parts)


def what_was_modelled(voice: Voice) -> str:
    fit, plain = voice.fit, voice.plain
    outcome, options = fit.outcome, fit.options

    def named(column: str) -> str:
        label = voice.name(column)
        return label if plain or label in column else f"{label} ({column})"

    subject = outcome.say(words_of(fit.family).subject, named(response_name(fit)))
    predictors = listing(map(named, fit.design.formula.predictors), 8)
    basis = f"from {predictors}" if predictors else "with no predictors"
    how = "working with the share" if fit.family.link.multiplies_odds else "working on the scale of"
    scale = f", {how} {outcome.name}" if outcome.scale and outcome.scale.steps and not plain else ""
    link = "" if fit.family.is_censored else f" with the {fit.family.link_name} link"
    is_usual = fit.family.least_squares or fit.family.is_softmax or plain
    return sentences(
        teller_of(fit).modelled(voice) or f"The model predicts {subject} {basis}{scale}.",
        options.weights and f"Rows are weighted by {options.weights}.",
        not is_usual and f"It is a {fit.family.title} model{link}.",
        voice.group and f"It allows for differences from one {voice.group} to another.",
        options.exposure and f"Its effects are on the rate per unit of {options.exposure}.",
    )


def dropped_text(dataset: Dataset) -> str:
    lost = dataset.rows_dropped
    return f"{lost:,} of {dataset.rows_read:,} dropped" if lost else "none dropped"


def headline_facts(analysis: Analysis) -> list[Fact]:
    fit, dataset = analysis.fit, analysis.fit.dataset
    reasons = dataset.drop_reasons
    why = f": {reasons[0]}" if len(reasons) == 1 else ""
    facts = [
        Fact("Rows used", f"{dataset.rows_used:,}", f"{dropped_text(dataset)}{why}{imputed_note(dataset)}")
    ]
    if test := analysis.test:
        detail = f"on your {count(test.rows, 'test row')}"
        facts.append(Fact(f"Test {fit.family.scoring.name}", number(test.scores.error), detail))
    return [*facts, *model_facts(analysis, plain=False)]


def model_facts(analysis: Analysis, plain: bool) -> list[Fact]:
    """A design's own take the place of those of its kind of response."""
    own = teller_of(analysis.fit).facts(analysis, plain)
    return narrator_of(analysis.fit).facts(analysis, plain) if own is None else own


def is_spared(analysis: Analysis, trust: Trust) -> bool:
    """Whether the answer is rated better than the model's effects in general."""
    return (
        trust.rating == "no"
        and trust.aspect in OF_ANSWER
        and any(t.aspect == trust.aspect and t.rating != "no" for t in analysis.answer_trust)
    )


def scorecard(analysis: Analysis, linked: bool = True, answer: Answer | None = None) -> Findings:
    stands = answer and answer.rating != "no"
    items = [
        Finding(
            RATINGS[trust.rating][0],
            ASPECTS[trust.aspect],
            sentences(trust.reason, stands and is_spared(analysis, trust) and SURVIVES),
            RATINGS[trust.rating][1],
            "checks" if linked and trust.rating != "yes" else None,
        )
        for trust in analysis.trust
    ]
    about = f", about {Voice(analysis.view).name(analysis.focus.variable)}" if analysis.focus else ""
    return Findings(
        items,
        f"What can be trusted in {'the recommended' if analysis.origin else 'this'} model{about}",
        compact=True,
    )


def other_effects(analysis: Analysis, answer: Answer | None, plain: bool = False) -> list[str]:
    """What the answer tells is not told again, least of all on another scale. Nor is an effect claimed
    where the answer finds none, or withholds it."""
    told = {answer.variable, *analysis.lead.by} if answer else set()
    if answer and (answer.withheld or answer.variable is None):
        return []
    if answer and analysis.lead.by and not analysis.focus:
        is_clear = analysis.lead.split_p < analysis.fit.options.alpha
        if answer.kind == "test" or not is_clear:
            told = set()  # their average effects are news
    asked = analysis.typed.view.design.formula.predictors
    names = [name for name in analysis.view.design.formula.predictors if name in asked and name not in told]
    return narrator_of(analysis.fit).sentences(analysis, MOST_SENTENCES, plain, names) if names else []


def headline_chart(analysis: Analysis, plain: bool = False) -> Chart:
    voice = Voice(analysis.view, plain)
    chart = teller_of(analysis.fit).headline(analysis, voice) or lead_chart(voice, analysis.lead)
    return chart or narrator_of(analysis.fit).headline(analysis, plain)


def is_doubted(analysis: Analysis) -> bool:
    """Of its effects in general. A classifier's are probabilities, and so no better than its calibration."""
    return any(name == "calibration" or "effects" in analysis.checks[name].harms for name in analysis.failed)


def findings_in_words(
    analysis: Analysis, answer: Answer | None, with_chart: bool, plain: bool = False
) -> list[Part]:
    """Without an answer, as in an audit, every predictor is told."""
    if answer and answer.withheld:
        return []
    hedge = ", if taken at face value" if is_doubted(analysis) else ""
    title = f"What {'else ' if answer else ''}the model says{hedge}"
    reversal = (
        ""
        if plain or (answer and not answer.variable)
        else reversal_sentence(analysis.view, analysis.effects)
    )
    items = [*other_effects(analysis, answer, plain), *filter(None, [reversal])]
    said: list[Part] = [
        Bullets(items, title),
        Paragraph(effects_caveat(Voice(analysis.view, plain)), "aside"),
    ]
    if not with_chart:
        return said if items else []
    chart = headline_chart(analysis, plain)
    return [Columns(said, [chart]) if items else chart]


def _top_findings(analysis: Analysis, answer: Answer) -> Findings:
    """What is not among the caveats: every failure, then notes as far as there is room."""
    told = {check.name for check in doubting(analysis)} - {"unused_columns"}
    if has_many_lost(analysis.fit.dataset):
        told.add("missing_values")
    checks = [c for c in analysis.checks.values() if c.name not in told and is_shown(analysis, c.name)]
    failures = [check for check in checks if check.verdict == "fail"]
    spared = {check.name for check in checks if set(check.harms) & set(OF_ANSWER)} - {"unused_columns"}
    # A shift too small to count against the answer may still take it out of its interval.
    for other in analysis.variants:
        own = (other.base or other).figure
        if not own.conf_low <= other.figure.estimate <= own.conf_high:
            spared -= set(other.clears)
    spared = set() if answer.rating == "no" else spared
    notes = sorted((check for check in checks if check.verdict == "note"), key=lambda check: not check.harms)
    items = [
        Finding(
            c.verdict,
            check_title(c.name),
            sentences(
                check_summary(analysis.fit, c),
                c.name in spared
                and (SPARED_TEST if answer.kind == "test" and "effects" in c.harms else SPARED),
            ),
            link=f"check-{c.name}",
        )
        for c in (*failures, *notes[: max(MOST_FINDINGS - len(failures), 0)])
    ]
    return Findings(items, "What else the checks found" if told else "What the checks found")
