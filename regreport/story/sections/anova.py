"""The analysis of variance, and added-variable plots."""

from __future__ import annotations

import numpy as np

from regreport.analysis import Analysis
from regreport.core.document import Axis, Chart, Line, Mark, Panel, Points, Section, Table, present
from regreport.core.words import cell, cells, count, number, p_cell, sentences
from regreport.diagnostics.naming import sample_note, term_label
from regreport.inference.fit import Fit
from regreport.inference.views.geometry import added_variables

MOST_TERMS, MOST_PANELS = 100, 6


def anova_section(analysis: Analysis) -> Section | None:
    if not (found := analysis.anova)[1:]:
        return None
    labels = {term.name: term_label(term) for term in analysis.fit.design.terms}
    rows = [
        [
            labels.get(row.term, row.term),
            cell(row.df),
            *cells([row.sum_of_squares, row.mean_square, row.statistic], 4),
            p_cell(row.p_value),
        ]
        for row in (*found[:-1][:MOST_TERMS], found[-1])
    ]
    note = sentences(
        "Each term is credited with what it adds to those above it, so the order matters.",
        analysis.fit.covariance.kind != "classical"
        and "These F tests assume independent errors of equal variance, which the coefficients' "
        "errors do not.",
    )
    table = Table(
        "anova",
        "Sequential sums of squares",
        ["Term", "df", "Sum of squares", "Mean square", "F", "p"],
        rows,
        note=note,
    )
    chart = added_variable_chart(analysis.fit)
    return Section(
        "anova",
        "Analysis of variance" + (" and added-variable plots" if chart else ""),
        present(table, chart),
        folded=True,
    )


def added_variable_chart(fit: Fit) -> Chart | None:
    terms = [term for term in fit.design.terms if term.factors]
    columns = [t.columns[0] for t in terms if len(t.columns) == 1 and fit.solution.estimable[t.columns[0]]]
    if len(terms) < 2 or not columns or fit.statistics.perfect_fit:
        return None
    panels = []
    for found in added_variables(fit, columns, MOST_PANELS):
        ends, name = np.array([found.x.min(), found.x.max()]), found.label
        marks: list[Mark] = [Points(found.x, found.y), Line(ends, found.slope * ends)]
        panels.append(
            Panel(
                Axis(f"{name}, given the others"),
                Axis(f"{fit.outcome.name}, given the others"),
                marks,
                f"Slope {number(found.slope)}",
            )
        )
    look_for = (
        "Both axes are residuals from the other terms, so the slope is the term's coefficient. A lone "
        "point far to one side sets much of it."
    )
    return Chart(
        "added_variable",
        "Added-variable plots",
        panels,
        look_for,
        sentences(f"Drawn are {count(len(panels), 'term')}, the clearest first.", sample_note(fit)),
    )
