"""What a model says about one variable: adjusted means, contrasts, slopes and ratios."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, combinations, permutations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from regreport.core.arrays import Floats
from regreport.core.errors import OptionError
from regreport.core.threads import one_thread
from regreport.core.words import listing
from regreport.design.evaluation import Evaluator
from regreport.design.expressions import Variable, variables_of
from regreport.design.learning import name_levels
from regreport.inference.bands import jumps
from regreport.inference.derived import derived_from, parent_of
from regreport.inference.effects import power_of_ten, steps_of
from regreport.inference.events.curves import ratio_names
from regreport.inference.events.ratios import by_period, has_one_ratio
from regreport.inference.fit import ESTIMABLE, Fit
from regreport.inference.hypotheses import Hypothesis, wald_test
from regreport.inference.margins import (
    DIFFERENCE,
    Margin,
    Setting,
    absorbed_variance,
    averaging_weights,
    estimable_values,
    interacts,
    linear_margins,
    mean_margins,
    plotted_rows,
    residual_variances,
    term_margins,
)
from regreport.inference.smeared_errors import mean_covariance
from regreport.inference.smearing import is_curved, is_smeared, keeps_residuals, smearing_of

MOST_LEVELS = 30
FEW_VALUES, ROWS_PER_VALUE = 12, 5  # a number with more values than the first needs the second for each
CANCELLED = 1e-14
POPULATION_ODDS = "population odds ratio"  # of two adjusted means, where the usual one is within a group
Part = Mapping[str, Any]  # the fields of a setting that make it about one value of --by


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


def parts_of(fit: Fit, by: str | None) -> dict[str | None, Part]:
    """The rows at each level of `by`, all rows with a number of many values at its quartiles, or one part."""
    if by is None:
        return {None: {}}
    column, seen = fit.dataset.columns[by], fit.dataset.sample[by]
    values: list[Any] = list(column.levels) or np.unique(seen).tolist()
    is_factor = bool(column.levels) or (by in fit.design.formula.predictors and fit.design.is_categorical(by))
    # Unasked, the few rows at an extreme value would make the story.
    most = MOST_LEVELS if by == fit.options.by else FEW_VALUES
    if not is_factor and len(values) > np.clip(len(seen) // ROWS_PER_VALUE, FEW_VALUES, most):
        counts = fit.problem.sample.counts.astype(int)
        quartiles = np.unique(np.quantile(np.repeat(seen.to_numpy(), counts), [0.25, 0.5, 0.75])).tolist()
        return _held(fit, by, quartiles if quartiles[1:] else steps_of(fit, by)[0][:2])
    if len(values) > MOST_LEVELS:
        raise OptionError(f"--by {by} has over {MOST_LEVELS} levels. Group them in a column of their own.")
    names = column.levels or _names(fit, by, values)
    return {name: {"among": (by, value)} for name, value in zip(names, values, strict=True)}


def _names(fit: Fit, by: str, values: Sequence[float]) -> Sequence[str]:
    return name_levels(Evaluator(fit.dataset.columns, {}, {}), Variable(by), np.array(values)).names


def _held(fit: Fit, by: str, values: Sequence[float]) -> dict[str | None, Part]:
    """Named with as few digits as tell them apart."""
    decimals = 2 - math.floor(math.log10(min(np.diff(values))))
    names = _names(
        fit, by, np.round(values, 0 if fit.dataset.columns[by].kind == "date" else decimals).tolist()
    )
    return {name: {"held": (by, value)} for name, value in zip(names, values, strict=True)}


def _pairs(fit: Fit, variable: str, names: Sequence[str]) -> tuple[list[tuple[int, int]], str | None]:
    """Each earlier and later level, but that a named contrast keeps its own order; and that one's term."""
    pairs, text = list(combinations(range(len(names) or 2), 2)), fit.options.contrast
    if text is None or variable != fit.options.focus:
        return pairs, None
    if not names:
        raise OptionError(
            f"--contrast compares two levels, and {variable} is a number. Use factor({variable})."
        )
    terms = {(i, j): f"{names[j]} - {names[i]}" for i, j in permutations(range(len(names)), 2)}
    loosely = [pair for pair, term in terms.items() if _loose(term) == _loose(text)]
    found = [pair for pair in loosely if terms[pair] == text] or loosely
    if len(found) != 1:
        raise OptionError(
            f'--contrast takes two levels of {variable}, as in "{terms[0, 1]}", not "{text}". Its levels are '
            f"{listing(names, MOST_LEVELS)}."
        )
    return [found[0] if pair[::-1] == found[0] else pair for pair in pairs], terms[found[0]]


