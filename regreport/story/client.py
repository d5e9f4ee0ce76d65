"""Two printed pages for a reader who knows no statistics."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from regreport.analysis import Analysis
from regreport.core.document import Bullets, Columns, Fact, Facts, Finding, Findings, Paragraph, Part, Section
from regreport.core.words import listing
from regreport.diagnostics.findings import Aspect, Trust
from regreport.diagnostics.naming import interval_name, level_text
from regreport.inference.fit import Fit
from regreport.story.effects.amounts import has_ranges
from regreport.story.findings.topics import causes_text, topic
from regreport.story.findings.trust import rate_trust
from regreport.story.findings.wording import rows_phrase
from regreport.story.kinds.catalogue import narrator_of
from regreport.story.sections.opening import lead_sentence, opening_blocks
from regreport.story.sections.summary import (
    RATINGS,
    effect_items,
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

PLAIN_FIGURE = (
    "The line or the marks show what the model expects, with its likely range. The dots come from the "
    "data; single cases are adjusted for the other inputs."
)
UNPREDICTED = "It may be far off for unusual cases, like those named below."
REASSURANCE = {"yes": "No problem was found.", "unknown": "This could not be judged."}


def client_sections(analysis: Analysis) -> list[Section]:
    """Every finding and rating is that of one model: the recommended one, if there is one."""
    shown, warnings = analysis.best, warnings_of(analysis, plain=True)[:MOST_WARNINGS]
    fit = shown.fit
    answer = [
        Paragraph(_plain(fit, lead_sentence(shown)), "lead"),
        Paragraph(_brief(what_was_modelled(fit, plain=True))),
    ]
    opening: list[Part] = [
        *opening_blocks(answer, [Paragraph(_advice(analysis))]),
        Facts([_cases(fit), *narrator_of(analysis.fit).plain_facts(analysis, shown)]),
        *(replace(warning, text=_brief(warning.text)) for warning in warnings),
    ]
    sentences = [_plain(fit, text) for text in effect_items(shown, MOST_EFFECTS)]
    said: list[Part] = [Bullets(sentences, "What the model says"), Paragraph(_reading(fit), "aside")]
    chart = narrator_of(fit).headline(shown)
    chart = replace(
        chart,
        look_for=PLAIN_FIGURE if chart.key == "headline" else chart.look_for,
        shows=chart.shows.partition(" Taken back")[0],
    )
    opening.append(Columns(said, [chart]) if sentences else chart)
    return [Section("summary", "Summary", opening), _trust(analysis)]


def _plain(fit: Fit, text: str) -> str:
    return _brief(re.sub(r": the odds.*", ".", text).replace(interval_name(fit), "likely range"))


def _cases(fit: Fit) -> Fact:
    dataset = fit.dataset
    lost, reasons = dataset.rows_read - dataset.rows_used, [d.reason for d in dataset.dropped if d.count]
    why = (
        f"{lost:,} more rows were dropped, because {listing(reasons, 2, 'or')}"
        if lost
        else "every row of the data"
    )
    return Fact("Cases used", f"{dataset.rows_used:,}", why)


def _advice(analysis: Analysis) -> str:
    recommended = analysis.repairs.recommended
    weak = [QUESTIONS[t.aspect].lower() for t in _ratings(analysis) if t.rating == "no"]
    use = (
        f"Treat {listing(weak)} as rough, for the reasons below."
        if weak
        else "The findings can be used, within the limits below."
    )
    if not recommended:
        return use
    asked, used = analysis.fit, recommended.fit
    added = [name for name in used.design.formula.predictors if name not in asked.design.formula.predictors]
    changes = {
        "is of a kind that suits this outcome": asked.family.name != used.family.name,
        "lets effects grow with the size of the outcome": asked.outcome.name != used.outcome.name,
        f"gives each {listing(added)} a level of its own": bool(added),
        "lets effects bend or depend on each other": len(used.design.formula.terms) - len(added)
        > len(asked.design.formula.terms)
        or not set(asked.design.formula.terms) <= set(used.design.formula.terms),
        "allows for cases that belong together": "independence" in analysis.failed
        and recommended.checks["independence"].verdict != "fail",
        "gives less weight to the least predictable cases": (asked.options.variance, asked.options.robust)
        != (used.options.variance, used.options.robust),
    }
    made = (
        listing(change for change, is_made in changes.items() if is_made)
        or "works out its ranges in a safer way"
    )
    return f"The model that was asked for did not suit the data, so the one shown here {made}. {use}"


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
        parts.append(
            f"A likely range is worked out so that it holds the true value {level_text(fit)} of the time."
        )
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
    parts: list[Part] = [Findings(items, "", compact=True)]
    if recommended:
        left = [name for name, check in recommended.checks.items() if check.verdict == "fail"]
        text = "The model shown " + (
            f"still shows {causes_text(left)}." if left else "fails none of the checks."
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
        parts += [Paragraph(text), Bullets(problems, "Why the model was changed")]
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
