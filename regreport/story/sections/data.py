"""How the data was read, which rows were used and what each column holds."""

from collections.abc import Collection

import numpy as np

from regreport.core.document import Bullets, Paragraph, Part, Section, Table
from regreport.core.words import count, listing, percent, sentences
from regreport.data.dataset import Column, Dataset
from regreport.diagnostics.naming import rows_text, value_texts
from regreport.inference.views.description import range_and_median
from regreport.story.findings.imputing import imputed_clause

MOST_COLUMNS, FOLDED_FROM = 100, 16
KINDS = {"number": "number", "boolean": "yes or no", "text": "category", "date": "date"}


def data_section(dataset: Dataset, role: str = "predictor", instruments: Collection[str] = ()) -> Section:
    """`role` is what the columns that were loaded as predictors are to the reader."""
    lost = dataset.rows_dropped
    opening = sentences(
        f"Of the {dataset.rows_read:,} rows of {dataset.name}, {dataset.rows_used:,} were used and "
        f"{lost:,} ({percent(lost / dataset.rows_read)}) dropped."
        if lost
        else f"All {count(dataset.rows_read, 'row')} of {dataset.name} were used.",
        dataset.imputation and f"{imputed_clause(dataset)}.",
        "Rows are numbered from 1 as they were read, not counting the header.",
    )
    parts: list[Part] = [
        Paragraph(opening),
        Bullets(_dropped(dataset), "Rows dropped"),
        Bullets(dataset.warnings, "Worth a second look"),
        Bullets(dataset.reading, "How the data was read"),
    ]
    table = _columns_table(dataset, role, instruments)
    parts.append(
        Section("data-columns", "Columns", [table], folded=True) if len(table.rows) >= FOLDED_FROM else table
    )
    return Section("data", "Data", parts)


def _dropped(dataset: Dataset) -> list[str]:
    items = []
    for dropped in dataset.dropped:
        if dropped.count:
            shown = dropped.rows[:8]
            such = "such as " if len(shown) < dropped.count else ""
            where = f" ({such}{rows_text(shown, 8)})" if shown else ""
            items.append(f"{count(dropped.count, 'row')}: {dropped.reason}{where}.")
    return items


def _columns_table(dataset: Dataset, given: str, instruments: Collection[str]) -> Table:
    roles = dataset.roles
    named = {"weight": roles.weights, "time": roles.time, "cluster": roles.cluster, "row label": roles.id}
    uses: dict[str, list[str]] = {}
    for role, name in [
        *(("response", name) for name in roles.response),
        *(("instrument" if name in instruments else given, name) for name in roles.predictors),
        *named.items(),
        *(("group", name) for name in roles.groups),
    ]:
        if name and name in dataset.columns:
            uses.setdefault(name, []).append(role)
    rows = []
    for name in list(uses)[:MOST_COLUMNS]:
        column = dataset.columns[name]
        title = f"{name} ({column.label})" if column.label else name
        is_label = uses[name] == ["row label"]
        kind = KINDS[column.kind] + (f", in {column.unit}" if column.unit else "")
        values = "" if is_label else _values(dataset, column)
        rows.append(
            [title, listing(uses[name]), "label" if is_label else kind, values, f"{column.missing:,}"]
        )
    sample = f"a sample of {len(dataset.sample):,} of " if dataset.sampled else ""
    note = sentences(
        f"Values are those of {sample}the rows used.",
        dataset.imputation and "Imputed values are left out.",
        len(uses) > MOST_COLUMNS and f"Only the first {MOST_COLUMNS} of {len(uses):,} columns are listed.",
    )
    header = ["Column", "Role", "Read as", "Values", "Missing"]
    return Table("columns", "Columns used", header, rows, (0, 1, 2, 3), note)


def _values(dataset: Dataset, column: Column) -> str:
    values = dataset.sample[column.name][~dataset.is_imputed(column.name)]
    if column.kind == "text":
        counts = values.value_counts()
        levels = [f"{level} ({counts[level]:,})" for level in counts.index[:4] if counts[level]]
        total = len(column.levels) or int((counts > 0).sum())
        return ", ".join(levels) + (f" and {total - len(levels):,} more" if total > len(levels) else "")
    numbers = values.to_numpy(float)
    distinct, times = np.unique(numbers, return_counts=True)
    if len(distinct) <= 3:
        texts = value_texts(distinct.tolist(), column)
        return ", ".join(f"{text} ({n:,})" for text, n in zip(texts, times, strict=True))
    low, middle, high = value_texts(range_and_median(numbers), column)
    return f"{low} to {high}, median {middle}"
