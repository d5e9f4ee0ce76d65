"""Is least squares the right kind of model for this response?"""

from __future__ import annotations

import numpy as np
from scipy.special import ndtr

from regreport.core.document import Axis, Chart, Intervals, Line, Mark, Panel
from regreport.core.words import number, percent, trimmed
from regreport.diagnostics.checks.base import Checker, Figures
from regreport.diagnostics.evidence import Evidence
from regreport.diagnostics.findings import Aspect, Check
from regreport.diagnostics.measures.response_kind import IMPOSSIBLE, SMALL_PILE
from regreport.diagnostics.naming import response_name, sample_note

NAME = "response_type"
MOST_BARS = 40
KINDS = {
    "count": ("looks like a count", "A Poisson or negative binomial model is made for counts."),
    "share": ("is a share, held between two limits", "A quasi-binomial model keeps within them."),
    "rating": ("is a rating on a short scale", "An ordinal model needs no equal steps between the ratings."),
    "zeros": (
        "is an amount with a pile at zero",
        "A quasi-Poisson model gives its mean. If zero marks a limit, or a separate decision, it needs a "
        "tobit or a two-part model, which regreport does not fit.",
    ),
    "censored": (
        "seems to be cut off at a limit",
        "If the true values go beyond it, the slopes are too flat. That needs a tobit (censored) "
        "regression, which regreport does not fit.",
    ),
    "binary": ("has two values", "A logistic model keeps each chance between 0 and 1."),
}


def check_response_type(evidence: Evidence) -> Check:
    fit, kind = evidence.fit, evidence.response_kind
    name = fit.outcome.name
    if kind is None:
        return Check(NAME, "pass", f"Nothing in the values of {name} calls for another kind of model.")
    if kind.status:
        summary = (
            f"{name} looks like a duration, and {kind.status} like the mark of whether it had ended. If "
            "some had not, least squares is biased. That needs a survival model such as Cox's, which "
            "regreport does not fit."
        )
        return Check(NAME, "note", summary, (kind.status,), harms=("effects", "predictions"))
    what, advice = KINDS[kind.name]
    pile = (
        f", and is {trimmed(number(kind.limit, 6))} in {percent(kind.pile)} of the rows" if kind.pile else ""
    )
    outside = (
        f", and {percent(kind.outside)} of the predictions are themselves impossible" if kind.outside else ""
    )
    summary = (
        f"{name} {what}{pile}. For {percent(kind.impossible)} of the rows the 95% range reaches values "
        f"that it cannot take{outside}. {advice}"
    )
    harms: tuple[Aspect, ...] = ("effects",) if kind.name == "censored" and kind.pile >= IMPOSSIBLE else ()
    harms += ("predictions", "ranges") if kind.outside >= SMALL_PILE else ("ranges",)
    return Check(NAME, "fail" if kind.matters else "note", summary, harms=harms)


def _chart(evidence: Evidence, check: Check, _: object) -> Figures:
    fit = evidence.fit
    if check.verdict == "pass":
        return []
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
    return [
        Chart(
            "response",
            f"The values of {fit.outcome.name}, observed and expected",
            [Panel(Axis(fit.outcome.name), Axis("Share of rows", style="percent"), marks)],
            "A model of the right kind expects about as many rows at each value as there are.",
            f"The model expects {percent(beyond)} of the rows beyond the values that were "
            f"seen.{sample_note(fit)}",
        )
    ]


RESPONSE_TYPE = Checker(
    name=NAME,
    title="Kind of response",
    cause="a response that least squares does not suit",
    plain="The model is of a kind that does not suit this outcome, so it expects values that cannot occur.",
    short="kind of response",
    brief=lambda evidence, _: (
        f"least squares does not suit the values that {response_name(evidence.fit)} takes"
    ),
    judge=check_response_type,
    figures=_chart,
    suits=lambda fit: fit.family.least_squares,
)
