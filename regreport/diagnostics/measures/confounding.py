"""How strong an omitted confounder must be to explain an answer away."""

import math
from dataclasses import dataclass, replace

from regreport.inference.effects import steps_of
from regreport.inference.fit import Fit
from regreport.inference.focus import Answer, Figure, answer_of, levels_of, parts_of
from regreport.inference.margins import Setting, mean_margins


@dataclass(frozen=True)
class Confounding:
    """How strong an omitted confounder must be to bring the estimate to no effect."""

    # The share of the remaining variance of both focus and response that it must explain (Cinelli and
    # Hazlett).
    robustness_value: float = math.nan
    # The risk ratio that it must have with each of them (VanderWeele and Ding).
    e_value: float = math.nan


def confounding_of(fit: Fit, answer: Answer) -> Confounding:
    main = answer.main
    if main is None or not main.sign or fit.statistics.perfect_fit:
        return Confounding()
    return (_robustness_value if fit.family.least_squares else _e_value)(fit, answer, main)


def _robustness_value(fit: Fit, answer: Answer, main: Figure) -> Confounding:
    if not fit.estimator.has_sandwich:
        return Confounding()
    classical = answer_of(replace(fit, given_covariance=fit.covariance_as("classical")), answer.variable)
    error = next(figure.std_error for figure in classical.changes if figure.key == main.key)
    square = (main.estimate / error) ** 2 / fit.statistics.df_residual  # Cohen's partial f²
    return Confounding(robustness_value=(math.sqrt(square**2 + 4 * square) - square) / 2)


def _e_value(fit: Fit, answer: Answer, main: Figure) -> Confounding:
    levels, among = levels_of(fit, answer.variable), parts_of(fit)[main.by]
    ends = (
        [levels[name] for name in answer.pairs[main.term]]
        if levels
        else steps_of(fit, answer.variable)[0][:2]
    )
    means = mean_margins(
        fit, [Setting(answer.variable, end, among=among) for end in ends], own_units=True
    ).value
    pair = means[:, fit.outcome.classes.index(main.class_) if main.class_ else -1]
    ratio = float(pair.max() / pair.min()) if pair.min() > 0 else math.nan
    return Confounding(e_value=ratio + math.sqrt(ratio * (ratio - 1)))
