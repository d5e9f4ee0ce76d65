"""Figures of a response against what its family expects."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, ndtri

from regreport.core.document import Axis, Chart, Intervals, Line, Mark, Panel, Points
from regreport.core.words import count, percent, sentences
from regreport.diagnostics.checks.group_effects import random_effects
from regreport.diagnostics.measures.brant import Departure
from regreport.diagnostics.naming import sample_note
from regreport.inference.fit import Fit, critical_value

MOST_BARS = 40


def response_chart(fit: Fit) -> Chart:
    y, noise = fit.problem.sample.y, fit.scale / np.sqrt(fit.problem.sample.precision)
    values = np.unique(y)
    step = max(float(np.diff(values).min()), float(np.ptp(y)) / MOST_BARS)
    edges = (
        np.arange(
            np.floor((np.quantile(fit.means - 2 * noise, 0.05) - y.min()) / step).clip(-MOST_BARS, 0) - 0.5,
            np.ptp(y) / step + 2,
        )
        * step
        + y.min()
    )
    observed = np.histogram(y, edges)[0] / len(y)
    expected = np.diff([ndtr((edge - fit.means) / noise).mean() for edge in edges])
    at = edges[:-1] + step / 2
    marks: list[Mark] = [
        Intervals(at, observed, 0 * at, observed, "data", "Observed", horizontal=False),
        Line(at, expected, legend="Expected by the model"),
    ]
    beyond = float(
        np.mean(
            ndtr((edges[edges < y.min()][-1] - fit.means) / noise)
            + ndtr((fit.means - y.max() - step / 2) / noise)
        )
    )
    return Chart(
        "response",
        f"The values of {fit.outcome.name}, observed and expected",
        [Panel(Axis(fit.outcome.name), Axis("Share of rows", style="percent"), marks)],
        "A model of the right kind expects about as many rows at each value as there are.",
        sentences(
            f"The model expects {percent(beyond)} of the rows beyond the values that were seen.",
            sample_note(fit),
        ),
    )


def thresholds_chart(found: Sequence[Departure]) -> list[Chart]:
    panels = []
    for one in found:
        at, reach = np.arange(len(one.estimates), dtype=float) + 1, critical_value(0.95, np.inf) * one.errors
        marks = [Intervals(at, one.estimates, one.estimates - reach, one.estimates + reach, horizontal=False)]
        panels.append(Panel(Axis("Threshold", style="integer"), Axis("Coefficient"), marks, one.label))
    look_for = (
        "Each is a separate binary fit, of being above that threshold. With proportional odds they agree."
    )
    return [
        Chart(
            "thresholds",
            "Coefficients at each threshold",
            panels,
            look_for,
            f"Drawn are the {count(len(found), 'term')} that agree least.",
        )
    ]


def effects_panels(fit: Fit) -> list[Panel]:
    panels = []
    for by, name, values in random_effects(fit):
        expected = ndtri((np.arange(len(values)) + 0.5) / len(values))
        marks: list[Mark] = [
            Points(expected, np.sort(values)),
            Line(expected[[0, -1]], values.std() * expected[[0, -1]]),
        ]
        panels.append(Panel(Axis("Expected under a bell curve"), Axis(name), marks, by))
    return panels
