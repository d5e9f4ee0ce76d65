"""Learn a formula's levels and bases from the training rows: one pass for each depth of nesting."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats
from regreport.core.errors import DataError, FormulaError
from regreport.core.limits import MAX_FACTOR_LEVELS
from regreport.core.words import listing
from regreport.data.dataset import Column, Dataset
from regreport.data.frequencies import counts_of
from regreport.design.bases import LEARNED, Basis, Cuts, Extent, extent_of, learn_basis, unit_range
from regreport.design.evaluation import CONDITIONS, Evaluator, Levels, inside_factor
from regreport.design.expressions import Call, Expression, Variable, name_of, spell, variables_of, walk
from regreport.design.ratings import scale_order, scored, text_column


def learn(dataset: Dataset, expressions: Sequence[Expression]) -> Evaluator:
    evaluator = Evaluator({name: dataset.columns[name] for name in variables_of(*expressions)}, {}, {})
    for rating in scored(expressions):
        if column := text_column(dataset, rating):
            evaluator = _saved_scores(dataset, evaluator, column, rating) or _learn_scores(
                evaluator, column, rating
            )
    calls = (node for expression in expressions for node in walk(expression) if isinstance(node, Call))
    waiting = {
        call.text: call
        for call in calls
        if call.function in LEARNED or (call.function == "C" and not evaluator.is_text(inside_factor(call)))
    }
    while waiting:
        ready = [
            call
            for call in waiting.values()
            if not any(spell(node) in waiting for node in walk(call.arguments[0]))
        ]
        evaluator = _learn_calls(dataset, evaluator, ready)
        waiting = {text: call for text, call in waiting.items() if call not in ready}
    levels = dict(evaluator.levels)
    for expression in expressions:
        inner = inside_factor(expression)
        if isinstance(inner, Variable) and evaluator.is_text(inner):
            names = evaluator.columns[inner.name].levels
            levels.setdefault(spell(expression), _in_order(dataset, expression, Levels(names, names)))
    return Evaluator(evaluator.columns, evaluator.bases, levels)


def _learn_scores(evaluator: Evaluator, column: Column, rating: Expression) -> Evaluator:
    order = scale_order(column, rating)
    levels = _reordered(rating, Levels(order, order))
    if not isinstance(rating, Variable):
        return replace(evaluator, levels={**evaluator.levels, spell(rating): levels})
    own = dict(column.codes) if order == column.levels else {}
    codes = tuple((level, own.get(level, float(place))) for place, level in enumerate(order, 1))
    return replace(
        evaluator,
        columns={**evaluator.columns, column.name: replace(column, codes=codes)},
        levels={**evaluator.levels, f"as.numeric({spell(rating)})": levels},  # effects start from the lowest
    )


def _saved_scores(
    dataset: Dataset, evaluator: Evaluator, column: Column, rating: Expression
) -> Evaluator | None:
    """A level that no row has any more keeps its place on the scale."""
    saved, texts = dataset.precedent, (spell(rating), f"as.numeric({spell(rating)})")
    if column.name not in saved.columns:
        return None
    return replace(
        evaluator,
        columns={**evaluator.columns, column.name: saved.columns[column.name]},
        levels={**evaluator.levels, **{text: saved.levels[text] for text in texts if text in saved.levels}},
    )


def name_levels(evaluator: Evaluator, expression: Expression, values: Floats) -> Levels:
    """Numbers as levels, named as the user would write them."""
    while isinstance(expression, Call) and expression.function in ("I", "C"):
        expression = expression.arguments[0]
    kind = evaluator.columns[expression.name].kind if isinstance(expression, Variable) else "number"
    if kind == "boolean" or getattr(expression, "function", "") in CONDITIONS:
        names = [str(bool(value)) for value in values]
    elif kind == "date":
        names = [str(pd.Timestamp(value, unit="D").round("s")).removesuffix(" 00:00:00") for value in values]
    else:
        names = [repr(float(value)).removesuffix(".0") for value in values]
    return Levels(values.tolist(), names)


def _learn_calls(dataset: Dataset, evaluator: Evaluator, calls: Sequence[Call]) -> Evaluator:
    samples = [evaluator.numbers(call.arguments[0], dataset.sample) for call in calls]
    units, freq = [unit_range(sample) for sample in samples], dataset.roles.freq

    def summarize(frame: pd.DataFrame) -> list[Any]:
        columns = (evaluator.numbers(call.arguments[0], frame) for call in calls)
        return [
            np.unique(x)[: MAX_FACTOR_LEVELS + 1]
            if call.function == "C"
            else extent_of(call, x, unit, counts_of(frame, freq))
            for call, x, unit in zip(calls, columns, units, strict=True)
        ]

    def merge(earlier: list[Any], later: list[Any]) -> list[Any]:
        return [
            a.merge(b) if isinstance(a, Extent) else np.union1d(a, b)[: MAX_FACTOR_LEVELS + 1]
            for a, b in zip(earlier, later, strict=True)
        ]

    bases, levels = dict(evaluator.bases), dict(evaluator.levels)
    for call, sample, summary in zip(calls, samples, dataset.rows.reduce(summarize, merge), strict=True):
        if call.function != "C":
            bases[call.text] = basis = _saved_basis(dataset, call, summary) or learn_basis(
                call, summary, sample
            )
            if isinstance(basis, Cuts):
                places = np.arange(len(basis.breaks) - 1.0).tolist()
                own = Levels(places, list(map(basis.name, places)))
                levels[call.text] = dataset.precedent.levels.get(call.text, own)
            continue
        if len(summary) > MAX_FACTOR_LEVELS or len(summary) == dataset.rows_used > 20:
            many = (
                f"more than {MAX_FACTOR_LEVELS:,} levels"
                if len(summary) > MAX_FACTOR_LEVELS
                else "a level for every row"
            )
            raise DataError(
                f"{call.text} has {many}, as an id or a measurement would. Use "
                f"{name_of(call.arguments[0])} as a number, group its values, or leave it out."
            )
        levels[call.text] = _in_order(dataset, call, name_levels(evaluator, call, summary))
    return Evaluator(evaluator.columns, bases, levels)


def _saved_basis(dataset: Dataset, call: Call, extent: Extent) -> Basis | None:
    """Bands that were counted out over the old range stretch, at either end, to hold the new one."""
    saved: Basis | None = dataset.precedent.bases.get(call.text)
    if not isinstance(saved, Cuts) or any(isinstance(value, tuple) for _, value in call.settings):
        return saved
    low, *inner, high = saved.breaks
    return Cuts([min(low, math.nextafter(extent.low, -math.inf)), *inner, max(high, extent.high)])


def _in_order(dataset: Dataset, expression: Expression, levels: Levels) -> Levels:
    """That of a saved model, with any new levels last, or else the formula's."""
    if not (saved := dataset.precedent.levels.get(spell(expression))):
        return _reordered(expression, levels)
    places = {value: place for place, value in enumerate(saved.values)}
    order = sorted(range(len(levels.values)), key=lambda i: places.get(levels.values[i], len(places)))
    return Levels([levels.values[i] for i in order], [levels.names[i] for i in order])


def _reordered(expression: Expression, levels: Levels) -> Levels:
    """Apply the `levels=` or `ref=` of a `C()`."""
    settings = dict(expression.settings) if isinstance(expression, Call) else {}
    listed = settings.get("levels", ())
    wanted = [
        *([settings["ref"]] if "ref" in settings else []),
        *(listed if isinstance(listed, tuple) else [listed]),
    ]
    order = []
    for level in wanted:
        known = levels.names if isinstance(level, str) else levels.values
        if level not in known:
            raise FormulaError(
                f"{spell(expression)} names the level {level}, which does not occur in the rows used. "
                f"The levels are {listing(levels.names, 12)}."
            )
        order.append(known.index(level))
    order = list(dict.fromkeys([*order, *range(len(levels.names))]))
    return Levels([levels.values[i] for i in order], [levels.names[i] for i in order])
