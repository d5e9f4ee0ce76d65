"""Tables that are already in Python: pandas, polars, Arrow, Dask and dicts of columns."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from regreport.core.errors import DataError
from regreport.data.parse.levels import order_levels
from regreport.data.read.contents import ROW_NAMES, Contents, distinct_names


def read_object(data: Any) -> Contents:
    package = type(data).__module__.partition(".")[0]
    if package in ("dask", "dask_expr") and hasattr(data, "columns"):
        return _read_dask(data)
    if package == "polars" and hasattr(data, "collect"):
        data = data.collect()
    if package == "polars" and hasattr(data, "schema"):
        # Arrow has no whole numbers of 128 bits.
        data = data.cast({name: str for name, kind in data.schema.items() if str(kind).endswith("Int128")})
    if isinstance(data, Mapping) or (isinstance(data, np.ndarray) and data.dtype.names) or _is_records(data):
        try:
            data = pd.DataFrame(dict(data) if isinstance(data, Mapping) else data)
        except (ValueError, TypeError) as error:
            raise DataError(f"The columns do not make a table: {error}. Give lists of one length.") from None
    if isinstance(data, pd.DataFrame):
        return read_frame(data)
    if hasattr(data, "__arrow_c_stream__") and (hasattr(data, "columns") or hasattr(data, "schema")):
        table = pa.table(data)
        contents = describe_schema(table.schema)
        return replace(contents, table=pa.table(plain_columns(table), contents.names))
    raise DataError(
        f"The data is of type {type(data).__name__}. Give a path, a pandas, polars, Arrow or Dask table, "
        "or a dict of named columns."
    )


def describe_schema(schema: pa.Schema) -> Contents:
    """Names for an Arrow table. Columns that were a pandas index label the rows."""
    naming = distinct_names(schema.names)
    index = [name for name in (schema.pandas_metadata or {}).get("index_columns", ()) if name in naming.names]
    index += [ROW_NAMES] if ROW_NAMES in naming.names else []
    empty = {name for name, field in zip(naming.names, schema, strict=True) if pa.types.is_null(field.type)}
    return Contents(
        naming.names,
        row_names=index[0] if len(index) == 1 else None,
        hidden=naming.hidden | empty | set(index),
        repeated=naming.repeated,
    )


def read_frame(frame: pd.DataFrame) -> Contents:
    naming = distinct_names([_heading(name) for name in frame.columns])
    columns = {name: _cells(series) for name, (_, series) in zip(naming.names, frame.items(), strict=True)}
    index = frame.index
    # A named index can be used like a column, as in time="date".
    extra = {
        _heading(name): _cells(pd.Series(index.get_level_values(level)))
        for level, name in enumerate(index.names)
        if name is not None and _heading(name) not in columns
    }
    if ROW_NAMES not in columns and not index.equals(pd.RangeIndex(len(index))):
        labels = [", ".join(map(str, key)) for key in index] if index.nlevels > 1 else index
        extra[ROW_NAMES] = _cells(pd.Series(labels))
    table = pa.table(columns | extra)
    # pandas gives this name to the row names of a CSV file.
    unnamed = {ROW_NAMES} | ({"Unnamed: 0"} & set(naming.names[:1]))
    return Contents(
        tuple(table.column_names),
        table=table,
        row_names=ROW_NAMES if ROW_NAMES in table.column_names else None,
        hidden=naming.hidden | set(extra) | unnamed,
        repeated=naming.repeated,
    )


def _is_records(data: object) -> bool:
    return isinstance(data, list) and bool(data) and isinstance(data[0], Mapping)


def _heading(name: object) -> str:
    return " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name)


def plain_columns(table: pa.Table) -> list[pa.ChunkedArray]:
    """With what pandas says of them: its categories are stored in their order, and other dictionaries not."""
    described = (table.schema.pandas_metadata or {}).get("columns", ())
    categories = {each.get("field_name") for each in described if each.get("pandas_type") == "categorical"}
    return [
        _in_stored_order(cells)
        if field.name in categories and pa.types.is_dictionary(field.type)
        else _plain_cells(field, cells)
        for field, cells in zip(table.schema, table.columns, strict=True)
    ]


def _in_stored_order(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if not (cells.num_chunks and _is_arranged(cells.chunk(0).dictionary)):
        return cells
    return pa.chunked_array(
        pa.DictionaryArray.from_arrays(part.indices, part.dictionary, ordered=True) for part in cells.chunks
    )


def _is_arranged(levels: pa.Array) -> bool:
    """Categories that are merely sorted, as pandas leaves them, were given no order by anyone."""
    texts = tuple(map(str, levels.to_pylist()))
    return texts != order_levels(texts, ())


def _plain_cells(field: pa.Field, cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """A pandas period as its first moment. Arrow cannot pick rows from string views, which polars uses."""
    tags = field.metadata or {}
    if getattr(field.type, "extension_name", "") == "pandas.period":
        return pa.chunked_array([_cells(pd.Series(field.type.to_pandas_dtype().__from_arrow__(cells)))])
    if tags.get(b"ARROW:extension:name") == b"pandas.period":
        ordinals = cells.fill_null(pd.NaT.value).to_numpy()
        periods = pd.PeriodIndex.from_ordinals(
            ordinals, freq=json.loads(tags[b"ARROW:extension:metadata"])["freq"]
        )
        return pa.chunked_array([_cells(periods.to_series())])
    return cells.cast(pa.large_string()) if pa.types.is_string_view(cells.type) else cells


def _cells(series: pd.Series, keep_order: bool = True) -> pa.Array:
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        categories = pd.Series(dtype.categories)
        levels = _cells(categories) if categories.dtype.kind in "iufM" else _as_text(categories)
        codes = series.array.codes
        ordered = bool(dtype.ordered) or (keep_order and _is_arranged(levels))
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), levels, ordered=ordered)
    if isinstance(dtype, pd.PeriodDtype):
        series = series.dt.to_timestamp()
    elif isinstance(dtype, pd.SparseDtype):
        series = series.sparse.to_dense()
    elif isinstance(dtype, np.dtype) and dtype.kind in "iuf":
        return pa.array(
            series.to_numpy(
                f"f{min(max(dtype.itemsize, 4), 8)}" if dtype.kind == "f" else dtype.newbyteorder("=")
            )
        )
    try:
        return _as_text(series) if isinstance(dtype, pd.IntervalDtype) else pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        return _as_text(series)  # mixed values are typed as a file's cells are


def _as_text(series: pd.Series) -> pa.Array:
    cells = zip(series, series.isna(), strict=True)
    return pa.array([None if gap else str(cell).encode(errors="replace") for cell, gap in cells], pa.string())


def _read_dask(frame: Any) -> Contents:
    index = {_heading(frame.index.name)} if frame.index.name not in (None, *frame.columns) else set()
    frame = frame.reset_index() if index else frame
    naming = distinct_names([_heading(name) for name in frame.columns])
    originals = dict(zip(naming.names, frame.columns, strict=True))
    # Categories that Dask does not know differ between partitions, so they give no order.
    known = {
        name
        for name, dtype in zip(naming.names, frame.dtypes, strict=True)
        if isinstance(dtype, pd.CategoricalDtype) and name not in naming.hidden | naming.repeated
        if frame[originals[name]].cat.known
    }

    def partitions(names: Sequence[str]) -> list[Any]:
        from dask.delayed import delayed

        convert = delayed(partial(_partition_table, {name: originals[name] for name in names}, known))
        return [convert(part) for part in frame[[originals[name] for name in names]].to_delayed()]

    return Contents(
        naming.names, partitions=partitions, hidden=naming.hidden | index, repeated=naming.repeated
    )


def _partition_table(
    originals: Mapping[str, object], known: Collection[str], frame: pd.DataFrame
) -> pa.Table:
    return pa.table({name: _cells(frame[original], name in known) for name, original in originals.items()})