def _loose(term: str) -> str:
    return "".join(term.casefold().translate({ord("−"): "-", ord("–"): "-"}).split())


def unit_step(fit: Fit, variable: str) -> float:
    """The power of ten of a numeric focus that sentences speak of."""
    start, end, levels = steps_of(fit, variable)[0]
    return 1.0 if levels else power_of_ten(end - start)


@dataclass(frozen=True)
class Question:
    """The places to set the focus to: its levels, or the two ends of a step."""

    places: list[list[tuple[Setting, float]]]  # each is an average of settings, with these shares
    width: float = 1.0  # of the step

    @property
    def moved(self) -> set[str]:
        return self.places[0][0][0].moved

    def margins(self, of: Callable[[list[Setting]], Margin], parts: Iterable[Part]) -> Margin:
        """Part after part, and within each place after place."""
        mixes = [[(replace(s, **part), share) for s, share in mix] for part in parts for mix in self.places]
        settings, shares = zip(*chain(*mixes), strict=True)
        found, starts = of(list(settings)), np.cumsum([0, *map(len, mixes[:-1])])
        return Margin(
            *(np.add.reduceat((each.T * shares).T, starts) for each in (found.value, found.gradient))
        )


def _between_levels(fit: Fit, variable: str, levels: Mapping[str, Any]) -> Question:
    """A level that has others nested in it is their average, by their rows."""
    for child in fit.design.formula.predictors:
        if child != variable and (parent := parent_of(fit, child, variable)):
            sample, base = fit.dataset.sample, Setting(child, derived=(parent,))
            sizes = pd.Series(averaging_weights(fit.problem.sample)).groupby(sample[child].to_numpy()).sum()
            nests = [sizes[[own for own, of in parent.levels if of == level]] for level in levels.values()]
            if all(map(len, nests)):
                return Question(
                    [
                        [(replace(base, value=own), n / nest.sum()) for own, n in nest.items()]
                        for nest in nests
                    ]
                )
    derived = derived_from(fit, variable)
    return Question([[(Setting(variable, value, derived=derived), 1.0)] for value in levels.values()])


def _along(fit: Fit, variable: str, like: Fit) -> tuple[Question, float]:
    """A derivative where there is one. Else a whole step, within the values seen, and its size."""
    values, base = fit.dataset.sample[variable], Setting(variable, derived=derived_from(fit, variable))
    low, high = fit.dataset.ranges[variable]
    # A step that stays inside the domain of a logarithm.
    half = min(DIFFERENCE * values.std(), (low or values[values > 0].min()) / 100 if low >= 0 else np.inf)
    ends = [replace(base, shift=-half), replace(base, shift=half)]
    edges = fit.dataset.sample.iloc[[values.argmin(), values.argmax()]].assign(**{variable: [low, high]})
    if not jumps(fit, variable) and np.isfinite(term_margins(fit, ends, edges, offsets=True).value).all():
        return Question([[(end, 1.0)] for end in ends], 2 * half), 0.0
    start, end, _ = steps_of(like, variable)[0]
    gap = float(np.diff(np.unique(like.dataset.sample[variable])).min())
    step = min(max(power_of_ten(abs(end - start) / 3), gap), high - low)
    ends = [replace(base, ceiling=high - step), replace(base, shift=step, ceiling=high)]
    return Question([[(end, 1.0)] for end in ends], step), step


