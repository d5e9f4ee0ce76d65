"""Two printed pages for a reader who knows no statistics."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from regreport.analysis import Analysis
from regreport.core.document import Bullets, Columns, Facts, Finding, Findings, Paragraph, Part, Section
from regreport.diagnostics.findings import Aspect, Trust
from regreport.diagnostics.naming import level_text
from regreport.diagnostics.topics import causes_text, topic
from regreport.diagnostics.trust import rate_trust
from regreport.diagnostics.wording import rows_phrase
from regreport.inference.fit import Fit
from regreport.story.effects.amounts import has_ranges
from regreport.story.kinds.catalogue import narrator_of
from regreport.story.sections.summary import (
    RATINGS,
    effect_items,
    headline_facts,
    verdict_sentence,
    warnings_of,
    what_was_modelled,
)

MOST_EFFECTS, MOST_PROBLEMS, MOST_WARNINGS, LONGEST = 7, 4, 3, 320
QUESTIONS: Mapping[Aspect, str] = {
    "effects": "The size of each effect",
    "uncertainty": "The range around each effect",
    "predictions": "Predictions",
    "ranges": "The range around a prediction",
}
CORRECTED = "The first model did not pass its checks, so the findings here come from a corrected one."
UNPREDICTED = "It may be far off for unusual cases, like those named below."
REASSURANCE = {"yes": "No problem was found.", "unknown": "This could not be judged."}


def client_sections(analysis: Analysis) -> list[Section]:
    """Every finding and rating is that of one model: the recommended one, if there is one."""
    recommended = analysis.repairs.recommended
    shown = Analysis(recommended.fit) if recommended else analysis
    opening: list[Part] = [
        Paragraph(CORRECTED if recommended else verdict_sentence(analysis), "lead"),
        *(
            replace(warning, text=_brief(warning.text))
            for warning in warnings_of(analysis, plain=True)[:MOST_WARNINGS]
        ),
        Paragraph(_brief(what_was_modelled(shown.fit, plain=True))),
        Facts([headline_facts(shown)[0], *narrator_of(shown.fit).plain_facts(analysis, shown)]),
    ]
    sentences = [_brief(text) for text in effect_items(shown, MOST_EFFECTS)]
    said: list[Part] = [
        Bullets(sentences, f"What the {'corrected ' * bool(recommended)}model says"),
        Paragraph(_reading(shown.fit), "aside"),
    ]
    chart = narrator_of(shown.fit).headline(shown)
    opening.append(Columns(said, [chart]) if sentences else chart)
    return [Section("summary", "Summary", opening), _trust(analysis)]


def _brief(text: str) -> str:
    """Whole sentences as far as they fit, so that long names cannot push the report past two pages."""
    if len(text) <= LONGEST:
        return text
    end = text.rfind(". ", 0, LONGEST)
    return text[: end + 1] if end > 0 else text[:LONGEST] + "…"


def _reading(fit: Fit) -> str:
    parts = ["Each comparison is between cases that are otherwise alike in the model's inputs."] * (
        len(fit.design.formula.predictors) > 1
    )
    if has_ranges(fit):
        parts.append(f"A range covers the values that fit the data, at {level_text(fit)} confidence.")
    return " ".join([*parts, "Things that go together need not cause each other."])


def _ratings(analysis: Analysis) -> Sequence[Trust]:
    recommended = analysis.repairs.recommended
    if recommended is None:
        return analysis.trust
    ratings, options = rate_trust(recommended.fit, recommended.checks), recommended.fit.options
    if "outliers" not in analysis.failed or not (options.robust or options.drop_rows):
        return ratings
    # Setting rows aside, or giving them little weight, does nothing to predict them.
    return [
        Trust(t.aspect, "caution", UNPREDICTED) if t.aspect == "predictions" and t.rating != "no" else t
        for t in ratings
    ]


def _problem(analysis: Analysis, name: str) -> str:
    rows = analysis.checks[name].rows
    return topic(name).plain + (f" See {rows_phrase(rows)}." if name == "outliers" and rows else "")


def _trust(analysis: Analysis) -> Section:
    recommended = analysis.repairs.recommended
    items = [
        Finding(
            RATINGS[t.rating][0],
            QUESTIONS[t.aspect],
            REASSURANCE.get(t.rating, t.reason),
            RATINGS[t.rating][1],
        )
        for t in _ratings(analysis)
    ]
    problems = [_problem(analysis, name) for name in analysis.failed if topic(name).plain][:MOST_PROBLEMS]
    parts: list[Part] = [Findings(items, "The corrected model" if recommended else "", compact=True)]
    if recommended:
        left = [name for name, check in recommended.checks.items() if check.verdict == "fail"]
        text = "The corrected model " + (
            f"is better, but still shows {causes_text(left)}." if left else "fails none of the checks."
        )

        text += (
            " It was chosen after a look at this data, so it may do a little worse on new cases, and its "
            "ranges may be a little too narrow."
        )
        if recommended.fit.outcome.scale and recommended.fit.outcome.scale.curved:
            text += (
                " It predicts the middle case rather than the average, so do not add its predictions up "
                "to get a total."
            )
        parts += [Paragraph(text), Bullets(problems, "What was wrong with the first model")]
    elif analysis.failed:
        parts += [
            Bullets(problems, "What is wrong with it"),
            Paragraph("No correction was found that gives a sounder model, so treat these results as rough."),
        ]
    limits = [
        "It cannot show that changing one of the inputs would change the outcome.",
        "It describes cases like those in this data, and may not hold for other times, places or extremes.",
    ]
    return Section(
        "trust", "What to trust, and what not", [*parts, Bullets(limits, "What this report cannot tell you")]
    )
