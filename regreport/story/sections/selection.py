"""How the terms were chosen, and how the model does on the user's own test rows."""

from __future__ import annotations

import numpy as np

from regreport.analysis import Analysis
from regreport.core.document import Axis, Chart, Line, Mark, Panel, Paragraph, Rule, Section, Table
from regreport.core.words import capitalized, cells, count, listing, sentences
from regreport.diagnostics.naming import sample_note
from regreport.story.answer.caveats import CRITERIA, selection_sentence
from regreport.story.findings.families import words_of


def selection_section(analysis: Analysis) -> Section | None:
    if (selection := analysis.selection) is None:
        return None
    fit, name, path = analysis.fit, capitalized(CRITERIA[selection.criterion]), selection.path
    rows: list[list[str]] = []
    before: tuple[str, ...] = ()
    for stage in path:
        changes = [
            *(f"+ {t}" for t in stage.terms if t not in before),
            *(f"− {t}" for t in before if t not in stage.terms),
        ]
        rows.append(
            [
                str(stage.size),
                " ".join(changes) or "the intercept alone",
                *cells([stage.deviance, stage.criterion], 5),
            ]
        )
        before = stage.terms
    header = ["Terms", "Change from the row above", words_of(fit.family).short_deviance, name]
    note = sentences(
        "A factor enters whole, and an interaction only with its parts.",
        selection.criterion in ("aic", "bic")
        and "AIC and BIC here omit a constant that all these models share.",
        "" if fit.family.least_squares else sample_note(fit),
    )
    x, y = np.array(
        [[stage.size, stage.criterion] for stage in path if np.isfinite(stage.criterion)] or [[0, 0]]
    ).T
    marks: list[Mark] = [Line(x, y, markers=True), Rule("x", len(selection.chosen), "repair", "Chosen")]
    chart = Chart(
        "selection",
        f"{name}, by the number of terms",
        [Panel(Axis("Terms", style="integer"), Axis(name), marks)],
        "Lower is better. Where the curve is flat, other rows could as well choose another size.",
        f"The lowest has {listing(selection.chosen, 12) or 'no term'}.",
    )
    text = (
        f"{selection_sentence(selection)} Its held-out error repeats the selection in each fold, so that "
        "is not."
    )
    table = Table(
        "selection", "The best model of each size", header, rows, (0, 1), note, len(selection.chosen)
    )
    return Section("selection", "Selection of terms", [Paragraph(text), chart, table])


def own_test_section(analysis: Analysis) -> Section | None:
    if (test := analysis.test) is None or analysis.test_rows is None:
        return None
    columns = {"As typed" if analysis.recommended else "Your model": test.scores}
    if analysis.recommended and analysis.recommended.test:
        columns["Recommended"] = analysis.recommended.test.scores
    columns["No predictors"] = test.baseline
    rows = [
        [label, *cells((getattr(s, name) for s in columns.values()), 4)]
        for name, label in analysis.fit.family.scoring.measures.items()
    ]
    note = (
        f"{count(test.unscored, 'row')} had a level that the training rows lack, and could not be scored."
        if test.unscored
        else ""
    )
    title = f"On the {count(test.rows, 'complete row')} of {analysis.test_rows.name}"
    return Section("test", "Your test rows", [Table("test", title, ["Measure", *columns], rows, note=note)])
