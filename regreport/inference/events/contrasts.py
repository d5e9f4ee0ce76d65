"""What setting one variable does to the chance of no event by the horizon, and to the mean time up to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regreport.core.arrays import Floats
from regreport.inference.effects import moving_with, steps_of
from regreport.inference.events.curves import restricted_means
from regreport.inference.figures import Figure, figures_of
from regreport.inference.fit import Fit, critical_value, two_sided
from regreport.inference.margins import Margin, Setting, estimable_values, mean_margins
from regreport.inference.questions import levels_of

MOST_VALUES = 6


@dataclass(frozen=True)
class Survival:
    """Each tuple has a figure for every value, and then one for the last value less the first."""

    variable: str
    values: Mapping[str, Any]  # by name
    is_number: bool
    chances: tuple[Figure, ...]
    times: tuple[Figure, ...]  # restricted mean survival times


def compared_values(fit: Fit, variable: str, pair: Sequence[str] = ()) -> tuple[dict[str, Any], bool]:
    """The levels, or that pair of them, or else a number's quartiles; and whether it is the last."""
    steps = steps_of(fit, variable)
    if steps and not steps[0][2]:
        return {f"{value:.6g}": value for value in steps[0][:2]}, True
    if pair:
        return {name: levels_of(fit, variable)[name] for name in pair}, False
    named = [(name, value) for *ends, names in steps for name, value in zip(names or (), ends, strict=True)]
    return dict(named), False


def settings_for(fit: Fit, variable: str, values: Mapping[str, Any]) -> list[Setting]:
    derived = moving_with(fit, variable)
    return [Setting(variable, value, derived=derived) for value in values.values()]


def survival_by(fit: Fit, variable: str, pair: Sequence[str] = ()) -> Survival | None:
    """None for a variable with one value, or too many to tell."""
    values, is_number = compared_values(fit, variable, pair)
    if not 1 < len(values) <= MOST_VALUES:
        return None
    settings, (first, *_, last) = settings_for(fit, variable, values), values
    names = [*values, f"{last} - {first}"]
    margin = _with_difference(mean_margins(fit, settings))
    chances = figures_of(fit, [(name, None) for name in names], margin)
    unknown = 0 * estimable_values(fit, margin)[:, 0]
    return Survival(variable, values, is_number, chances, _times(fit, settings, names, unknown))


def _with_difference(margin: Margin) -> Margin:
    return Margin(*(np.concatenate([part, part[-1:] - part[:1]]) for part in (margin.value, margin.gradient)))


def _times(
    fit: Fit, settings: Sequence[Setting], names: Sequence[str], unknown: Floats
) -> tuple[Figure, ...]:
    """Imputations are pooled by Rubin's rules."""
    values, variances = [], []
    for draw in fit.draws or (fit,):
        areas, size = _with_difference(restricted_means(draw, settings)), draw.covariance.parameters
        size = len(draw.design.names) if draw.family.has_baseline else size
        gradient = np.nan_to_num(areas.gradient[:, 0])
        values.append(areas.value[:, 0])
        variances.append(
            draw.covariance.error_of(gradient[:, :size]) ** 2 + np.sum(gradient[:, size:] ** 2, axis=1)
        )
    between = np.var(values, axis=0, ddof=1) * (1 + 1 / len(values)) if fit.draws else 0
    estimates = np.mean(values, axis=0) + unknown
    errors = np.sqrt(np.mean(variances, axis=0) + between) + unknown
    reach = critical_value(fit.options.level, fit.covariance.degrees) * errors
    chances = two_sided(estimates / np.where(errors > 0, errors, np.nan), fit.covariance.degrees)
    chances[:-1] = np.nan
    numbers = np.column_stack([estimates, errors, estimates - reach, estimates + reach, chances]).tolist()
    return tuple(Figure(name, None, None, *row) for name, row in zip(names, numbers, strict=True))
