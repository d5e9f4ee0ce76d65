"""The evidence behind a classifier's checks, and what a repair does to it."""

import numpy as np

from regreport.analysis import Analysis
from regreport.core.document import Axis, Chart
from regreport.diagnostics.findings import Remedy
from regreport.diagnostics.plots.binned import numeric_predictors
from regreport.diagnostics.plots.probabilities import binned_panel, residual_bins, shown_classes
from regreport.story.effects.estimates import separated_chart


def classes_before_after(analysis: Analysis, remedy: Remedy, key: str) -> Chart | None:
    """Residuals for a repair that adds terms, and estimates for one that keeps them."""
    fit, after = analysis.fit, remedy.fit
    if after.outcome.width != fit.outcome.width:
        return None
    if after.design.names == fit.design.names:
        return separated_chart(fit, after, key)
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
    along = (chances[1] - chances[0])[:, k]
    axis = Axis("Change that the repair makes to the probability", style="percent")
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
