"""The decision boundary of a classifier with two numeric predictors."""

from __future__ import annotations

from regreport.core.document import Chart, Line, Mark, Panel, Points
from regreport.core.words import percent, sentences
from regreport.diagnostics.naming import column_axis, sample_note
from regreport.families.scoring import called
from regreport.inference.fit import Fit
from regreport.inference.views.description import share_of
from regreport.inference.views.geometry import decision_boundary


def boundary_chart(fit: Fit) -> Chart | None:
    names, frame, classes = fit.design.inputs, fit.dataset.sample, fit.outcome.classes
    if len(names) != 2 or any(
        fit.design.is_categorical(name) or frame[name].nunique() <= 2 for name in names
    ):
        return None
    first, second = (frame[name].to_numpy(float) for name in names)
    if (lines := decision_boundary(fit)) is None:
        return None
    own, cutoff = fit.problem.sample.y, fit.options.cutoff
    marks: list[Mark] = [Points(first[own == k], second[own == k], k, name) for k, name in enumerate(classes)]
    marks += [
        Line(line[:, 0], line[:, 1], "alert", None if place else "Boundary")
        for place, line in enumerate(lines)
    ]
    wrong = percent(share_of(called(fit.means, cutoff) != own))
    return Chart(
        "boundary",
        "The decision boundary",
        [
            Panel(
                column_axis(fit.dataset.columns[names[0]]), column_axis(fit.dataset.columns[names[1]]), marks
            )
        ],
        "Along the line "
        f"{f'the chance of {classes[1]} is {percent(cutoff)}' if cutoff else 'the likeliest class changes'}.",
        sentences(
            f"{wrong} of the rows lie on the wrong side."
            if lines
            else "One class is called everywhere, so there is no boundary.",
            sample_note(fit),
        ),
    )
