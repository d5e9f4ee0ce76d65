"""For a student: the likelihood of a two-part model, or of a generalized mixed one."""

from typing import Any

from regreport.core.document import Equation, Paragraph, Part, Section
from regreport.core.words import number
from regreport.diagnostics.naming import tex
from regreport.families.two_part import TwoPart
from regreport.inference.fit import Fit
from regreport.story.findings.families import words_of


def mixture_mathematics(fit: Fit) -> Section:
    parts = _two_parts(fit, fit.family) if isinstance(fit.family, TwoPart) else _mixed(fit)
    total = Equation(rf"\ell \approx {tex(fit.statistics.log_likelihood, 6)}")
    return Section("family_mathematics", "The likelihood, in these numbers", [*parts, total])


def _two_parts(fit: Fit, family: TwoPart) -> list[Part]:
    sample, parts = fit.problem.sample, family.split(fit.predictor)
    first, offset = int(sample.row.argmin()), " + o_i" if fit.design.offsets else ""
    passing, amount = (float(values[first]) for values in (parts.passing, parts.amount))
    above = f"q is the chance that {fit.outcome.name} is above zero."
    return [
        Equation(
            rf"\log \mu_i = x_i^\top \beta{offset}",
            f"μ is the mean of a {family.first.title} distribution f, before its zeros are changed.",
        ),
        Equation(r"\log \frac{q_i}{1 - q_i} = z_i^\top \gamma", above)
        if family.is_hurdle
        else Equation(
            r"\log \frac{\pi_i}{1 - \pi_i} = z_i^\top \gamma, \quad q_i = (1 - \pi_i)(1 - f(0))",
            f"π is the chance of an extra zero, and {above}",
        ),
        Paragraph(
            f"In row {sample.row[first]}, q is {number(passing, 4)} and the mean above zero is "
            f"{number(amount, 4)}. Their product is the mean, {number(passing * amount, 4)}, where "
            f"{family.cell(sample.y[first])} was observed."
        ),
        Equation(
            rf"\ell = \sum_i \left[ {words_of(family).density} \right]",
            "The log-likelihood, which the estimates maximize.",
        ),
    ]


def _mixed(fit: Fit) -> list[Part]:
    record: Any = fit.solution.detail
    first, offset = record.rows[0], " + o_i" if fit.design.offsets else ""
    method = (
        f"It is summed over {record.nodes} points about each group's likeliest effect (adaptive quadrature)."
        if record.nodes > 1
        else "Laplace's approximation replaces the integrand by a bell curve about the likeliest effects."
    )
    return [
        Equation(
            rf"\eta_i = x_i^\top \beta + z_i^\top b{offset}, \quad b \sim N(0, \Sigma)",
            f"The {fit.family.link_name} link ties each row to its linear predictor η, which holds the "
            "effects "
            f"b of its groups. For {first.group}, their standard deviation is {number(first.std_dev)}.",
        ),
        Equation(
            r"\ell = \log \int p(y \mid \beta, b) \, p(b \mid \Sigma) \, db",
            f"The effects are not observed, so the likelihood averages over them. The integral has no closed "
            f"form. {method}",
        ),
    ]
