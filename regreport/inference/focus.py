"""The answer to a question about one variable: adjusted means, contrasts, slopes and ratios."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from regreport.core.errors import OptionError
from regreport.core.threads import one_thread
from regreport.design.evaluation import Evaluator
from regreport.design.expressions import Variable
from regreport.design.learning import name_levels
from regreport.inference.effects import steps_of
from regreport.inference.fit import ESTIMABLE, Fit
from regreport.inference.hypotheses import Hypothesis, wald_test
from regreport.inference.margins import (
    DIFFERENCE,
    Margin,
    Setting,
    estimable_values,
    half_width,
    interacts,
    mean_margins,
    term_margins,
)

MOST_LEVELS = 30


@dataclass(frozen=True)
class Figure:
    """NaN where it is not estimable."""

    term: str
    by: str | None
    class_: str | None  # where there are more than two
    estimate: float
    std_error: float
    conf_low: float
    conf_high: float
    p_value: float
    p_adjusted: float = math.nan  # Tukey's, among the pairs of levels
    kind: str = ""  # of a ratio

    @property
    def key(self) -> tuple[str, str | None, str | None]:
        return self.term, self.by, self.class_

    @property
    def sign(self) -> int:
        """Of the whole interval; 0 if it holds zero."""
        return int(self.conf_low > 0) - int(self.conf_high < 0)


@dataclass(frozen=True)
class Answer:
    variable: str
    means: tuple[Figure, ...]
    contrasts: tuple[Figure, ...]
    slopes: tuple[Figure, ...]
    ratios: tuple[Figure, ...]
    heterogeneity: Hypothesis | None  # that the parts of --by are all alike
    pairs: Mapping[str, tuple[str, str]]  # each contrast's earlier and later level

    @property
    def changes(self) -> tuple[Figure, ...]:
        return self.contrasts or self.slopes

    @property
    def main(self) -> Figure | None:
        """The change that lies most standard errors from zero or, without those, the largest."""
        known = [figure for figure in self.changes if math.isfinite(figure.estimate)]
        return max(
            known, key=lambda f: abs(f.estimate) / (f.std_error if f.std_error > 0 else 1), default=None
        )


def levels_of(fit: Fit, variable: str) -> dict[str, Any]:
    """Each level's name and value; none for a number with more than two values."""
    steps = steps_of(fit, variable)
    if not steps:
        raise OptionError(f"{variable} has one value in the rows used, so it has no effect to estimate.")
    if len(steps) >= MOST_LEVELS:
        raise OptionError(f"{variable} has over {MOST_LEVELS} levels, too many to compare in pairs.")
    return {
        name: value for *values, names in steps if names for name, value in zip(names, values, strict=True)
    }


def parts_of(fit: Fit) -> dict[str | None, tuple[str, Any] | None]:
    """The levels of --by, or all rows as one part."""
    if (by := fit.options.by) is None:
        return {None: None}
    column = fit.dataset.columns[by]
    values: list[Any] = list(column.levels) or np.unique(fit.dataset.sample[by]).tolist()
    if len(values) > MOST_LEVELS:
        raise OptionError(f"--by {by} has over {MOST_LEVELS} values. Group them in a column of their own.")
    names = (
        column.levels
        or name_levels(Evaluator(fit.dataset.columns, {}, {}), Variable(by), np.array(values)).names
    )
    return {name: (by, value) for name, value in zip(names, values, strict=True)}


