"""Figures of predictions as they were given."""

from collections.abc import Sequence

import numpy as np

from regreport.auditing.examination import Examination
from regreport.auditing.predictions import Predictions
from regreport.core.document import Axis, Chart, Line, Mark, Panel, Part, Points, present
from regreport.core.words import listing, number, sentences
from regreport.diagnostics.findings import Check
from regreport.diagnostics.measures.calibration import Calibration, measure_calibration
from regreport.diagnostics.naming import sample_note
from regreport.diagnostics.plots.probabilities import (
    binned_panel,
    calibration_chart,
    calibration_table,
    confusion_table,
    residual_bins,
    roc_chart,
    shown_classes,
)
from regreport.diagnostics.plots.residuals import Along, along_column, trend_panel
from regreport.inference.views.description import miss_quantiles
from regreport.story.audit.tables import bias_table, regions_table

MOST_PANELS = 4
MANY_OUTSIDE = 0.15  # of the groups of one panel


def headline_chart(predictions: Predictions, key: str = "") -> Chart | None:
    fit, y, given = predictions.fit, predictions.y, predictions.given
    if fit.outcome.classes:
        found = _calibration(predictions)
        return calibration_chart(found, key or "calibration_curve", fit.options.level) if found else None
    ends = np.array([min(y.min(), given.min()), max(y.max(), given.max())])
    half, most = miss_quantiles(y, given)
    marks: list[Mark] = [Points(given, y), Line(ends, ends, "guide", dashed=True)]
    name = fit.outcome.name
    return Chart(
        key or "observed",
        "Observed against predicted",
        [Panel(Axis(f"Predicted {name}"), Axis(f"Observed {name}"), marks, equal_scales=True)],
        "Each point is a row. A perfect prediction falls on the dashed line.",
        sentences(
            f"Half of the rows are predicted to within {number(half)}, and nine in ten to within "
            f"{number(most)}.",
            sample_note(fit),
        ),
    )


def check_parts(examination: Examination, check: Check) -> list[Part]:
    predictions, parts = examination.predictions, list[Part | None]()
    classes, time = predictions.outcome.classes, predictions.fit.options.time
    named = [name for term in check.terms for name in term.split(":") if name in examination.searched]
    if check.name == "calibration" and examination.bias:
        parts = [bias_table(predictions, examination.bias)]
    elif check.name == "calibration":
        y, given = predictions.y, predictions.given
        parts = [calibration_table(_calibration(predictions)), roc_chart(y, given, classes)]
        parts.append(confusion_table(y, given, classes))
    elif check.name == "regions":
        shown = [region.column for region in examination.regions] or list(examination.searched)
        parts = [regions_table(examination), _errors_chart(examination, check, shown)]
    elif check.name == "linearity":
        parts = [_errors_chart(examination, check, [None, *named])]
    elif check.name == "constant_variance":
        parts = [_errors_chart(examination, check, [*named] or [None])]
    elif check.name == "outliers" and check.rows and not classes:
        parts = [_errors_chart(examination, check, [None])]
    elif check.name == "independence" and time:
        parts = [_errors_chart(examination, check, [time])]
    return present(*parts)


def _calibration(predictions: Predictions) -> tuple[Calibration, ...]:
    sample, level = predictions.fit.problem.sample, predictions.fit.options.level
    if not predictions.has_probabilities:
        return ()
    classes = predictions.outcome.classes
    return measure_calibration(
        sample.y, predictions.given, sample.weight, classes, level=level, clusters=sample.cluster
    )


def _errors_chart(examination: Examination, check: Check, names: Sequence[str | None]) -> Chart | None:
    """None among the names stands for the predictions themselves."""
    predictions = examination.predictions
    if check.name == "regions":
        predictions = predictions.scattered
    fit, y, given, classes = predictions.fit, predictions.y, predictions.given, predictions.outcome.classes
    spread, panels, outside = check.name == "constant_variance", [], []
    for name in list(dict.fromkeys(names))[:MOST_PANELS]:
        if not classes:
            along = along_column(fit, name) if name else Along("the predictions", given, Axis("Predicted"))
            errors = np.abs(y - predictions.recalibrated) if spread else y - given
            label = "Size of the error" if spread else "Observed − predicted"
            drawn = trend_panel(fit, along, errors, label, spread=spread, flagged=check.rows)
            panel, escapes = drawn.panel, drawn.escapes
        else:
            found = [region.class_ for region in examination.regions if region.column == name]
            k = classes.index(str(found[0])) if found else shown_classes(y, classes, 1)[0]
            own = Along("the predictions", given[:, k], Axis("Predicted probability", style="percent"))
            along = along_column(fit, name) if name else own
            if not (known := np.isfinite(along.values)).any():
                continue
            bins = residual_bins(along.values[known], 1.0 * (y[known] == k), given[known, k])
            if along.axis.categories and len(bins.at) != len(along.axis.categories):
                continue  # levels that share a bin would be drawn under the wrong name
            panel = binned_panel(bins, along.axis, classes[k] if len(classes) > 2 else "")
            escapes = bins.outside.sum() > max(1, MANY_OUTSIDE * len(bins.at)) - bool(along.axis.categories)
        panels.append(panel)
        outside += [along.name] if escapes else []
    if not panels:
        return None
    what = "size of the errors" if spread else "average error"
    return Chart(
        f"errors_{check.name}",
        "The size of the errors" if spread else "The errors as given",
        panels,
        "If the spread is even, the line stays level, within its band."
        if spread
        else "Above zero the predictions are too low, and below it too high. The band or bar shows how far "
        "chance alone would take the average. An overall bias shows in every panel.",
        sentences(
            f"The {what} goes beyond chance along {listing(outside)}."
            if outside
            else f"The {what} stays about within what chance would give.",
            sample_note(fit),
        ),
    )
