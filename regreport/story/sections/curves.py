"""The fitted curve, and the basis functions that it is made of."""

from __future__ import annotations

import numpy as np

from regreport.analysis import Analysis
from regreport.core.document import Axis, Chart, Line, Mark, Panel, Part, Rule, Section
from regreport.core.words import count, listing
from regreport.design.bases import BASES
from regreport.design.expressions import Call, Variable, name_of
from regreport.diagnostics.naming import column_axis
from regreport.inference.fit import Fit
from regreport.inference.smearing import is_curved
from regreport.story.effects.curves import GRID, MOST_CURVES
from regreport.story.kinds.catalogue import narrator_of

MOST_FUNCTIONS = 24
BASIS_NAMES = {
    "poly": "polynomial",
    "bs": "B-spline",
    "cr": "natural spline",
    "ns": "natural spline",
    "gaussian": "Gaussian",
    "sigmoid": "sigmoid",
}


def curves_section(analysis: Analysis) -> Section | None:
    fit = analysis.view
    # The rows need not lie along a causal effect.
    charts = [
        None if fit.estimator.is_causal else narrator_of(fit).curve(fit, "curve", "model"),
        _basis_chart(fit),
    ]
    parts: list[Part] = [chart for chart in charts if chart]
    title = (
        "Basis functions" if not charts[0] else "The fitted line" if _is_straight(fit) else "The fitted curve"
    )
    return Section("curve", title, parts) if parts else None


def _is_straight(fit: Fit) -> bool:
    plain = all(isinstance(factor, Variable) for term in fit.design.formula.terms for factor in term)
    return plain and fit.family.link.adds and not is_curved(fit)


def _basis_chart(fit: Fit) -> Chart | None:
    evaluator, panels, described = fit.design.evaluator, [], []
    factors = dict.fromkeys(factor for term in fit.design.formula.terms for factor in term)
    for call in [f for f in factors if isinstance(f, Call) and f.function in BASES][:MOST_CURVES]:
        inner = call.arguments[0]
        x = evaluator.numbers(inner, fit.dataset.sample)
        grid = np.linspace(x.min(), x.max(), GRID)
        heights = evaluator.bases[call.text](grid)
        size, label = heights.shape[1], "Value"
        if call.function == "poly":
            heights, label = heights / np.abs(heights).max(axis=0), "Value ÷ its largest"
        drawn = np.unique(np.linspace(0, size - 1, MOST_FUNCTIONS).round().astype(int))
        marks: list[Mark] = [Line(grid, heights[:, j], int(place)) for place, j in enumerate(drawn)]
        axis = (
            column_axis(fit.dataset.columns[inner.name])
            if isinstance(inner, Variable)
            else Axis(name_of(inner))
        )
        panels.append(Panel(axis, Axis(label), [Rule("y", 0.0), *marks], call.text))
        some = f" ({len(drawn)} of them drawn)" if len(drawn) < size else ""
        described.append(f"{count(size, f'{BASIS_NAMES[call.function]} function')} of {name_of(inner)}{some}")
    if not panels:
        return None
    look_for = (
        "The model multiplies each of these fixed functions by a coefficient and adds them up. A function "
        "that is flat in some region leaves the shape there alone; one that spans the range lets distant "
        "rows bend it."
    )
    return Chart("bases", "Basis functions", panels, look_for, f"The model uses {listing(described)}.")
