"""Does each predictor act alike at every threshold of an ordered response?"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from regreport.core.arrays import Floats
from regreport.core.document import Axis, Chart, Intervals, Panel
from regreport.core.words import count, listing, number
from regreport.design.matrix import Term
from regreport.diagnostics.checks.base import Checker, Figures
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Check
from regreport.estimators.irls import probe
from regreport.families.binomial import Binomial
from regreport.inference.fit import Fit, critical_value

NAME = "proportional_odds"
ALPHA = 0.01
# In log-odds: the root mean square by which a term's part differs between the thresholds.
LARGE_DIFFERENCE = 0.15


@dataclass(frozen=True)
class Departure:
    term: Term
    p_value: float
    size: float
    estimates: Floats  # of its most uneven column, at each threshold
    errors: Floats
    label: str


def departures(fit: Fit) -> list[Departure]:
    """Brant's test: a binary fit at each threshold, and Wald's χ² that a term's coefficients are equal."""
    sample, kept = fit.problem.sample, np.flatnonzero(fit.solution.estimable)
    x, fits, pulls = sample.x[:, kept], [], []
    for threshold in range(len(fit.outcome.classes) - 1):
        block = replace(sample, x=x, y=1.0 * (sample.y > threshold), family=Binomial())
        if (found := probe(block, np.zeros((len(kept), 1)))).converged:
            fits.append(found.coefficients[:, 0])
            pulls.append(block.linearize(found.coefficients).scores(x) @ found.root @ found.root.T)
    result = []
    for term in fit.design.terms if len(fits) > 1 else ():
        if term.factors and len(own := np.flatnonzero(np.isin(kept, term.columns))):
            estimates, scores = np.array(fits)[:, own], np.array(pulls)[:, :, own]
            steps, noise = np.diff(estimates, axis=0).ravel(), np.hstack(list(np.diff(scores, axis=0)))
            statistic = float(steps @ np.linalg.pinv(noise.T @ noise, hermitian=True) @ steps)
            parts = (x[:, own] - x[:, own].mean(axis=0)) @ (estimates - estimates.mean(axis=0)).T
            size = np.sqrt(np.mean(parts**2) * max(1 - len(steps) / (statistic or 1), 0))
            worst = int((estimates.std(axis=0) * x[:, own].std(axis=0)).argmax())
            errors = np.linalg.norm(scores[:, :, worst], axis=1)
            result.append(
                Departure(
                    term,
                    float(chdtrc(len(steps), statistic)),
                    float(size),
                    estimates[:, worst],
                    errors,
                    fit.design.labels[kept[own[worst]]],
                )
            )
    return sorted(result, key=lambda found: found.p_value)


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
        panels.append(Panel(Axis("Threshold", style="integer"), Axis("Log-odds"), marks, one.label))
    look_for = (
        "Each is a separate logistic fit, of being above that threshold. With proportional odds they agree."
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