def question_of(fit: Fit, variable: str, names: Sequence[str]) -> Question:
    """Between the levels of these names or, with none, along a number."""
    levels = levels_of(fit, variable)
    return (
        _between_levels(fit, variable, {n: levels[n] for n in names})
        if names
        else _along(fit, variable, fit)[0]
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
        (_held(fit, str(by), grid), plotted_rows(fit)) if grid else (parts_of(like or fit, by), rows)
    )
    size, names = len(levels) or 2, list(levels)
    pairs, named = _pairs(like or fit, variable, names)
    question, step = (
        (_between_levels(fit, variable, levels), 0.0) if levels else _along(fit, variable, like or fit)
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
        ratios += _ratios(fit, heads, growth, kind)
    if fit.outcome.width == 1 and fit.family.link.multiplies_odds:
        ratios += _ratios(fit, heads, moves, "odds ratio")
        if fit.design.formula.random and found.value.shape[1] == 1:
            odds = found.mapped(logit(found.value), 1 / (found.value * (1 - found.value)))
            gained = _change(odds[earlier], odds[later]) / question.width
            gained.value[np.isnan(changes.value)] = np.nan
            ratios += _ratios(fit, heads, gained, POPULATION_ODDS)
    elif not levels and not fit.outcome.classes and kind and kind != "risk ratio":
        is_mixture = (
            is_curved(fit) or fit.family.parts or (fit.design.formula.varying and fit.family.link.multiplies)
        )
        ratios += _ratios(fit, heads, growth if is_mixture else moves, kind)
    if fit.family.kind == "events":
        terms_alone = question.margins(partial(linear_margins, fit, rows=rows), parts.values())
        periods = by_period(fit, _change(terms_alone[earlier], terms_alone[later]) / question.width)
        for name, period in zip(ratio_names(fit, len(periods)), periods, strict=False):
            ratios += _ratios(fit, heads, period, name)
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
    return (*figures_of(fit, head, gap), *_ratios(own, head, linear / slope, kind))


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


def figures_of(
    fit: Fit,
    heads: Sequence[tuple[str, str | None]],
    margin: Margin,
    levels: int = 0,
    added: Floats | float = 0.0,
) -> tuple[Figure, ...]:
    estimates = estimable_values(fit, margin)
    gradient = np.nan_to_num(margin.gradient)
    errors = np.hypot(fit.covariance.error_of(gradient), added) + 0 * estimates
    ratios = estimates / np.where((errors > 0) & fit.solution.inference, errors, np.nan)
    upper = fit.covariance.reference(gradient)
    lower = fit.covariance.reference(-gradient) if is_smeared(fit) else upper  # skew lengthens one side
    below, above = (side.critical(fit.options.level) * errors for side in (lower, upper))
    reference = replace(upper, degrees=np.where(estimates > 0, lower.degrees, upper.degrees))
    chances = reference.p_value(ratios)
    adjusted = chances if levels == 2 else np.nan * chances
    if levels > 2:
        from scipy.stats import studentized_range

        ranges = np.abs(ratios) / reference.stretch * 2**0.5
        adjusted = np.maximum(studentized_range.sf(ranges, levels, reference.degrees), chances)
    numbers = np.stack([estimates, errors, estimates - below, estimates + above, chances, adjusted], -1)
    classes = fit.outcome.classes if numbers.shape[1] > 1 else [None]
    return tuple(
        Figure(*head, class_, *row)
        for head, rows in zip(heads, numbers.tolist(), strict=True)
        for class_, row in zip(classes, rows, strict=True)
    )


def _ratios(fit: Fit, heads: Sequence[tuple[str, str | None]], logs: Margin, kind: str) -> Iterator[Figure]:
    """The intervals are those of the logarithm."""
    for figure in figures_of(fit, heads, logs):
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
