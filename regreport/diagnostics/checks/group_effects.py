"""Are the groups' random effects enough in number, and free of outliers?"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from regreport.core.arrays import Floats
from regreport.core.document import Axis, Chart, Line, Mark, Panel, Points, Table
from regreport.core.words import cell, count, percent
from regreport.diagnostics.checks.base import Checker, Figures
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.inference.fit import Fit

NAME = "group_effects"
FEW_GROUPS, ALPHA = 6, 0.01


def _effects(fit: Fit) -> Iterator[tuple[str, str, Floats]]:
    for found in fit.design.groups:
        for name, values in zip(fit.design.within(found.term).labels, found.values.T, strict=True):
            yield ":".join(found.term.by), name, values


def check_group_effects(evidence: Evidence) -> Check:
    fit, sentences = evidence.fit, []
    for by, name, values in _effects(fit):
        distances = np.abs(values - np.median(values))
        usual = np.median(distances) / ndtri(0.75)
        if len(values) < FEW_GROUPS:
            sentences.append(f"With {len(values)} groups of {by}, their variance is only roughly known.")
        elif usual and (
            far := int(np.sum(distances / usual > -stdtrit(len(values) / 3, ALPHA / 2 / len(values))))
        ):
            sentences.append(
                f"In its {name.replace('Intercept', 'level')}, {count(far, 'group')} of {by} lies far from "
                "the rest, which inflates the variance between them."
            )
    if not sentences:
        return Check(
            NAME, "pass", "The groups' effects are spread as the model assumes, with none far from the rest."
        )
    return Check(NAME, "note", " ".join(dict.fromkeys(sentences)))


def _figures(evidence: Evidence, *_: object) -> Figures:
    fit, panels = evidence.fit, []
    for by, name, values in _effects(fit):
        expected = ndtri((np.arange(len(values)) + 0.5) / len(values))
        marks: list[Mark] = [
            Points(expected, np.sort(values)),
            Line(expected[[0, -1]], values.std() * expected[[0, -1]]),
        ]
        panels.append(Panel(Axis("Expected under a bell curve"), Axis(name), marks, by))
    record: Any = fit.solution.detail
    rows = [
        [c.group, c.term, cell(c.std_dev, 4), cell(c.correlation, 2), cell(c.groups)] for c in record.rows
    ]
    rows.append(["Residual", "", cell(fit.scale, 4), cell(np.nan), cell(np.nan)])
    share = (
        f"Of the variation that the predictors leave, {percent(fit.statistics.intraclass_correlation)} "
        "lies between the groups (the intraclass correlation)."
    )
    return [
        Table(
            "variance_components",
            "Variance components",
            ["Group", "Term", "Std. deviation", "Correlation", "Groups"],
            rows,
            (0, 1),
        ),
        Chart(
            "group_effects",
            "The groups' effects",
            panels[:4],
            "Each point is a group. If their effects are bell-shaped, as assumed, they follow the line.",
            share,
        ),
    ]


GROUP_EFFECTS = Checker(
    name=NAME,
    title="The groups' effects",
    cause="groups that are few or unusual",
    judge=check_group_effects,
    figures=_figures,
    suits=lambda fit: bool(fit.design.formula.random),
)
