"""Quantile regression: what its numbers are about."""

from collections.abc import Sequence

from regreport.analysis import Analysis
from regreport.core.document import Equation, Part
from regreport.core.words import listing
from regreport.diagnostics.naming import tex
from regreport.story.designs.base import Teller
from regreport.story.script.special_fits import quantile_lines
from regreport.story.voice import Voice


def _modelled(voice: Voice) -> str:
    fit = voice.fit
    predictors = listing(map(voice.name, fit.design.formula.predictors), 8)
    return (
        f"The model predicts the {fit.family.centre} of "
        f"{voice.response}{f' from {predictors}' if predictors else ''}: the value that "
        f"{100 * float(fit.options.quantile or 0):.6g}% of like {'cases' if voice.plain else 'rows'} fall "
        "below. Its effects are on that value, and not on whoever is at it."
    )


def _mathematics(analysis: Analysis) -> Sequence[Part]:
    share = tex(float(analysis.fit.options.quantile or 0))
    return [
        Equation(
            rf"\rho(e) = e \, (\tau - 1_{{e < 0}}), \quad \tau = {share}",
            "The pinball loss of a residual e. Its mean is least where a share τ of the rows lie below.",
        ),
        Equation(
            rf"\min_b \sum_i w_i \, \rho(y_i - x_i^\top b) = {tex(analysis.fit.statistics.deviance)}",
            "This is a linear program. Moving a row further from the line, on its own side, changes nothing.",
        ),
        Equation(
            r"V = \tau (1 - \tau) H^{-1} J H^{-1}, \quad J = \sum_i w_i^2 x_i x_i^\top, \quad "
            r"H = \sum_i w_i f_i x_i x_i^\top",
            "The covariance for independent rows. Each density f comes from the distance between that row's "
            "fitted quantiles just above and below τ.",
        ),
    ]


QUANTILES = Teller(
    suits=lambda fit: fit.options.quantile,
    modelled=_modelled,
    mathematics=_mathematics,
    methods=lambda analysis: f"The model is of the {analysis.fit.family.centre}.",
    script=quantile_lines,
)
