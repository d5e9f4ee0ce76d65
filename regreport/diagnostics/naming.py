"""What a report calls things: checks, terms, rows, values and the response."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from regreport.core.document import Axis
from regreport.core.words import (
    are_years,
    digits_apart,
    exact_percent,
    listing,
    number,
    number_beside,
    trimmed,
)
from regreport.data.dataset import Column, Dataset
from regreport.data.subsets import row_labels
from regreport.design.evaluation import inside_factor
from regreport.design.expressions import name_of
from regreport.design.matrix import Term
from regreport.diagnostics.findings import Check
from regreport.inference.fit import Fit

MOST_ROWS_NAMED = 4
CURRENCIES = ("$", "€", "£", "¥")


def level_text(fit: Fit) -> str:
    return exact_percent(fit.options.level)


def interval_name(fit: Fit) -> str:
    return f"{level_text(fit)} {'credible interval' if fit.options.penalty == 'bayes' else 'CI'}"


def term_label(term: Term) -> str:
    return " × ".join(name_of(inside_factor(factor)) for factor in term.factors) or "Intercept"


def response_name(fit: Fit) -> str:
    """The column itself, where a transformed response has a way back to it."""
    scale = fit.outcome.scale
    if fit.outcome.trials:  # the column counts events, but the model is of their share
        return f"{fit.outcome.name} share"
    return scale.name if scale and scale.name else fit.outcome.name


def in_units(value: float, column: Column | None, exact: bool = False, beside: float = 0.0) -> str:
    """An amount, or a difference, of a column. A difference of percentages is in points. `beside` is the
    other end of its interval."""
    unit = column.unit if column else None
    text = number_beside(value, beside) if beside else number(_rounded(value))
    text = trimmed(text) if exact else text
    if column and column.kind == "date":
        return f"{text} {'day' if value == 1 else 'days'}"
    if unit in CURRENCIES:
        return f"−{unit}{text[1:]}" if value < 0 else f"{unit}{text}"
    return f"{text} {'percentage points' if unit == '%' else unit}" if unit else text


def response_amount(value: float, fit: Fit, beside: float = 0.0) -> str:
    return in_units(value, fit.dataset.columns.get(response_name(fit)), beside=beside)


def _rounded(value: float) -> float:
    """Estimates in a sentence: 23,400 and not 23,417."""
    return float(f"{value:.3g}") if abs(value) >= 1000 else value


def value_texts(values: Sequence[float], column: Column, digits: int = 4) -> list[str]:
    """Values that stand side by side, so that either all are written as years or none is."""
    if column.kind == "number" and are_years(values, column.name):
        # The ends of a move keep their fractions, which are part of its length.
        return [trimmed(f"{value:.{2 if len(values) > 1 else 0}f}") for value in values]
    return [_value_text(float(value), column, digits) for value in values]


def value_text(value: float, column: Column, digits: int = 4) -> str:
    """A value of a numeric column."""
    return value_texts([value], column, digits)[0]


def _value_text(value: float, column: Column, digits: int) -> str:
    if column.kind == "date":
        return str(pd.Timestamp(value, unit="D").round("s")).removesuffix(" 00:00:00")
    if column.kind == "boolean":
        return str(bool(value))
    return trimmed(number(value, digits))


def column_axis(column: Column, name: str = "") -> Axis:
    label = f"{name or column.name} ({column.unit})" if column.unit else name or column.name
    return Axis(label, style="date" if column.kind == "date" else "number")


def row_names(dataset: Dataset, rows: Iterable[int]) -> list[str]:
    """`row 12`, or the row's id where there is one and the sample holds it."""
    numbers = [int(row) for row in rows]
    if dataset.label is None:
        return [f"row {row}" for row in numbers]
    known = dataset.sample.loc[dataset.sample.index.isin(numbers), [dataset.label.name]]
    labels = dict(zip(known.index, row_labels(dataset, known), strict=True))
    return [
        f"row {row}" if labels.get(row, str(row)) == str(row) else f"{labels[row]} (row {row})"
        for row in numbers
    ]


def check_summary(fit: Fit, check: Check) -> str:
    """A check names rows by number; the reader knows them by their `--id`."""
    if not (fit.options.id and 0 < len(check.rows) <= MOST_ROWS_NAMED):
        return check.summary
    names = row_names(fit.dataset, check.rows)
    if names == [f"row {row}" for row in check.rows]:
        return check.summary
    return f"{check.summary} {'The row is' if len(names) == 1 else 'The rows are'} {listing(names)}."


def rows_text(rows: Iterable[int], limit: int = 6) -> str:
    """`row 3`, `rows 3, 8 and 9`."""
    numbers = list(rows)
    return f"{'row' if len(numbers) == 1 else 'rows'} {listing(numbers, limit)}"


def interval_text(low: float, high: float) -> str:
    digits = digits_apart(low, high)
    return f"{number(low, digits)} to {number(high, digits)}" if np.isfinite([low, high]).all() else "–"


def sample_note(fit: Fit) -> str:
    dataset = fit.dataset
    return f"Drawn from a sample of {len(dataset.sample):,} rows." if dataset.sampled else ""


def tex(value: float, digits: int = 4) -> str:
    """A number inside an equation."""
    if not np.isfinite(value):
        return r"\text{undefined}" if np.isnan(value) else r"\infty" if value > 0 else r"-\infty"
    text = number(value, digits).replace("−", "-").replace(",", r"\,")
    mantissa, _, exponent = text.partition("e")
    return rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent else text


def steps_text(phrases: Sequence[str], limit: int = 9) -> str:
    """Repairs in a row. One may hold an "and" or an "on", which a comma then sets apart from the last."""
    text = listing(phrases, limit)
    if phrases[1:limit] and not phrases[limit:] and any(" and " in one or " on " in one for one in phrases):
        return f"{', '.join(phrases[:-1])}, and {phrases[-1]}"
    return text
