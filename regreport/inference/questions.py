"""Where a variable is set to ask about it: its levels or steps, their pairs, and the parts of --by."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations, permutations
from typing import Any

import numpy as np
import pandas as pd

from regreport.core.errors import OptionError
from regreport.core.words import listing
from regreport.design.evaluation import Evaluator
from regreport.design.expressions import Variable
from regreport.design.learning import name_levels
from regreport.inference.bands import jumps
from regreport.inference.derived import derived_from, parent_of
from regreport.inference.effects import power_of_ten, steps_of
from regreport.inference.fit import Fit
from regreport.inference.margins import DIFFERENCE, Margin, Setting, averaging_weights, term_margins

MOST_LEVELS = 30
FEW_VALUES, ROWS_PER_VALUE = 12, 5  # a number with more values than the first needs the second for each
Part = Mapping[str, Any]  # the fields of a setting that make it about one value of --by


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
        return held_parts(fit, by, quartiles if quartiles[1:] else steps_of(fit, by)[0][:2])
    if len(values) > MOST_LEVELS:
        raise OptionError(f"--by {by} has over {MOST_LEVELS} levels. Group them in a column of their own.")
    names = column.levels or _names(fit, by, values)
    return {name: {"among": (by, value)} for name, value in zip(names, values, strict=True)}


def _names(fit: Fit, by: str, values: Sequence[float]) -> Sequence[str]:
    return name_levels(Evaluator(fit.dataset.columns, {}, {}), Variable(by), np.array(values)).names


def held_parts(fit: Fit, by: str, values: Sequence[float]) -> dict[str | None, Part]:
    """Named with as few digits as tell them apart."""
    decimals = 2 - math.floor(math.log10(min(np.diff(values))))
    names = _names(
        fit, by, np.round(values, 0 if fit.dataset.columns[by].kind == "date" else decimals).tolist()
    )
    return {name: {"held": (by, value)} for name, value in zip(names, values, strict=True)}


def level_pairs(fit: Fit, variable: str, names: Sequence[str]) -> tuple[list[tuple[int, int]], str | None]:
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


def between_levels(fit: Fit, variable: str, levels: Mapping[str, Any]) -> Question:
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


def along_number(fit: Fit, variable: str, like: Fit) -> tuple[Question, float]:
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
        between_levels(fit, variable, {n: levels[n] for n in names})
        if names
        else along_number(fit, variable, fit)[0]
    )
