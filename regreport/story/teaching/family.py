"""For a student: any family's likelihood, in this data's numbers."""

from __future__ import annotations

import math

from regreport.core.document import Equation, Paragraph, Part, Section
from regreport.core.words import number
from regreport.diagnostics.naming import tex
from regreport.inference.fit import Fit
from regreport.story.findings.families import words_of
from regreport.story.teaching.mixtures import mixture_mathematics


def family_mathematics(fit: Fit) -> Section:
    if fit.family.parts or fit.design.formula.random:
        return mixture_mathematics(fit)
    family, sample, statistics = fit.family, fit.problem.sample, fit.statistics
    first, offset = int(sample.row.argmin()), (r" + o_i" if fit.design.offsets else "")
    link = (
        r"\eta_i"
        if fit.outcome.classes and not fit.outcome.event
        else family.link.tex.replace(r"\mu", r"\mu_i") + r" = \eta_i"
    )
    fitted = family.compare(sample.y, fit.means)[1][first]
    parts: list[Part] = [
        Equation(
            rf"{link} = x_i^\top \beta{offset}",
            f"The {family.link_name} link ties each row's mean to its linear predictor η."
            + (" The offset o has no coefficient." if offset else ""),
        ),
        Paragraph(
            f"In row {sample.row[first]}, η is {number(fit.predictor[first, 0], 4)}, which gives "
            f"{number(fitted, 4)} where {family.cell(sample.y[first])} was observed."
        ),
    ]
    if not words_of(family).density:
        parts.append(Paragraph("The estimates maximize the sum of the rows' log-likelihoods."))
    elif math.isnan(statistics.log_likelihood):
        parts.append(
            Equation(
                words_of(family).density,
                "A quasi-family states only a mean and a variance, so it has no likelihood and no AIC.",
            )
        )
    else:
        total = rf"\ell = \sum_i \left[ {words_of(family).density} \right]"
        parts += [
            Equation(total, "The log-likelihood, which the estimates maximize."),
            Equation(rf"\ell \approx {tex(statistics.log_likelihood, 6)}"),
        ]
    parts.append(
        Equation(
            rf"1 - \frac{{D}}{{D_0}} \approx 1 - "
            rf"\frac{{{tex(statistics.deviance, 5)}}}{{{tex(statistics.null_deviance, 5)}}} \approx "
            rf"{tex(statistics.pseudo_r_squared, 3)}",
            "The deviance D measures the distance from a perfect fit, and D₀ is that with no predictors.",
        )
    )
    if math.isfinite(statistics.dispersion):
        use = (
            "Standard errors are multiplied by its root."
            if family.has_scale
            else "The family takes it to be 1."
        )
        parts.append(
            Equation(
                rf"\hat\phi = \frac{{1}}{{n - k}} \sum_i \frac{{(y_i - \mu_i)^2}}{{V(\mu_i)}} \approx "
                rf"{tex(statistics.dispersion)}",
                f"The dispersion, with V the family's variance and k the number of coefficients. {use}",
            )
        )
    return Section("family_mathematics", "The likelihood, in these numbers", parts)