@one_thread()
def answer_of(fit: Fit, variable: str, like: Fit | None = None) -> Answer:
    """`like` supplies the levels, so that two models answer one question."""
    levels, parts = levels_of(like or fit, variable), parts_of(like or fit)
    values = fit.dataset.sample[variable]
    # A step that stays inside the domain of a logarithm.
    step = (
        0.0 if levels else min(DIFFERENCE * values.std(), values.min() / 100 if values.min() > 0 else np.inf)
    )
    places = [(value, 0.0) for value in levels.values()] or [(None, -step), (None, step)]
    settings = [Setting(variable, *place, among) for among in parts.values() for place in places]
    found, linear = mean_margins(fit, settings, own_units=True), term_margins(fit, settings)
    if fit.outcome.event:
        found = found[:, 1:]
    pairs = list(combinations(range(len(places)), 2))
    names = list(levels)
    terms = {f"{names[j]} - {names[i]}": (names[i], names[j]) for i, j in pairs} if levels else {}
    earlier, later = np.array([np.add(pair, len(places) * k) for k in range(len(parts)) for pair in pairs]).T
    heads = [(term, part) for part in parts for term in terms or [variable]]
    changes, moves = ((margin[later] - margin[earlier]) / (2 * step or 1) for margin in (found, linear))
    # With a curved link, a change in the mean looks estimable even where the linear predictor's is not.
    changes.value[np.isnan(estimable_values(fit, moves)).any(axis=1)] = np.nan
    figures = _figures(fit, heads, changes, len(levels))
    ratios: list[Figure] = []
    if len(fit.outcome.classes) <= 2 and levels and (kind := _mean_ratio(fit)):
        with np.errstate(all="ignore"):
            logs = found.mapped(np.log(found.value), 1 / found.value)
        ratio = logs[later] - logs[earlier]
        ratios += _ratios(fit, heads, Margin(ratio.value + 0 * changes.value, ratio.gradient), kind)
    if fit.outcome.width == 1 and fit.family.link.multiplies_odds:
        ratios += _ratios(fit, heads, moves, "odds ratio")
    elif not levels and not fit.outcome.classes and (kind := _mean_ratio(fit)) and kind != "risk ratio":
        ratios += _ratios(
            fit, heads, moves / ((fit.outcome.scale and fit.outcome.scale.log_slope) or 1), kind
        )
    means = _figures(fit, [(name, part) for part in parts for name in levels], found) if levels else ()
    return Answer(
        variable,
        means,
        figures if levels else (),
        () if levels else figures,
        tuple(ratios),
        _heterogeneity(fit, variable, changes, len(parts)),
        terms,
    )


def _mean_ratio(fit: Fit) -> str:
    """What people call the ratio of two of its means, if they use one."""
    if fit.outcome.event or fit.outcome.trials:
        return "risk ratio"
    if fit.family.link.multiplies:
        return "rate ratio" if fit.design.offsets else "ratio of means"
    return "ratio of means" if fit.outcome.scale and fit.outcome.scale.log_slope else ""


def _figures(
    fit: Fit, heads: Sequence[tuple[str, str | None]], margin: Margin, levels: int = 0
) -> tuple[Figure, ...]:
    estimates = estimable_values(fit, margin)
    gradient = np.nan_to_num(margin.gradient)
    errors, widths = fit.covariance.error_of(gradient) + 0 * estimates, half_width(fit, gradient)
    ratios = estimates / np.where((errors > 0) & fit.solution.inference, errors, np.nan)
    reference = fit.covariance.reference(gradient)
    chances = reference.p_value(ratios)
    adjusted = chances if levels == 2 else np.nan * chances
    if levels > 2:
        from scipy.stats import studentized_range

        ranges = np.abs(ratios) / reference.stretch * 2**0.5
        adjusted = np.maximum(studentized_range.sf(ranges, levels, reference.degrees), chances)
    numbers = np.stack([estimates, errors, estimates - widths, estimates + widths, chances, adjusted], -1)
    classes = fit.outcome.classes if numbers.shape[1] > 1 else [None]
    return tuple(
        Figure(*head, class_, *row)
        for head, rows in zip(heads, numbers.tolist(), strict=True)
        for class_, row in zip(classes, rows, strict=True)
    )


def _ratios(fit: Fit, heads: Sequence[tuple[str, str | None]], logs: Margin, kind: str) -> Iterator[Figure]:
    """The intervals are symmetric in the logarithm."""
    for figure in _figures(fit, heads, logs):
        value, low, high = np.exp(
            np.minimum([figure.estimate, figure.conf_low, figure.conf_high], 700)
        ).tolist()
        yield replace(
            figure,
            estimate=value,
            std_error=value * figure.std_error,
            conf_low=low,
            conf_high=high,
            kind=kind,
        )


def _heterogeneity(fit: Fit, variable: str, changes: Margin, parts: int) -> Hypothesis | None:
    """None where the model has no interaction through which the parts could differ."""
    values = estimable_values(fit, changes).reshape(parts, -1)
    known = np.isfinite(values).all(axis=1)
    if known.sum() < 2 or not interacts(fit.design, variable) or not fit.solution.inference:
        return None
    values, gradients = values[known], changes.gradient.reshape(*values.shape, -1)[known]
    gaps = (gradients[1:] - gradients[0]).reshape(-1, gradients.shape[-1])
    gaps[np.abs(gaps) < ESTIMABLE * np.abs(gradients).max(axis=(0, 1))] = 0
    return wald_test(
        fit, f"the same for every {fit.options.by}", Margin((values[1:] - values[0]).ravel(), gaps)
    )
