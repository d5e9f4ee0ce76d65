"""What a model says about one variable: adjusted means, contrasts, slopes and ratios."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import logit

from regreport.core.arrays import Floats
from regreport.core.threads import one_thread
from regreport.design.expressions import variables_of
from regreport.inference.events.curves import ratio_names
from regreport.inference.events.ratios import by_period, has_one_ratio
from regreport.inference.figures import Figure, figures_of, ratio_figures
from regreport.inference.fit import ESTIMABLE, Fit
from regreport.inference.hypotheses import Hypothesis, wald_test
from regreport.inference.margins import (
    Margin,
    estimable_values,
    interacts,
    linear_margins,
    mean_margins,
    plotted_rows,
    term_margins,
)
from regreport.inference.mean_errors import absorbed_variance, residual_variances
from regreport.inference.questions import (
    Part,
    Question,
    along_number,
    between_levels,
    held_parts,
    level_pairs,
    levels_of,
    parts_of,
)
from regreport.inference.smeared_errors import mean_covariance
from regreport.inference.smearing import is_curved, is_smeared, keeps_residuals, smearing_of

CANCELLED = 1e-14
POPULATION_ODDS = "population odds ratio"  # of two adjusted means, where the usual one is within a group


@dataclass(frozen=True)
class Focus:
    variable: str
    means: tuple[Figure, ...]
    contrasts: tuple[Figure, ...]
    slopes: tuple[Figure, ...]
    ratios: tuple[Figure, ...]
    heterogeneity: Hypothesis | None  # that the parts of --by are all alike
    pairs: Mapping[str, tuple[str, str]]  # each contrast's earlier and later level
    step: float = 0.0  # of the focus, over which a slope is taken where it has no derivative
    moved: tuple[str, ...] = ()  # the columns that move with the focus
    by: str | None = None
    at_quartiles: bool = False  # whether --by is set to these, rather than splitting the rows
    contrast: str | None = None  # the one that was named
    overall: Hypothesis | None = None  # that all the changes asked about are zero
    # Where two parts have one change each: the second's less the first's, then any ratio of their ratios.
    gaps: tuple[Figure, ...] = ()

    @property
    def changes(self) -> tuple[Figure, ...]:
        return self.contrasts or self.slopes

    @property
    def asked(self) -> tuple[Figure, ...]:
        return tuple(figure for figure in self.changes if self.contrast in (None, figure.term))

    @property
    def main(self) -> Figure | None:
        """Of those, the one that lies most standard errors from zero or, without any, the largest."""
        known = [figure for figure in self.asked if math.isfinite(figure.estimate)]
        return max(
            known, key=lambda f: abs(f.estimate) / (f.std_error if f.std_error > 0 else 1), default=None
        )


@one_thread()
@np.errstate(all="ignore")  # a mean of zero has no logarithm, and its ratios are left empty
def focus_of(
    fit: Fit,
    variable: str,
    by: str | None = None,
    like: Fit | None = None,
    tukey: bool = False,
    grid: Sequence[float] = (),
    rows: pd.DataFrame | None = None,
) -> Focus:
    """`like` supplies the levels, so that two models answer one question. `tukey` is slow. A `grid` of values
    of `by` is for drawing, and so averages over the plotted rows. Other `rows` may be given."""
    levels = levels_of(like or fit, variable)
    parts, rows = (
        (held_parts(fit, str(by), grid), plotted_rows(fit)) if grid else (parts_of(like or fit, by), rows)
    )
    size, names = len(levels) or 2, list(levels)
    pairs, named = level_pairs(like or fit, variable, names)
    question, step = (
        (between_levels(fit, variable, levels), 0.0) if levels else along_number(fit, variable, like or fit)
    )
    in_offset = bool(question.moved.intersection(variables_of(*fit.design.offsets)))
    smearing = smearing_of(fit) if is_smeared(fit) else None
    means = partial(mean_margins, fit, rows=rows, own_units=True, smearing=smearing)
    found = question.margins(means, parts.values())
    linear = question.margins(partial(term_margins, fit, rows=rows, offsets=in_offset), parts.values())
    own = fit
    if smearing:
        fit = replace(fit, given_covariance=mean_covariance(fit, smearing))
        unused = range(len(fit.covariance.factor), found.gradient.shape[-1] - len(fit.draws))
        found = Margin(found.value, np.delete(found.gradient, unused, axis=-1))
    if fit.outcome.event:
        found = found[:, 1:]
    terms = {f"{names[j]} - {names[i]}": (names[i], names[j]) for i, j in pairs} if levels else {}
    earlier, later = np.array([np.add(pair, size * k) for k in range(len(parts)) for pair in pairs]).T
    heads = [(term, part) for part in parts for term in terms or [variable]]
    logs = found.mapped(np.log(found.value), 1 / found.value)
    changes, moves, growth = (_change(m[earlier], m[later]) / question.width for m in (found, linear, logs))
    asked = np.flatnonzero([named in (None, term) for term, _ in heads])
    is_pair = len(parts) == len(asked) == 2 and found.value.shape[1] == 1
    gaps = _gaps(fit, own, [heads[k] for k in asked], changes[asked], moves[asked]) if is_pair else ()
    # With a curved link, a change in the mean looks estimable even where the linear predictor's is not.
    changes.value[np.isnan(estimable_values(fit, moves)).any(axis=1)] = np.nan
    if step and not in_offset:  # a step that no row crosses shows nothing
        changes.value[~moves.gradient.any(axis=(1, 2))] = np.nan
    growth.value[np.isnan(changes.value)] = np.nan
    figures, kind = figures_of(fit, heads, changes, len(levels) * tukey), _mean_ratio(fit, in_offset)
    ratios: list[Figure] = []
    if len(fit.outcome.classes) <= 2 and levels and kind:
        ratios += ratio_figures(fit, heads, growth, kind)
    if fit.outcome.width == 1 and fit.family.link.multiplies_odds:
        ratios += ratio_figures(fit, heads, moves, "odds ratio")
        if fit.design.formula.random and found.value.shape[1] == 1:
            odds = found.mapped(logit(found.value), 1 / (found.value * (1 - found.value)))
            gained = _change(odds[earlier], odds[later]) / question.width
            gained.value[np.isnan(changes.value)] = np.nan
            ratios += ratio_figures(fit, heads, gained, POPULATION_ODDS)
    elif not levels and not fit.outcome.classes and kind and kind != "risk ratio":
        is_mixture = (
            is_curved(fit) or fit.family.parts or (fit.design.formula.varying and fit.family.link.multiplies)
        )
        ratios += ratio_figures(fit, heads, growth if is_mixture else moves, kind)
    if fit.family.kind == "events":
        terms_alone = question.margins(partial(linear_margins, fit, rows=rows), parts.values())
        periods = by_period(fit, _change(terms_alone[earlier], terms_alone[later]) / question.width)
        for name, period in zip(ratio_names(fit, len(periods)), periods, strict=False):
            ratios += ratio_figures(fit, heads, period, name)
    return Focus(
        variable,
        _means(fit, names, parts, found, question) if levels and not fit.options.did else (),
        figures if levels else (),
        () if levels else figures,
        tuple(ratios),
        _heterogeneity(fit, question.moved, changes[asked], len(parts), by),
        terms,
        step,
        tuple(name for name in fit.design.inputs if name in question.moved - {variable}),
        by,
        any("held" in part for part in parts.values()),
        named,
        None if by else _overall(fit, variable, changes[asked]),
        gaps,
    )


def _overall(fit: Fit, variable: str, changes: Margin) -> Hypothesis | None:
    values = estimable_values(fit, changes)
    known = np.isfinite(values)
    if not (known.any() and fit.solution.inference):
        return None
    return wald_test(fit, f"no effect of {variable}", Margin(values[known], changes.gradient[known]))


def _gaps(
    fit: Fit, own: Fit, heads: Sequence[tuple[str, str | None]], changes: Margin, moves: Margin
) -> tuple[Figure, ...]:
    """It may be estimable where neither change is, as beside absorbed effects. `fit` has the covariance
    of the means, and `own` that of the coefficients."""
    head = [(heads[0][0], f"{heads[1][1]} - {heads[0][1]}")]
    gap, linear = (_change(each[:1], each[1:]) for each in (changes, moves))
    gap.gradient[np.abs(gap.gradient) < ESTIMABLE * np.abs(changes.gradient[:1])] = 0
    linear.gradient[np.abs(linear.gradient) < ESTIMABLE * np.abs(moves.gradient[:1])] = 0
    gap.value[np.isnan(estimable_values(fit, linear)).any(axis=1)] = np.nan
    link, scale = fit.family.link, fit.outcome.scale
    slope = (
        scale.log_slope
        if scale and link.adds
        else float(link.multiplies or link.multiplies_odds or has_one_ratio(fit))
    )
    if not slope or fit.outcome.width > 1 or (link.multiplies_odds and fit.design.formula.random):
        return figures_of(fit, head, gap)
    kind = "ratio of odds ratios" if link.multiplies_odds else "ratio of ratios"
    return (*figures_of(fit, head, gap), *ratio_figures(own, head, linear / slope, kind))


def _change(before: Margin, after: Margin) -> Margin:
    """What rounding leaves of a gradient that cancels would look like a lean on an aliased coefficient."""
    change = after - before
    change.gradient[np.abs(change.gradient) < CANCELLED * np.abs(before.gradient)] = 0
    return change


def _means(
    fit: Fit, names: Sequence[str], parts: Mapping[str | None, Part], found: Margin, question: Question
) -> tuple[Figure, ...]:
    if keeps_residuals(fit):
        added = np.sqrt(question.margins(partial(residual_variances, fit), parts.values()).value)
    else:
        variances = [absorbed_variance(fit, part.get("among")) for part in parts.values()]
        added = np.repeat(np.sqrt(variances), len(names))[:, None] * _level_slopes(fit, found)
    return figures_of(fit, [(name, part) for part in parts for name in names], found, added=added)


def _level_slopes(fit: Fit, means: Margin) -> Floats | float:
    """Of these means in a constant that is added to every linear predictor."""
    if fit.design.formula.intercept or not fit.options.absorb:
        return means.gradient[..., 0]
    if scale := fit.outcome.scale if fit.family.least_squares else None:
        return scale.slopes(means.value)
    return means.value if fit.family.link.multiplies else 1.0


def _mean_ratio(fit: Fit, in_offset: bool) -> str:
    """What people call the ratio of two of its means, if they use one."""
    if fit.outcome.event or fit.outcome.trials or ("trials" in fit.family.takes and not fit.family.has_scale):
        return "risk ratio"
    if fit.family.link.multiplies:
        return "rate ratio" if fit.design.offsets and not in_offset else "ratio of means"
    return f"ratio of {fit.family.centre}s" if fit.outcome.scale and fit.outcome.scale.log_slope else ""


def _heterogeneity(
    fit: Fit, moved: set[str], changes: Margin, parts: int, by: str | None
) -> Hypothesis | None:
    """None where the model has no interaction through which the parts could differ."""
    values = estimable_values(fit, changes).reshape(parts, -1)
    known = np.isfinite(values).all(axis=1)
    can_differ = len(moved) > 1 or any(interacts(fit.design, name) for name in moved)
    if known.sum() < 2 or not can_differ or not fit.solution.inference:
        return None
    values, gradients = values[known], changes.gradient.reshape(*values.shape, -1)[known]
    gaps = (gradients[1:] - gradients[0]).reshape(-1, gradients.shape[-1])
    gaps[np.abs(gaps) < ESTIMABLE * np.abs(gradients).max(axis=(0, 1))] = 0
    return wald_test(fit, f"the same for every {by}", Margin((values[1:] - values[0]).ravel(), gaps))
