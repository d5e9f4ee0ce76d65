"""Residuals against leverage."""

from __future__ import annotations

import numpy as np

from regreport.core.document import Axis, Chart, Line, Mark, Panel, Rule
from regreport.core.words import count, number, sentences
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.diagnostics.naming import row_names, sample_note
from regreport.diagnostics.plots.residuals import named_points

LABELLED_ROWS, COOK_CONTOUR = 4, 0.5


def leverage_chart(evidence: Evidence, check: Check) -> Chart | None:
    """The sample together with the extreme rows of the whole data. A classifier has no `residuals`."""
    fit = evidence.fit
    influence = evidence.influence
    residuals = evidence.residuals if evidence.fit.family.least_squares else None
    both = (influence.extremes, influence.sample)
    rows, first = np.unique(np.concatenate([part.row for part in both]), return_index=True)
    x, y, pull = (
        np.concatenate([getattr(part, name) for part in both])[first]
        for name in ("leverage", "studentized", "cooks_distance")
    )
    robust, df = bool(fit.solution.noise.robust), fit.statistics.df_residual
    if residuals and robust:
        rows, x, y = fit.problem.sample.row, residuals.leverage, residuals.standardized
        pull = np.abs(y)
    elif residuals:
        y = y * np.sqrt(
            df / (df - 1 + y * y)
        )  # studentized to standardized, in which Cook's distance is exact
    pinned = np.isnan(y)
    if pinned.all() or np.isnan(pull).all():
        return None
    y, flagged = np.nan_to_num(y), np.isin(rows, check.rows)
    order = np.lexsort((-np.where(pinned, np.inf, pull), ~flagged))
    marked, rest = order[flagged[order]], order[~flagged[order]]
    marks: list[Mark] = [
        Rule("y", 0.0),
        *named_points(fit, x[rest], y[rest], rows[rest], labelled=max(LABELLED_ROWS - len(marked), 0)),
        *named_points(fit, x[marked], y[marked], rows[marked], "alert", LABELLED_ROWS, "Named by the check"),
    ]
    look_for = (
        "Leverage is how unusual a row's predictors are. A row far to the right and far from zero pulls "
        "the fit toward itself. Rows in a group can hide each other here, which the check allows for."
    )
    strongest = int(np.nanargmax(np.where(pinned, np.nan, pull)))
    name = row_names(fit.dataset, rows[[strongest]])[0]
    if robust:
        shows = (
            f"Furthest from the robust fit is {name}, at {number(pull[strongest], 2)} times the errors' "
            "scale."
        )
    else:
        marks += _cook_contours(x, y, fit.solution.parameters) if residuals else []
        shows = (
            f"The strongest single pull{' that can be measured' if pinned.any() else ''} is that of {name}, "
            f"with a Cook's distance of {number(pull[strongest], 2)}; {COOK_CONTOUR} or more is usually "
            "called large."
        )
    if not robust and check.verdict == "pass" and pull[strongest] >= COOK_CONTOUR:
        shows += (
            " The check passes because the row is not far enough from the pattern of the rest to stand out."
        )
    if pinned.any():
        shows += (
            f" {count(int(pinned.sum()), 'row')} with leverage one {'is' if pinned.sum() == 1 else 'are'} "
            "drawn at zero."
        )
    if fit.dataset.sampled:
        drawn = sample_note(fit) if robust else "Drawn are the sample and the most extreme of all the rows."
        shows = sentences(shows, drawn)
    panel = Panel(
        Axis("Leverage"), Axis("Standardized residual" if residuals else "Studentized residual"), marks
    )
    return Chart("leverage", "Residuals against leverage", [panel], look_for, shows)


def _cook_contours(leverage: np.ndarray, residual: np.ndarray, parameters: float) -> list[Mark]:
    """Only as far as they pass among the points."""
    lines: list[Mark] = []
    for sign in (1, -1):
        reach = 1.15 * max((sign * residual).max(), 1.0)
        start, end = 1 / (1 + reach**2 / (COOK_CONTOUR * parameters)), min(1.05 * leverage.max(), 1.0)
        if start < end:
            h = np.geomspace(start, end, 40)
            height = sign * np.sqrt(COOK_CONTOUR * parameters * np.maximum(1 - h, 0) / h)
            lines.append(Line(h, height, "guide", f"Cook's distance {COOK_CONTOUR}", dashed=True))
    return lines
