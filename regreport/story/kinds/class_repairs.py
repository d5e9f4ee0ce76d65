"""The evidence behind a classifier's checks, and what a repair does to it."""

import numpy as np

from regreport.analysis import Analysis
from regreport.core.document import Axis, Chart, Intervals, Panel, Rule
from regreport.core.words import listing, number
from regreport.diagnostics.findings import Remedy
from regreport.diagnostics.plots.binned import numeric_predictors
from regreport.diagnostics.plots.probabilities import (
    binned_panel,
    residual_bins,
    shown_classes,
)
from regreport.inference.fit import Fit
from regreport.inference.views.description import column_steps

MOST_COEFFICIENTS = 15


def classes_before_after(analysis: Analysis, remedy: Remedy, key: str) -> Chart | None:
    """Residuals for a repair that adds terms, and estimates for one that keeps them."""
    fit, after = analysis.fit, remedy.fit
    if after.outcome.width != fit.outcome.width:
        return None
    if after.design.names == fit.design.names:
        return _estimates(fit, after, key)
    old = {term.name for term in fit.design.terms}
    added = [term for term in after.design.terms if term.name not in old]
    shared, here, there = np.intersect1d(
        fit.problem.sample.row, after.problem.sample.row, return_indices=True
    )
    if not added or not len(shared) or after.outcome.classes != fit.outcome.classes:
        return None
    rows, chances = after.problem.sample.take(there), (fit.means[here], after.means[there])
    k = max(
        shown_classes(rows.y, fit.outcome.classes), key=lambda k: np.abs(chances[1] - chances[0])[:, k].sum()
    )
    variables = added[0].variables
    along, axis = (
        (chances[1] - chances[0])[:, k],
        Axis("Change that the repair makes to the probability", style="percent"),
    )
    if len(variables) == 1 and variables[0] in numeric_predictors(after):
        along = after.dataset.sample[variables[0]].to_numpy(float)[there]
        axis = Axis(
            variables[0], style="date" if after.dataset.columns[variables[0]].kind == "date" else "number"
        )
    bins = [residual_bins(along, 1.0 * (rows.y == k), p[:, k], rows.weight, rows.cluster) for p in chances]
    reach = 1.1 * max(float(np.abs([b.observed, b.low, b.high] - b.predicted).max()) for b in bins)
    outside = [f"{b.outside.sum()} of {len(b.at)}" for b in bins]
    return Chart(
        key,
        f"Binned residuals for {fit.outcome.classes[k]}, before and after",
        [
            binned_panel(b, axis, title, (-reach, reach))
            for b, title in zip(bins, ("Before", "After"), strict=True)
        ],
        "A repair that works leaves the dots scattered about zero, inside the band.",
        f"Groups outside the band: {outside[0]} before the repair, and {outside[1]} after it.",
    )


def _estimates(fit: Fit, after: Fit, key: str) -> Chart | None:
    infinite = fit.solution.infinite
    lost = np.zeros(len(fit.coefficients), bool) if infinite is None else infinite.ravel(order="F")
    terms = [i for i, c in enumerate(after.coefficients) if c.term != "Intercept" and np.isfinite(c.estimate)]
    shown = sorted(sorted(terms, key=lambda i: not lost[i])[:MOST_COEFFICIENTS])
    if not shown or not lost[shown].any():
        return None
    # A number's coefficient is drawn per standard deviation, so that its units do not hide the others.
    units = np.tile(column_steps(fit, 1), fit.outcome.width)[shown]
    names = [
        ": ".join(filter(None, (after.coefficients[i].class_, after.coefficients[i].label))) for i in shown
    ]
    marks: list[Rule | Intervals] = [Rule("x", 0)]
    for model, shift, before in ((fit, -0.15, True), (after, 0.15, False)):
        table = np.array([[c.estimate, c.conf_low, c.conf_high] for c in model.coefficients])[shown]
        drawn = ~lost[shown] | (not before)
        middle, low, high = (table * units[:, None])[drawn].T
        if drawn.any():
            at = np.flatnonzero(drawn) + shift
            marks.append(
                Intervals(
                    at, middle, low, high, "model" if before else "repair", "Before" if before else "After"
                )
            )
    now = [
        f"{name} is {number(after.coefficients[i].estimate)}"
        for name, i in zip(names, shown, strict=True)
        if lost[i]
    ]
    return Chart(
        key,
        "Estimates before and after",
        [Panel(Axis("Log-odds, per standard deviation for a number"), Axis(categories=names), marks)],
        "A coefficient with no finite estimate has no mark before the repair.",
        f"After the repair the coefficient of {listing(now, 3)}.",
    )
