"""Levels that are used as a scale: an ordered response, and whatever stands inside `as.numeric()`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from regreport.core.errors import DataError
from regreport.core.words import Caution, listing
from regreport.data.dataset import Column, Dataset
from regreport.data.parse.meaning import affirmative, is_non_answer, rating_order
from regreport.design.evaluation import inside_factor
from regreport.design.expressions import Call, Expression, Variable, quote, walk

_MOST_SHOWN = 50


def scored(expressions: Sequence[Expression]) -> Iterator[Expression]:
    """Whatever stands inside `as.numeric()`."""
    for node in (node for expression in expressions for node in walk(expression)):
        if isinstance(node, Call) and node.function == "as.numeric":
            yield node.arguments[0]


def text_column(dataset: Dataset, rating: Expression) -> Column | None:
    inner = inside_factor(rating)
    column = dataset.columns[inner.name] if isinstance(inner, Variable) else None
    return column if column and column.kind == "text" else None


def non_answers(column: Column, rating: Expression) -> list[str]:
    """Levels such as "Don't know", which have no place on a scale unless `levels=` gives them one."""
    return [level for level in column.levels if is_non_answer(level) and level not in _listed(rating)]


def _listed(rating: Expression) -> tuple[object, ...]:
    listed = dict(rating.settings).get("levels", ()) if isinstance(rating, Call) else ()
    return listed if isinstance(listed, tuple) else (listed,)


def scale_order(column: Column, rating: Expression) -> tuple[str, ...]:
    """The column's levels from lowest to highest, before any `levels=` is applied."""
    levels, listed = column.levels, _listed(rating)
    if listed and set(levels).issubset(listed):
        return levels
    if not listed and (found := rating_order(levels, column.ordered)):
        return found
    if len(levels) <= 2:  # either order gives the same fit, and the report says which was taken
        return levels[::-1] if len(levels) == 2 and affirmative(levels) == 0 else levels
    spelled = [f"'{level}'" if '"' in level else f'"{level}"' for level in levels[:_MOST_SHOWN]]
    unlisted = listing(level for level in levels if level not in listed)
    why = f"levels= leaves out {unlisted}" if listed else "neither their type nor their words give one"
    raise DataError(
        f"The levels of {column.name} need an order, and {why}. In its place write "
        f"factor({quote(column.name)}, levels=[{', '.join(spelled)}]), rearranged from lowest to highest."
    )


def with_ratings_in_order(dataset: Dataset, response: Expression) -> Dataset:
    if (column := text_column(dataset, response)) is None:
        return dataset
    ordered = replace(column, levels=scale_order(column, response))
    return with_order_stated(replace(dataset, columns={**dataset.columns, column.name: ordered}), response)


def with_order_stated(dataset: Dataset, rating: Expression) -> Dataset:
    if (column := text_column(dataset, rating)) is None or _listed(rating):
        return dataset
    sentence = Caution(
        f"The levels of {column.name} were taken in the order {' < '.join(scale_order(column, rating))}.",
        f"factor({quote(column.name)}, levels=[...]) gives another.",
    )
    if rating_order(column.levels, column.ordered):
        return replace(dataset, reading=tuple(dict.fromkeys([*dataset.reading, sentence])))
    return replace(dataset, warnings=tuple(dict.fromkeys([sentence, *dataset.warnings])))
