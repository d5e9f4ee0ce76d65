"""Binned residuals of a fitted classifier."""

from __future__ import annotations

from regreport.core.arrays import Floats
from regreport.core.document import Part
from regreport.diagnostics.plots.probabilities import binned_residual_chart
from regreport.inference.fit import Fit

MOST_PREDICTORS = 12


def numeric_predictors(fit: Fit) -> list[str]:
    frame = fit.dataset.sample
    return [
        v
        for v in fit.design.formula.predictors
        if not fit.design.is_categorical(v) and frame[v].nunique() > 2
    ]


def binned_residuals(fit: Fit, chances: Floats, suspects: tuple[str, ...]) -> list[Part]:
    sample = fit.problem.sample
    if chances.max(axis=1).min() > 1 - 1e-9:
        return []
    named = {part for term in suspects for part in term.split(":")}
    variables = sorted(numeric_predictors(fit), key=lambda name: name not in named)[:MOST_PREDICTORS]
    against = {name: fit.dataset.sample[name].to_numpy(float) for name in variables}
    dates = [name for name in variables if fit.dataset.columns[name].kind == "date"]
    # A missed interaction shows along neither of its variables, only along their product.
    for pair in (term.split(":") for term in suspects):
        if len(pair) == 2 and all(name in against for name in pair):
            first, second = (against[name] - against[name].mean() for name in pair)
            against[f"{pair[0]} × {pair[1]}, centred"] = first * second
    classes = fit.outcome.classes
    return [
        binned_residual_chart(
            sample.y, chances, sample.weight, classes, against, dates=dates, clusters=sample.cluster
        )
    ]
