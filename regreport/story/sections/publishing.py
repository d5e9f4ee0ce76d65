"""What a paper needs: a results paragraph, models side by side, and a table of the sample."""

from __future__ import annotations

import math
from collections.abc import Mapping

from regreport.analysis import Analysis
from regreport.core.document import Cell, Paragraph, Part, Section, Table
from regreport.core.words import cell, cells, count, number, only_if, p_text, sentences
from regreport.diagnostics.naming import steps_text
from regreport.diagnostics.thresholds import MANY_LOST
from regreport.inference.fit import Fit
from regreport.inference.pooling import pooled
from regreport.story.answer.caveats import doubting
from regreport.story.answer.whole import answer_of
from regreport.story.findings.topics import causes_text
from regreport.story.sections.fit_notes import errors_phrase
from regreport.story.sections.imputation import imputation_results
from regreport.story.sections.methods import exclusions
from regreport.story.sections.sample import sample_table
from regreport.story.sections.summary import is_doubted, other_effects

MOST_MODELS, MOST_ROWS = 4, 60
STARS = (0.05, 0.01, 0.001)


def publishing_section(analysis: Analysis) -> Section:
    typed = analysis.typed
    models = {"As asked": typed.fit}
    if typed.recommended:
        models["Recommended"] = typed.recommended.fit
    elif not typed.fit.dataset.sampled:
        models |= {remedy.title: pooled(remedy.fit) for remedy in typed.repairs.remedies[: MOST_MODELS - 1]}
    parts: list[Part] = [
        Paragraph(results_paragraph(analysis), name="results"),
        journal_table(models),
        sample_table(analysis),
    ]
    return Section("publish", "For publication", parts, folded=True)


def results_paragraph(analysis: Analysis) -> str:
    best = analysis.best
    fit, answer = best.fit, answer_of(best, paper=True)
    errors, dataset = errors_phrase(fit), fit.dataset
    spared = [name for name in best.failed if name not in {check.name for check in doubting(best)}]
    lost, recommended = dataset.rows_dropped, best.origin and best.origin.repairs.recommended
    return sentences(
        f"A {fit.family.title} regression of {fit.outcome.name} was fitted to "
        f"{count(dataset.rows_used, 'observation')} by "
        f"{fit.solution.method}{f', with {errors}' if errors else ''}.",
        0 < lost < MANY_LOST * dataset.rows_read and exclusions(dataset),
        fit.statistics.events and f"The event occurred {count(fit.statistics.events, 'time')}.",
        recommended and f"Checks of a first fit led to the choice of {steps_text(recommended.repairs)}.",
        *imputation_results(fit),
        answer.text,
        answer.support,
        answer.rating == "no" and not answer.withheld and "This result should not be relied on as it stands.",
        *([] if best.focus or is_doubted(best) else other_effects(best, answer)),
        *(
            f"For the hypothesis {test.term}, "
            f"{'F' if test.kind == 'F' else 'χ²'}({', '.join(map(number, test.df))}) = "
            f"{number(test.statistic)}, {p_text(test.p_value)}."
            for test in best.hypotheses
            if test.p_value >= 0
        ),
        spared and f"The checks also showed {causes_text(spared)}, with no bearing on this answer.",
        *answer.caveats,
    )


def journal_table(models: Mapping[str, Fit]) -> Table:
    """Each estimate with its stars, over its standard error."""
    found = [{c.heading: c for c in fit.reported} for fit in models.values()]
    names = sorted(dict.fromkeys(name for own in found for name in own), key=lambda name: name == "Intercept")
    rows: list[list[str]] = [["Response", *(fit.outcome.name for fit in models.values())]]
    for name in names[:MOST_ROWS]:
        own = [coefficients.get(name) for coefficients in found]
        stars = ["*" * sum(c.p_value < level for level in STARS) if c else "" for c in own]
        rows.append(
            [
                name,
                *(
                    Cell(number(c.estimate) + mark, c.estimate) if c else ""
                    for c, mark in zip(own, stars, strict=True)
                ),
            ]
        )
        errors = [
            Cell(f"({number(c.std_error)})", c.std_error) if c and c.std_error >= 0 else "" for c in own
        ]
        rows += only_if(any(errors), ["", *errors])
    rows.append(["Observations", *(cell(fit.dataset.rows_used) for fit in models.values())])
    for label, name in {
        "R²": "r_squared",
        "Adjusted R²": "adj_r_squared",
        "Log-likelihood": "log_likelihood",
        "AIC": "aic",
        "Events": "events",
        "Concordance": "concordance",
    }.items():
        values = [math.nan if (v := getattr(fit.statistics, name)) is None else v for fit in models.values()]
        if any(map(math.isfinite, values)):
            rows.append([label, *cells(values, 3 if "R²" in label else 4)])
    kinds = (
        f"({place}) {name}: {fit.family.title}, {errors_phrase(fit) or 'no standard errors'}"
        + (f", pooled over {len(fit.draws)} imputations." if fit.draws else ".")
        for place, (name, fit) in enumerate(models.items(), 1)
    )
    key = "Standard errors in parentheses. * p < 0.05, ** p < 0.01, *** p < 0.001."
    note = sentences(
        any(map(errors_phrase, models.values())) and key,
        *kinds,
        len(set(rows[0][1:])) > 1 and "Likelihoods of different responses cannot be compared.",
        names[MOST_ROWS:] and f"Only the first {MOST_ROWS} terms are listed.",
    )
    return Table(
        "journal",
        "Regression results",
        ["", *(f"({place + 1})" for place in range(len(models)))],
        rows,
        note=note,
    )
