"""What a paper needs: a results paragraph, models side by side, and a table of the sample."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from regreport.analysis import Analysis
from regreport.core.arrays import Floats
from regreport.core.document import Cell, Paragraph, Part, Section, Table
from regreport.core.words import cell, cells, count, number, only_if, p_text, sentences
from regreport.data.dataset import Column
from regreport.design.matrix import MANY_LEVELS
from regreport.diagnostics.naming import sample_note, steps_text, value_text
from regreport.diagnostics.thresholds import MANY_LOST
from regreport.inference.fit import Fit
from regreport.inference.focus import levels_of
from regreport.inference.pooling import pooled
from regreport.inference.views.description import moments_of
from regreport.story.answer.caveats import doubting
from regreport.story.answer.whole import answer_of
from regreport.story.findings.topics import causes_text
from regreport.story.sections.caveats import errors_phrase
from regreport.story.sections.imputation import imputation_results
from regreport.story.sections.methods import exclusions
from regreport.story.sections.summary import is_doubted, other_effects

MOST_MODELS, MOST_ROWS, MOST_GROUPS = 4, 60, 6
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


def sample_table(analysis: Analysis) -> Table:
    """What is constant within a person, or any other unit, is counted once for each."""
    fit, unit = analysis.view, _unit(analysis)
    frame, dataset, focus = fit.dataset.sample, fit.dataset, analysis.focus and analysis.focus.variable
    levels = levels_of(fit, focus) if focus else {}
    cases = fit.problem.sample.counts
    by_row = {"All": cases}
    if len(levels) <= MOST_GROUPS:
        by_row |= {
            f"{focus} = {name}": cases * (frame[focus] == value).to_numpy() * ~dataset.is_imputed(str(focus))
            for name, value in levels.items()
        }
    rows: list[list[str]] = [["Observations", *(cell(own.sum()) for own in by_row.values())]]
    keys = frame.groupby(unit, observed=True).ngroup() if unit else None
    by_unit = by_row
    if keys is not None:
        by_unit = {
            name: 1.0 * ((own > 0) & ~keys.where(own > 0).duplicated().to_numpy())
            for name, own in by_row.items()
        }
        rows.append([f"Distinct {':'.join(unit)}", *(cell(own.sum()) for own in by_unit.values())])
    for name in dict.fromkeys((*dataset.roles.response, *fit.design.formula.predictors)):
        column, values = dataset.columns[name], frame[name]
        is_units = keys is not None and values.groupby(keys).nunique().max() == 1
        groups, title = (by_unit, f"{name} (per {':'.join(unit)})") if is_units else (by_row, name)
        if [name] == unit:
            continue
        if (name == focus and len(groups) > 1) or len(rows) > MOST_ROWS or column.kind == "date":
            continue
        if (drawn := dataset.is_imputed(name)).any() and not is_units:
            rows.append([f"{title}: missing, n", *(cell(own[drawn].sum()) for own in groups.values())])
            groups = {key: own * ~drawn for key, own in groups.items()}
        is_factor = (
            column.kind == "text"
            or values.nunique() <= 2
            or bool(fit.design.factors_of(name) and fit.design.is_categorical(name))
        )
        if not is_factor:
            rows.append(
                [
                    f"{title}, mean (SD)",
                    *(_mean_cell(column, values.to_numpy(float), own) for own in groups.values()),
                ]
            )
        elif values.nunique() <= MANY_LEVELS:
            for level in column.levels or np.unique(values):
                sizes = [(own[(values == level).to_numpy()].sum(), own.sum()) for own in groups.values()]
                label = level if column.levels else value_text(float(level), column)
                rows.append(
                    [
                        f"{title}: {label}, n (%)",
                        *(
                            Cell(f"{size:,.0f} ({100 * size / (total or 1):.1f})", size)
                            for size, total in sizes
                        ),
                    ]
                )
    is_weighted = fit.options.weights or fit.options.sampling_weights
    note = sentences(
        f"The rows used in the model{', unweighted' if is_weighted else ''}.",
        sample_note(fit),
        dataset.imputation
        and f"Imputed values are left out{', but for those of a whole group' if unit else ''}.",
    )
    return Table("sample", "Description of the sample", ["", *by_row], rows, note=note)


def _unit(analysis: Analysis) -> list[str]:
    """The columns that name the finest groups which were declared or, failing those, found."""
    fit, found = analysis.fit, analysis.evidence.structure.unit
    frame = fit.dataset.sample
    declared = [[name] for name in (fit.dataset.roles.cluster, *fit.options.absorb[:1]) if name]
    declared += [list(term.by) for term in fit.design.formula.random]
    known = declared or ([list(found.by)] if found and found.kind == "groups" else [])
    sizes = {tuple(names): len(frame[names].drop_duplicates()) for names in known if set(names) <= set(frame)}
    return list(
        max((names for names in sizes if sizes[names] < len(frame)), key=sizes.__getitem__, default=())
    )


def _mean_cell(column: Column, values: Floats, cases: Floats) -> Cell:
    found = moments_of(values, cases)
    return Cell(
        f"{value_text(float(found.mean), column, 3)} ({number(float(found.deviation))})", float(found.mean)
    )
