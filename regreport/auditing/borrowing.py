"""The columns that `time`, `cluster` and `id` name, taken from `data` where the model has none such."""

from dataclasses import replace
from typing import Any

import pandas as pd

from regreport.auditing.adapters.foreign import Foreign, as_table, check_order
from regreport.core.errors import DataError, OptionError
from regreport.core.options import Options


def borrow(
    foreign: Foreign, data: Any, options: Options, held_out: bool = False, also: tuple[str, ...] = ()
) -> Foreign:
    named = dict.fromkeys(filter(None, (options.time, options.cluster, options.id, *also)))
    if data is not None and not named:
        raise OptionError(
            "With a model, data only supplies time, cluster, id, by or challenger. Name one, or leave it out."
        )
    table = foreign.table.copy()
    if lacking := [name for name in named if name not in table]:
        given = pd.DataFrame() if data is None else as_table(data, "data")
        if unknown := [name for name in lacking if name not in given]:
            holder = "X_test" if held_out else "The model's own table"
            raise DataError(f'{holder} has no column "{unknown[0]}". Pass a table that has it as data.')
        rows = _same_rows(given, table, held_out)
        for name in lacking:
            table[name] = rows[name].array
    # The loader would drop such rows, and a refit without them would not be the model.
    for name in filter(None, (options.time, options.cluster)):
        if gaps := int(table[name].iloc[foreign.used].isna().sum()):
            raise DataError(f"{name} is missing in {gaps:,} of the model's rows. Give each row a value.")
    return replace(foreign, table=table, borrowed=tuple(lacking))


def _same_rows(data: pd.DataFrame, table: pd.DataFrame, held_out: bool) -> pd.DataFrame:
    """By label, unless the labels may be mere positions; else by position."""
    if data.index.is_unique and table.index.isin(data.index).all():
        rows, shared = data.loc[table.index], table.columns.intersection(data.columns)
        labelled = len(data) > len(table) and not table.index.equals(pd.RangeIndex(len(table)))
        agree = (rows[name].astype(object).equals(table[name].astype(object)) for name in shared)
        if any(agree) if len(shared) else labelled:
            return rows
    if held_out:
        raise DataError("The rows of X_test cannot be found in data. Give both the same row labels.")
    if len(data) != len(table):
        raise DataError(f"data has {len(data):,} rows for the model's {len(table):,}. Pass the same rows.")
    check_order(data, table.index, "data")
    return data
