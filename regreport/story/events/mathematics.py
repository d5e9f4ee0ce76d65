"""For a student: the likelihood of censored values, in this data's numbers."""

from regreport.core.document import Equation, Paragraph, Part, Section
from regreport.core.words import count, number
from regreport.diagnostics.naming import tex
from regreport.inference.fit import Fit
from regreport.story.findings.families import words_of


def censored_mathematics(fit: Fit) -> Section:
    family, statistics = fit.family, fit.statistics
    censored = count(statistics.censored or 0, "censored row")
    if family.has_baseline:
        parts: list[Part] = [
            Equation(
                r"h_i(t) = h_0(t) \, e^{\eta_i}, \quad \eta_i = x_i^\top \beta",
                "The hazard is the rate of events among those still at risk. The baseline h₀ may have any "
                "shape.",
            ),
            Paragraph(
                "At each event, the partial likelihood asks why it befell this row of all those at risk, "
                f"R. The baseline cancels out of that. The {censored}, with d = 0, count among those at "
                "risk for as long as they were followed. Efron's rule shares that out where events are "
                "tied."
            ),
        ]
    else:
        value = r"\log t_i" if family.kind == "events" else "y_i^*"
        parts = [
            Equation(
                rf"{value} = x_i^\top \beta + \sigma z_i, \quad \hat\sigma \approx {tex(statistics.sigma)}",
                "The errors z have a fixed distribution.",
            ),
            Paragraph(
                f"A value that was seen{', with d = 1,' if family.kind == 'events' else ''} adds its "
                f"density to the likelihood. The {censored} add only the chance of lying beyond where they "
                "were cut off."
            ),
        ]
    if density := words_of(family).density:
        parts.append(
            Equation(
                rf"\ell = \sum_i \left[ {density} \right] \approx {tex(statistics.log_likelihood, 6)}",
                "The estimates maximize this.",
            )
        )
    if family.kind == "events" and (
        first := next((c for c in fit.reported if c.term != "Intercept" and c.std_error > 0), None)
    ):
        parts.append(
            Paragraph(
                f"The coefficient of {first.label} is {number(first.estimate)}, and its exponential is the "
                f"{family.link.ratio.lower()} for one unit more."
            )
        )
    if family.kind == "events":
        parts.append(
            Equation(
                r"\mathrm{RMST} = \int_0^T \frac{1}{n} \sum_i S_i(t) \, dt",
                "An adjusted curve averages every row's chance S of no event. The area under it is the "
                "mean time with no event, up to T.",
            )
        )
    return Section("family_mathematics", "The likelihood, in these numbers", parts)
