"""The order of ratings that are written as words."""

import re
from dataclasses import replace

from regreport.data.dataset import Dataset
from regreport.design.expressions import Expression, Variable, quote

SCALES = [
    scale.split(", ")
    for scale in (
        "none, very low, low, medium, moderate, middle, high, very high",
        "strongly disagree, disagree, somewhat disagree, neither agree nor disagree, neutral, somewhat "
        "agree, "
        "agree, strongly agree",
        "very dissatisfied, dissatisfied, neutral, satisfied, very satisfied",
        "very unlikely, unlikely, neutral, somewhat likely, likely, very likely",
        "never, rarely, seldom, occasionally, sometimes, often, usually, always",
        "very poor, very bad, poor, bad, fair, average, good, very good, excellent",
        "none, mild, some, moderate, marked, severe",
        "small, medium, large",
        "too little, about right, too much",
    )
]


def with_ratings_in_order(dataset: Dataset, response: Expression) -> Dataset:
    """Text is sorted by its characters, which is seldom the order of a scale. A usual scale is put in its own
    order, and either way the reader is told."""
    column = dataset.columns[response.name] if isinstance(response, Variable) else None
    if column is None or len(column.levels) < 3 or list(column.levels) != sorted(column.levels):
        return dataset
    if all(level[0].isdigit() for level in column.levels):  # numbered by their author
        return dataset
    words = {re.sub(r"[\s_.-]+", " ", level.casefold()): level for level in column.levels}
    scale = next((scale for scale in SCALES if len(set(words) & set(scale)) == len(column.levels)), [])
    levels = tuple(words[word] for word in scale if word in words) or column.levels
    order = f"The ratings of {column.name} were taken in the order {' < '.join(levels)}"
    advice = (
        f'To give another, write factor({quote(column.name)}, levels=["lowest", ..., "highest"]) left of '
        f"the ~."
    )
    if scale and levels == column.levels:
        return dataset
    if scale:
        columns = {**dataset.columns, column.name: replace(column, levels=levels)}
        return replace(dataset, columns=columns, reading=(*dataset.reading, f"{order}. {advice}"))
    warning = f"{order}, which is only alphabetical. If it is wrong, so is every estimate. {advice}"
    return dataset if warning in dataset.warnings else replace(dataset, warnings=(warning, *dataset.warnings))
