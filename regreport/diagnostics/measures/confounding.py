"""How strong an omitted confounder must be to explain an answer away."""

import math
from dataclasses import dataclass, replace

from regreport.inference.derived import derived_from
from regreport.inference.effects import steps_of
from regreport.inference.figures import Figure
from regreport.inference.fit import Fit
from regreport.inference.focus import Focus, focus_of
from regreport.inference.margins import Setting, mean_margins
from regreport.inference.questions import levels_of, parts_of


@dataclass(frozen=True)
class Confounding:
    """How strong an omitted confounder must be to bring the estimate to no effect."""

    # The share of the remaining variance of both focus and response that it must explain (Cinelli and
    # Hazlett).
    robustness_value: float = math.nan
    # The risk ratio that it must have with each of them (VanderWeele and Ding).
    e_value: float = math.nan


def confounding_of(fit: Fit, focus: Focus) -> Confounding:
    main = focus.main
    if main is None or not main.sign or fit.statistics.perfect_fit or fit.estimator.target != "mean":
        return Confounding()
    return (_robustness_value if fit.family.least_squares else _e_value)(fit, focus, main)


def _robustness_value(fit: Fit, focus: Focus, main: Figure) -> Confounding:
    if not fit.estimator.has_sandwich:
        return Confounding()
    plain = replace(fit, given_covariance=fit.covariance_as("classical"))
    classical = focus_of(plain, focus.variable, focus.by)
    error = next(figure.std_error for figure in classical.changes if figure.key == main.key)
    square = (main.estimate / error) ** 2 / fit.statistics.df_residual  # Cohen's partial f²
    return Confounding(robustness_value=(math.sqrt(square**2 + 4 * square) - square) / 2)


def _e_value(fit: Fit, focus: Focus, main: Figure) -> Confounding:
    if fit.family.is_censored and fit.family.kind != "events":  # a cut-off measurement has no ratio of risks
        return Confounding()
    levels, part = levels_of(fit, focus.variable), parts_of(fit, focus.by)[main.by]
    ends = (
        [levels[name] for name in focus.pairs[main.term]] if levels else steps_of(fit, focus.variable)[0][:2]
    )
    derived = derived_from(fit, focus.variable)
    settings = [Setting(focus.variable, end, derived=derived, **part) for end in ends]
    means = mean_margins(fit, settings, own_units=True).value
    pair = means[:, fit.outcome.classes.index(main.class_) if main.class_ else -1]
    pair = 1 - pair if fit.family.kind == "events" else pair  # the risks of the event
    ratio = float(pair.max() / pair.min()) if pair.min() > 0 else math.nan
    return Confounding(e_value=ratio + math.sqrt(ratio * (ratio - 1)))
