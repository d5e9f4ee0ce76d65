"""The effects of a mixed model's groups, and their variance."""

import math
from typing import Any

import numpy as np

from regreport.core.document import Chart, Table
from regreport.core.words import cell, count, number, percent, sentences
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.naming import value_text
from regreport.diagnostics.plots.responses import effects_panels
from regreport.inference.fit import Fit
from regreport.story.findings.topics import Figures, Topic


def _far(_: Evidence, by: str, name: str, groups: int) -> str:
    return (
        f"In {'level' if name == 'Intercept' else f'the slope of {name}'}, {count(groups, 'group')} of {by} "
        f"{'lies' if groups == 1 else 'lie'} far from the rest, which inflates the variance between them."
    )


def _quadrature(_: Evidence, laplace: float, exact: float) -> str:
    return (
        "Each group says so little that Laplace's approximation is biased, so the fit uses quadrature. It "
        f"puts the groups' standard deviation at {number(exact)}, where programs that use that approximation "
        f"give about {number(laplace)}."
    )


def _between_few(_: Evidence, name: str, by: str, groups: int) -> str:
    return (
        f"The effect of {name} is learned from only {groups} groups of {by}. The interval takes their "
        "variance as known, so it is somewhat too narrow."
    )


def _average_off(evidence: Evidence, expected: float, observed: float, among: tuple[str, Any] | None) -> str:
    fit, where = evidence.fit, ""
    told = percent if fit.outcome.classes or fit.outcome.trials else number
    if among:
        name, value = among
        where = (
            f" where {name} is "
            f"{value if isinstance(value, str) else value_text(value, fit.dataset.columns[name])}"
        )
    return (
        f"The mean of {fit.outcome.name}{where} is {told(expected)} in the model's population of groups, and "
        f"{told(observed)} in these rows. So the answer leans on the bell curve that is assumed for the "
        "groups. With --cluster in place of the random terms, it would not."
    )


def _spread(fit: Fit) -> str:
    record: Any = fit.solution.detail
    share, first = fit.statistics.intraclass_correlation, record.rows[0]
    if math.isnan(share):
        what = (
            f"each standard deviation of {first.group} multiplies the mean by {number(np.exp(first.std_dev))}"
        )
        return f"In level, {what}." if first.term == "Intercept" else "They are on the scale of the link."
    return (
        f"Of the variation that the predictors leave, {percent(share)} lies between the groups (the "
        f"intraclass correlation{'' if fit.family.least_squares else ', on the scale of the link'})."
    )


def _figures(evidence: Evidence, *_: object) -> Figures:
    fit, panels = evidence.fit, effects_panels(evidence.fit)
    record: Any = fit.solution.detail
    rows = [
        [c.group, c.term, cell(c.std_dev, 4), cell(c.correlation, 2), cell(c.groups)] for c in record.rows
    ]
    look_for = sentences(
        "Each point is a group. If their effects are bell-shaped, as assumed, they follow the line.",
        not fit.family.least_squares
        and "Small groups that are alike in their responses form steps, which are no fault.",
    )
    if fit.family.least_squares:
        rows.append(["Residual", "", cell(fit.scale, 4), cell(np.nan), cell(np.nan)])
    return [
        Table(
            "variance_components",
            "Variance components",
            ["Group", "Term", "Std. deviation", "Correlation", "Groups"],
            rows,
            (0, 1),
            "" if fit.family.least_squares else f"On the scale of the {fit.family.link_name} link.",
        ),
        Chart("group_effects", "The groups' effects", panels[:4], look_for, _spread(fit)),
    ]


GROUP_EFFECTS = Topic(
    name="group_effects",
    title="The groups' effects",
    cause="groups that are few, small or unusual",
    plain="The groups are few, small or very unlike one another, so the figures and their ranges are rough.",
    figures=_figures,
    says={
        "as_assumed": "The groups' effects are spread as the model assumes, with none far from the rest.",
        "few": lambda _, by, groups: f"With {groups} groups of {by}, their variance is only roughly known.",
        "far": _far,
        "singular": lambda _, by: (
            f"For {by}, a variance is estimated as zero or a correlation as ±1. A simpler random term would "
            "fit as well."
        ),
        "quadrature": _quadrature,
        "laplace": (
            "Each group says so little that Laplace's approximation may bias the variances and the "
            "coefficients. A single random intercept is fitted by quadrature, which has no such bias, and "
            "--cluster needs no variance."
        ),
        "average_off": _average_off,
        "between_few": _between_few,
    },
)
