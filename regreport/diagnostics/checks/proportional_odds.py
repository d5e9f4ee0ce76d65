"""Does each predictor act alike at every threshold of an ordered response?"""

from __future__ import annotations

import numpy as np

from regreport.core.document import Axis, Chart, Intervals, Panel
from regreport.core.words import count, listing, number
from regreport.diagnostics.checks.base import Checker, Figures
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.diagnostics.measures.brant import departures
from regreport.inference.fit import critical_value

NAME = "proportional_odds"
ALPHA = 0.01
# In log-odds: the root mean square by which a term's part differs between the thresholds.
LARGE_DIFFERENCE = 0.15


def check_proportional_odds(evidence: Evidence) -> Check:
    if evidence.obstacle or not (found := departures(evidence.fit)):
        return Check(NAME, "skipped", evidence.obstacle or "No two thresholds could be fitted and compared.")
    sure = sorted((one for one in found if one.p_value < ALPHA / len(found)), key=lambda one: -one.size)
    if not sure:
        return Check(NAME, "pass", "Nothing shows a predictor to act differently at different thresholds.")
    worst, terms = sure[0], tuple(one.term.name for one in sure)
    what = (
        f"The effect of {listing(terms, 4)} differs between the thresholds: the coefficient of "
        f"{worst.label} runs from {number(worst.estimates.min())} to {number(worst.estimates.max())}."
    )
    if worst.size < LARGE_DIFFERENCE:
        return Check(NAME, "note", f"{what} One coefficient is still a fair summary.", terms)
    return Check(
        NAME,
        "fail",
        f"{what} One coefficient is only their average.",
        terms,
        harms=("effects", "predictions"),
    )


def _chart(evidence: Evidence, *_: object) -> Figures:
    found = departures(evidence.fit)[:3]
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


PROPORTIONAL_ODDS = Checker(
    name=NAME,
    title="Proportional odds",
    cause="effects that differ between the thresholds",
    plain="Some inputs matter more at one end of the scale than at the other, which one number cannot show.",
    judge=check_proportional_odds,
    figures=_chart,
    suits=lambda fit: bool(fit.family.threshold_names),
)
