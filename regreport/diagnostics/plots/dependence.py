"""Figures of errors that are tied by time or by groups."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from regreport.core.document import Axis, Chart, Panel, Rule
from regreport.core.words import number, sentences
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.diagnostics.naming import sample_note
from regreport.diagnostics.plots.residuals import (
    Along,
    Residuals,
    along_column,
    correlogram,
    residual_panel,
    scatter,
)
from regreport.diagnostics.structure.layout import codes_of
from regreport.diagnostics.structure.ties import Tie


def dependence_chart(evidence: Evidence, check: Check, checks: Mapping[str, Check]) -> Chart | None:
    if not (residuals := evidence.residuals):
        return None
    fit = evidence.fit
    if evidence.ties and check.terms == (tie := evidence.ties[0]).by:
        return None if np.isnan(tie.correlation) else _undeclared_chart(residuals, tie)
    if not fit.options.time:
        return None
    time = along_column(fit, fit.options.time)
    drawn, lagged = residual_panel(residuals, time), correlogram(residuals)
    shows = (
        f"Neighbouring residuals have a correlation of {number(lagged.first, 2)}, and "
        f"{lagged.outside or 'none'} of the first {lagged.lags} lags "
        f"{'lies' if lagged.outside < 2 else 'lie'} outside the band."
    )
    if fit.solution.noise.rho:
        shows += (
            " The correlations are those left after the AR(1) part is taken out; the first panel still "
            "holds it."
        )
    look_for = (
        "Independent errors show no runs or waves in time, and about one correlation in twenty falls "
        "outside the band by chance. Correlations that start high and fade mean that each error carries "
        "over into the next."
    )
    return Chart(
        "time", "Residuals in time", [drawn.panel, lagged.panel], look_for, sentences(shows, sample_note(fit))
    )


def _undeclared_chart(residuals: Residuals, tie: Tie) -> Chart:
    fit, name, is_grouping = residuals.fit, " and ".join(tie.by), bool(tie.groups)
    codes = codes_of(fit.dataset.sample, tie.by)
    along = (
        Along(name, 1.0 + codes, Axis(f"Place in the order of {name}"))
        if tie.by[1:]
        else along_column(fit, name)
    )
    look_for = "Independent errors scatter about zero in every group, and show no runs or waves in time."
    if is_grouping:
        means = pd.Series(residuals.weighted).groupby(codes).transform("mean")
        along = Along(
            name, means.rank(method="dense").to_numpy(), Axis(f"{name}, ranked by its mean residual")
        )
    marks = [
        Rule("y", 0.0),
        *scatter(
            fit,
            along.values[known := np.isfinite(along.values)],
            residuals.weighted[known],
            fit.problem.sample.row[known],
        ),
    ]
    shows = (
        f"Each column of points is one {name}." if is_grouping else f"The rows are in the order of {name}."
    )
    return Chart(
        "dependence",
        f"Residuals by {name}",
        [Panel(along.axis, Axis(residuals.label), marks)],
        look_for,
        sentences(shows, sample_note(fit)),
    )
