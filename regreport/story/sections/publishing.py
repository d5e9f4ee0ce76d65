"""What a paper needs: a results paragraph, models side by side, and a table of the sample."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from regreport.analysis import Analysis
from regreport.core.arrays import Floats
from regreport.core.document import Cell, Paragraph, Part, Section, Table
from regreport.core.words import cell, cells, count, number, p_text
from regreport.data.dataset import Column
from regreport.design.matrix import MANY_LEVELS
from regreport.diagnostics.naming import sample_note, steps_text, value_text
from regreport.inference.fit import Fit
from regreport.inference.focus import levels_of
from regreport.inference.views.description import moments_of
from regreport.story.answer import answer_sentence, details, holds_up_sentence
from regreport.story.findings.topics import causes_text
from regreport.story.sections.caveats import errors_phrase
from regreport.story.sections.opening import unusable
from regreport.story.sections.selection import selection_sentence
from regreport.story.sections.summary import effect_items

MOST_MODELS, MOST_ROWS, MOST_GROUPS = 4, 60, 6
STARS = (0.05, 0.01, 0.001)


def publishing_section(analysis: Analysis) -> Section:
    recommended, models = analysis.repairs.recommended, {"As asked": analysis.fit}
    if recommended:
        models["Recommended"] = recommended.fit
    elif not analysis.fit.dataset.sampled:
        models |= {remedy.title: remedy.fit for remedy in analysis.repairs.remedies[: MOST_MODELS - 1]}
    parts: list[Part] = [
        Paragraph(results_paragraph(analysis), name="results"),
        journal_table(models),
        sample_table(analysis.fit),
        Paragraph(
            "To export one, add --table results=FILE, journal=FILE or sample=FILE, as .md, .tex or .docx.",
            "aside",
        ),
    ]
    return Section("publish", "For publication", parts, folded=True)


def results_paragraph(analysis: Analysis) -> str:
    best, recommended = analysis.best, analysis.repairs.recommended
    fit, answer = best.fit, best.answer
    errors = errors_phrase(fit)
    sentences = [
        f"A {fit.family.title} regression of {fit.outcome.name} was fitted to "
        f"{count(fit.dataset.rows_used, 'observation')} by "
        f"{fit.solution.method}{f', with {errors}' * bool(errors)}."
    ]
    if recommended:
        sentences.append(f"Checks of a first fit led to the choice of {steps_text(recommended.repairs)}.")
    sentences += [selection_sentence(analysis.selection)] if analysis.selection else []
    if unusable(fit) or not answer:
        sentences += [unusable(fit)] if unusable(fit) else effect_items(best)
    else:
        sentences += [
            answer_sentence(fit, answer),
            *details(fit, answer),
            holds_up_sentence(analysis.fit, analysis.answer, analysis.variants),
        ]
    sentences += [
        f"For the hypothesis {test.term}, "
        f"{'F' if test.kind == 'F' else 'χ²'}({', '.join(map(number, test.df))}) = "
        f"{number(test.statistic)}, {p_text(test.p_value)}."
        for test in analysis.hypotheses
        if test.p_value >= 0
    ]
    checks = recommended.checks if recommended else analysis.checks
    if left := [name for name, check in checks.items() if check.verdict == "fail"]:
        sentences.append(f"The model's checks showed {causes_text(left)}.")
    return " ".join(filter(None, sentences))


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
        rows += [["", *errors]] * any(errors)
    rows.append(["Observations", *(cell(fit.dataset.rows_used) for fit in models.values())])
    for label, name in {
        "R²": "r_squared",
        "Adjusted R²": "adj_r_squared",
        "Log-likelihood": "log_likelihood",
        "AIC": "aic",
    }.items():
        values = [getattr(fit.statistics, name) for fit in models.values()]
        rows += [[label, *cells(values, 3 + ("R²" not in label))]] * any(map(math.isfinite, values))
    kinds = (
        f"({place}) {name}: {fit.family.title}, {errors_phrase(fit) or 'no standard errors'}."
        for place, (name, fit) in enumerate(models.items(), 1)
    )
    key = "Standard errors in parentheses. * p < 0.05, ** p < 0.01, *** p < 0.001."
    note = " ".join([key, *kinds] if any(map(errors_phrase, models.values())) else kinds)
    note += " Likelihoods of different responses cannot be compared." * (len(set(rows[0][1:])) > 1)
    note += f" Only the first {MOST_ROWS} terms are listed." * (len(names) > MOST_ROWS)
    return Table(
        "journal",
        "Regression results",
        ["", *(f"({place + 1})" for place in range(len(models)))],
        rows,
        note=note,
    )


def sample_table(fit: Fit) -> Table:
    frame, dataset, focus = fit.dataset.sample, fit.dataset, fit.options.focus
    levels = levels_of(fit, focus) if focus and focus in fit.design.formula.predictors else {}
    cases = fit.problem.sample.counts
    groups = {"All": cases}
    if len(levels) <= MOST_GROUPS:
        groups |= {
            f"{focus} = {name}": cases * (frame[focus] == value).to_numpy() for name, value in levels.items()
        }
    rows: list[list[str]] = [["Observations", *(cell(own.sum()) for own in groups.values())]]
    for name in dict.fromkeys((*dataset.roles.response, *fit.design.formula.predictors)):
        column, values = dataset.columns[name], frame[name]
        if (name == focus and len(groups) > 1) or len(rows) > MOST_ROWS or column.kind == "date":
            continue
        is_factor = (
            column.kind == "text"
            or values.nunique() <= 2
            or bool(fit.design.factors_of(name) and fit.design.is_categorical(name))
        )
        if not is_factor:
            rows.append(
                [
                    f"{name}, mean (SD)",
                    *(_mean_cell(column, values.to_numpy(float), own) for own in groups.values()),
                ]
            )
        elif values.nunique() <= MANY_LEVELS:
            for level in column.levels or np.unique(values):
                sizes = [(own[(values == level).to_numpy()].sum(), own.sum()) for own in groups.values()]
                label = level if column.levels else value_text(float(level), column)
                rows.append(
                    [
                        f"{name}: {label}, n (%)",
                        *(
                            Cell(f"{size:,.0f} ({100 * size / (total or 1):.1f})", size)
                            for size, total in sizes
                        ),
                    ]
                )
    note = "The rows used in the model" + ", unweighted" * bool(
        fit.options.weights or fit.options.sampling_weights
    )
    return Table(
        "sample", "Description of the sample", ["", *groups], rows, note=f"{note}.{sample_note(fit)}"
    )


def _mean_cell(column: Column, values: Floats, cases: Floats) -> Cell:
    found = moments_of(values, cases)
    return Cell(
        f"{value_text(float(found.mean), column, 3)} ({number(float(found.deviation))})", float(found.mean)
    )
