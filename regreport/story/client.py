"""Two printed pages for a reader who knows no statistics."""

from collections.abc import Mapping

from regreport.analysis import Analysis
from regreport.core.document import Bullets, Fact, Facts, Finding, Findings, Paragraph, Part, Section
from regreport.core.words import listing, sentences
from regreport.diagnostics.findings import Aspect
from regreport.diagnostics.naming import level_text
from regreport.story.answer.caveats import doubting, open_question
from regreport.story.answer.whole import answer_of
from regreport.story.designs.catalogue import teller_of
from regreport.story.effects.phrases import has_ranges
from regreport.story.findings.checks import plain_summary
from regreport.story.findings.trust import OF_ANSWER
from regreport.story.sections.imputation import imputed_note
from regreport.story.sections.opening import INCONCLUSIVE, RATINGS, is_inconclusive, is_shown, opening
from regreport.story.sections.summary import findings_in_words, is_spared, model_facts, what_was_modelled
from regreport.story.voice import Voice

QUESTIONS: Mapping[Aspect, str] = {
    "effects": "The size of each effect",
    "uncertainty": "The range around each effect",
    "predictions": "Predictions",
    "ranges": "The range around a prediction",
}
MEANINGS = {
    "yes": "No problem was found.",
    "caution": "Treat this as rough.",
    "no": "Do not rely on this.",
    "unknown": "This could not be judged.",
}
OTHERS = "Do not rely on this, except for the main finding."
USES = {
    "yes": "This finding can be used, within the limits below.",
    "caution": "Use this finding with care, and only together with the points made about it here.",
    "no": "Do not act on this finding until the problems named here are settled.",
}
# What each kind of repair does. Completes "the one shown here ...".
REPAIRS = {
    "did": "compares the treated only with those not yet, or never, treated",
    "family": "is made for values like those of this outcome",
    "link": "lets effects bend",
    "transform": "works in proportions rather than fixed amounts",
    "levels": "gives each group a level of its own",
    "curve": "lets effects bend",
    "interaction": "lets one effect depend on another input",
    "variance": "gives less weight to the least predictable cases",
    "robust": "gives less weight to cases that are far from the rest",
    "serial": "allows for cases that follow one another",
    "mixed": "allows for cases that belong together",
    "strata": "lets the risk run its own course in each group",
    "periods": "lets an effect differ early and late",
    "ridge": "holds its effects back to make them steadier",
    "firth": "copes with groups that always have the same outcome",
    "impute": "also uses the cases that have gaps",
}
LIMITS = (
    "It cannot show that changing one of the inputs would change the outcome.",
    "It describes cases like those in this data, and may not hold for other times, places or extremes.",
)


def client_sections(analysis: Analysis) -> list[Section]:
    answer = answer_of(analysis, plain=True)
    use = USES[answer.rating]
    if answer.rating != "no" and (status := open_question(analysis)):
        use = f"Do not act on this finding until the question about {status} is settled."
    step = Paragraph(sentences(use, is_inconclusive(analysis, answer) and INCONCLUSIVE, _change(analysis)))
    facts = [] if answer.withheld else model_facts(analysis, plain=True)
    parts: list[Part] = [
        *opening(answer, "How far this finding can be trusted", [step]),
        Paragraph(what_was_modelled(Voice(analysis.view, plain=True))),
        Facts([_cases(analysis), *facts]),
        *findings_in_words(analysis, answer, with_chart=True, plain=True),
    ]
    return [
        Section("summary", "Summary", parts),
        trust_section(analysis, [c.name for c in doubting(analysis)]),
    ]


def _cases(analysis: Analysis) -> Fact:
    dataset = analysis.fit.dataset
    lost, reasons = dataset.rows_dropped, dataset.drop_reasons
    why = (
        f"{lost:,} more were left out, because {listing(reasons, 2, 'or')}"
        if lost
        else "every row of the data"
    )
    return Fact("Rows used", f"{dataset.rows_used:,}", why + imputed_note(dataset))


def _change(analysis: Analysis) -> str:
    advice = analysis.origin and analysis.origin.advice
    if not (advice and advice.chosen):
        return ""
    made = dict.fromkeys(
        REPAIRS.get(kind, "works out its ranges in a safer way") for kind in advice.chosen.recipe.kinds
    )
    fault = "did not suit the data" if advice.typed.failed else "left out many cases"
    return f"The model that was asked for {fault}, so the one shown here {listing(made)}."


def trust_section(analysis: Analysis, told: list[str]) -> Section:
    """`told` are the checks that the answer's caveats have covered."""
    items = [
        Finding(
            RATINGS[t.rating][0],
            QUESTIONS[t.aspect],
            OTHERS if is_spared(analysis, t) else MEANINGS[t.rating],
            RATINGS[t.rating][1],
        )
        for t in analysis.trust
        if not (analysis.focus and t.aspect in OF_ANSWER)  # the answer's own rating is beside it
    ]
    left = [check for check in analysis.checks.values() if check.harms and check.name not in told]
    parts: list[Part] = [
        Findings(items, "", compact=True),
        Bullets([plain_summary(analysis.evidence, check) for check in left], "What limits the model"),
    ]
    if typed := analysis.origin:
        faults = [name for name in typed.failed if name not in analysis.failed]
        faults = [name for name in faults if is_shown(typed, name)] or faults
        problems = [plain_summary(typed.evidence, typed.checks[name]) for name in faults]
        parts.append(Bullets(problems, "What was wrong with the model that was asked for"))
    is_designed = teller_of(analysis.fit).assumptions(analysis, Voice(analysis.view, plain=True))
    parts.append(Bullets(LIMITS[1:] if is_designed else LIMITS, "What this report cannot tell you"))
    if has_ranges(analysis.fit):
        is_sound = all(t.rating == "yes" for t in analysis.trust if t.aspect in OF_ANSWER)
        promise = f"is worked out so that it holds the true value {level_text(analysis.fit)} of the time"
        rough = "shows roughly how far off an effect may be. Here the true value could well lie outside it"
        parts.append(Paragraph(f"A likely range {promise if is_sound else rough}.", "aside"))
    return Section("trust", "What to trust, and what not", parts)
