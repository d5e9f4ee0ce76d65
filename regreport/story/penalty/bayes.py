"""A Bayesian linear regression, beside least squares."""

import numpy as np

from regreport.core.document import (
    Axis,
    Chart,
    Fact,
    Facts,
    Intervals,
    Line,
    Panel,
    Paragraph,
    Part,
    Rule,
    Table,
    present,
)
from regreport.core.words import number, percent, sentences
from regreport.diagnostics.naming import interval_text, level_text
from regreport.estimators.penalties.bayes import Precisions
from regreport.estimators.penalties.record import PenaltyRecord
from regreport.inference.fit import Fit
from regreport.inference.views.description import column_spreads, median_width_ratio
from regreport.story.penalty.words import held_out_fact, leading_rows, sizes_of

MOST_INTERVALS = 20
SHOWN_LOG_EVIDENCE = 25


def bayes_parts(fit: Fit, record: PenaltyRecord, found: Precisions) -> list[Part]:
    scaled = "standardized coefficient" if fit.options.standardize else "coefficient"
    introduction = (
        f"Before the data, each {scaled} is taken to be normal around zero. The width of that prior and the "
        "size of the noise are the pair under which these data are most probable. The credible intervals "
        "treat that pair as known, so they are somewhat too narrow when rows or columns are few."
    )
    weighted = ", at weight 1" if fit.options.weights else ""
    facts = [
        Fact("Prior precision α", number(found.alpha), f"standard deviation {number(found.alpha**-0.5)}"),
        Fact(
            "Noise precision β",
            number(found.beta),
            f"standard deviation {number(found.beta**-0.5)}{weighted}",
        ),
        Fact(
            "Effective degrees of freedom", number(record.degrees), f"as ridge at λ = {number(found.lambda_)}"
        ),
        *held_out_fact(fit, fit.unpenalized, "for least squares"),
    ]
    parts: list[Part | None] = [
        Paragraph(introduction, "lead"),
        Facts(facts),
        _interval_chart(fit, fit.unpenalized),
        _table(fit, fit.unpenalized),
        _evidence_chart(found),
    ]
    return present(*parts)


def _interval_chart(fit: Fit, plain: Fit | None) -> Chart | None:
    spread = column_spreads(fit)
    order = np.argsort(-np.abs(fit.solution.coefficients[:, 0] * spread), kind="stable")
    order = order[(fit.solution.estimable & (spread > 0))[order]]
    if not len(order):
        return None
    shown, marks = order[:MOST_INTERVALS], []
    for k, model in enumerate([fit, plain] if plain else [fit]):
        table = np.array([(c.estimate, c.conf_low, c.conf_high) for c in model.coefficients]).T * spread
        estimate, low, high = table[:, shown]
        at = np.arange(len(shown)) + (0.32 * k - 0.16 if plain else 0.0)
        marks.append(
            Intervals(
                at, estimate, low, high, "guide" if k else "model", "least squares" if k else "posterior"
            )
        )
    compared = (
        f"are typically {percent(ratio)} as wide as the confidence intervals of least squares"
        if plain and (ratio := median_width_ratio(fit, plain, order)) >= 0
        else "stand alone, because least squares gives no intervals here"
    )
    shows = sentences(
        f"The {level_text(fit)} credible intervals {compared}.",
        len(shown) < len(order) and f"The {len(shown)} largest of {len(order):,} coefficients are drawn.",
    )
    labels = [fit.design.labels[i] for i in shown]
    return Chart(
        "penalty-posterior",
        "The posterior beside least squares" if plain else "The posterior",
        [Panel(Axis("Coefficient per standard deviation"), Axis(categories=labels), [Rule("x", 0), *marks])],
        "Where the data decide a coefficient, the prior changes little. Where they do not, it draws the "
        "estimate toward zero and narrows the interval.",
        shows,
    )


def _table(fit: Fit, plain: Fit | None) -> Table:
    shown, cut = leading_rows(sizes_of(fit, fit.solution.coefficients)[:, 0])
    level = level_text(fit)
    header = ["Term", "Posterior mean", f"{level} credible interval"]
    header += ["Least squares", f"{level} confidence interval"] if plain else []
    rows = []
    for i in shown:
        rows.append([fit.design.labels[i]])
        for c in (model.coefficients[i] for model in (fit, plain) if model):
            rows[-1] += [number(c.estimate), interval_text(c.conf_low, c.conf_high)]
    note = sentences(cut, not plain and "The rows are too few for least squares.")
    title = "Posterior and least-squares coefficients" if plain else "Posterior coefficients"
    return Table("penalty-coefficients", title, header, rows, note=note.strip())


def _evidence_chart(found: Precisions) -> Chart:
    near = np.flatnonzero(found.log_evidence > -SHOWN_LOG_EVIDENCE)
    span = slice(max(near[0] - 1, 0), near[-1] + 2)
    shows = {
        None: f"The evidence peaks at λ = {number(found.lambda_)}.",
        "prior": "The evidence has no peak: it rises toward a prior that allows no effects.",
        "noise": "The evidence has no peak: it rises toward a model with no noise.",
    }[found.at_limit]
    return Chart(
        "penalty-evidence",
        "Evidence for each strength of prior",
        [
            Panel(
                Axis("λ (narrower prior to the right)", log=True),
                Axis("Log evidence, less its maximum"),
                [
                    Line(found.lambdas[span], found.log_evidence[span]),
                    Rule("x", found.lambda_, "alert", "used"),
                ],
            )
        ],
        "The evidence is the probability of the data, averaged over the prior. The flatter its peak, the "
        "less the data say about how narrow the prior should be.",
        shows,
    )
