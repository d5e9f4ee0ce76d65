"""Turning a column of cells into values, once its type has been decided."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from regreport.core.arrays import Floats, Ints
from regreport.core.errors import DataError
from regreport.core.words import listing
from regreport.data.dataset import Column, Kind
from regreport.data.parse.date_order import THREE_NUMBERS
from regreport.data.parse.dates import ORDERS, date_text, read_date
from regreport.data.parse.notation import NOTATIONS
from regreport.data.parse.numbers import MISSING_MARKERS, SECONDS, plain_text, read_number
from regreport.data.read.contents import is_text, quoted, tidy

# In a text column "None" or "-" may well be an answer, so fewer markers mean "missing" there.
TEXT_MARKERS = frozenset({"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "?", ".", "#DIV/0!", "#VALUE!"})
_TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0, "t": 1.0, "f": 0.0}
_TRUTHS |= {"1": 1.0, "0": 0.0, "1.0": 1.0, "0.0": 0.0}
_TICKS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
SECONDS_PER_DAY = 86_400
EXACT_WHOLE = 2**53  # past this, whole numbers merge in floating point


class _BadCellError(Exception):
    """What is wrong with a cell, to follow `Row 4 of area holds "8O", `."""


@dataclass(frozen=True)
class Parser:
    """Reads any block of one column in the same way."""

    column: Column
    markers: frozenset[str] = frozenset()  # cells that mean "missing", beyond the usual ones
    plain_points: bool = True  # with no known decimal mark, 1.234 is not a thousand
    order: tuple[str, ...] = ()  # of levels, when the type gives one
    settled: bool = True  # False while later rows could change the decision
    short_years: bool = False  # the century of some dates is assumed
    unproven: str | None = None  # a cell such as 1.234, if only the rest of the file gave the decimal mark
    names_groups: bool = False  # so that no two whole numbers may merge
    stored_as_categories: bool = False
    local: bool = False  # a time keeps the clock and calendar of its own zone, and is not moved to UTC

    def parse(self, cells: pa.ChunkedArray, rows: pd.Index) -> Floats | pd.Categorical:
        """`rows` are the row numbers, for messages."""
        if self.column.kind == "text":
            return self._text(cells)
        values = self._values(cells, rows)
        if self.column.unit == "days" and pa.types.is_duration(cells.type):
            values = values / SECONDS_PER_DAY  # as a model saved in format 1 may have them
        if self.names_groups and has_long_integers(cells):
            raise DataError(
                f"{self.column.name} holds whole numbers too long to tell apart, though its first rows do "
                "not. Store it as text."
            )
        if self.column.kind == "number" and self.markers:
            codes = [
                n.comma if self.column.decimal == "," else n.point
                for n in map(read_number, self.markers)
                if n
            ]
            values = np.where(np.isin(values, [code for code in codes if code is not None]), np.nan, values)
        if (infinite := np.isinf(values)).any():
            raise DataError(
                f"Row {rows[infinite.argmax()]} of {self.column.name} is infinite. Correct it, or pass "
                f"--na={values[infinite.argmax()]} to treat it as missing."
            )
        return values

    def markers_seen(self, cells: pa.ChunkedArray) -> Counter[str]:
        """The cells of a text column that are, or might have been, taken as missing."""
        if not is_text(cells.type):
            return Counter()
        cells = pc.utf8_trim_whitespace(cells.cast(pa.large_string()))
        found = cells.filter(pc.is_in(cells, pa.array(sorted((self.markers | {"NA"}) - {""}), cells.type)))
        return Counter({item["values"]: item["counts"] for item in found.value_counts().to_pylist()})

    def _text(self, cells: pa.ChunkedArray) -> pd.Categorical:
        if is_text(cells.type) and (plain := self._plain_text(cells)) is not None:
            return plain
        texts, codes = distinct_texts(cells, self.column.name)
        known: dict[str, int] = {}
        recoded = [
            -1 if not text or text in self.markers else known.setdefault(text, len(known))
            for text in map(tidy, texts)
        ]
        return categorical(np.array([*recoded, -1], np.int32)[codes], list(known))

    def _plain_text(self, cells: pa.ChunkedArray) -> pd.Categorical | None:
        """Arrow's own encoding, which serves when no cell needs tidying, and is far faster for ids."""
        found = pc.dictionary_encode(cells.cast(pa.large_string()).combine_chunks())
        levels, markers = found.dictionary, pa.array(sorted(self.markers), pa.large_string())
        is_tidy = pc.all(pc.match_substring_regex(levels, r"^[!-~]+( [!-~]+)*$")).as_py()
        if not is_tidy or pc.any(pc.is_in(levels, markers)).as_py():
            return None
        return categorical(found.indices.fill_null(-1).to_numpy(), levels.to_pandas())

    def _values(self, cells: pa.ChunkedArray, rows: pd.Index) -> Floats:
        kind = self.column.kind
        if self.local and getattr(cells.type, "tz", None):
            cells = pa.chunked_array([pa.array(cells.to_pandas().dt.tz_localize(None))])
        if native_kind(cells.type) == kind or (kind == "number" and pa.types.is_boolean(cells.type)):
            return _native_values(cells)
        if is_text(cells.type) and (values := self._quickly(cells)) is not None:
            return values
        read: Callable[[str], float] = {"number": self._number, "date": self._date, "boolean": _truth}[kind]
        texts, codes = distinct_texts(cells, self.column.name)
        values = np.full(len(texts) + 1, np.nan)
        problems, notation = {}, NOTATIONS.get(self.column.notation or "")
        for code, text in enumerate(map(tidy, texts)):
            plain = notation.rewrite(text) if notation else text
            if plain.lower() not in MISSING_MARKERS and self.markers.isdisjoint((text, plain)):
                try:
                    if notation and notation.in_every_cell and plain == text != "0":
                        raise _BadCellError("but the column holds times such as 5:47. Write all in one way.")
                    values[code] = read(plain)
                except _BadCellError as problem:
                    problems[code] = str(problem)
        if len(bad := np.flatnonzero(np.isin(codes, list(problems)))):
            code = codes[bad[0]]
            cell = quoted(texts[code].strip())
            raise DataError(f"Row {rows[bad[0]]} of {self.column.name} holds {cell}, {problems[code]}")
        return values[codes]

    def _quickly(self, cells: pa.ChunkedArray) -> Floats | None:
        """Arrow's own conversion, which serves when every cell is plainly spelled."""
        column = self.column
        if column.kind == "boolean" or column.unit in ("%", SECONDS) or column.notation:
            return None
        cells = cells.cast(pa.large_string()) if pa.types.is_string_view(cells.type) else cells
        if column.kind == "number" and (column.decimal == "," or not (column.decimal or self.plain_points)):
            if pc.any(pc.match_substring(cells, ".")).as_py():
                return None
            if column.decimal == ",":
                cells = pc.replace_substring(cells, ",", ".")
        return plain_values(cells, column.kind, self.markers)

    def _number(self, text: str) -> float:
        column = self.column
        number = read_number(text)
        if number is None:
            raise _BadCellError(
                f"which is not a number. Correct it, or pass --na {quoted(text)} if it means missing. If "
                f"{column.name} holds categories, write it inside C() in the formula."
            )
        if number.unit != column.unit and number.point != 0 and "%" in (number.unit, column.unit):
            raise _BadCellError("but only some of the column's values are percentages. Write all in one way.")
        if SECONDS in (number.unit, column.unit) and number.unit != column.unit and number.point != 0:
            raise _BadCellError(
                "but only some of the column's values are times such as 1:23:45. Write all in one way."
            )
        if number.unit and column.unit and number.unit != column.unit:
            raise _BadCellError(f"but other values are in {column.unit}. Convert them to one currency.")
        mark = column.decimal or number.mark
        if mark is None and number.ambiguous and not (self.plain_points and "," not in text):
            raise _BadCellError(
                f"which could be {plain_text(number.point or 0)} or {plain_text(number.comma or 0)}. "
                'Say which mark is the decimal one: --decimal "." or --decimal ",".'
            )
        value = number.comma if mark == "," else number.point
        if value is None:
            raise _BadCellError(
                f'but the column is read with "{mark}" as its decimal mark. Correct the cell or, if the '
                f'other cells are written that way too, pass --decimal "{number.mark}".'
            )
        return value

    def _date(self, text: str) -> float:
        order = self.column.dates
        days = read_date(text, order or "dmy", self.local)
        if (
            order is None
            and THREE_NUMBERS.search(text)
            and read_date(text, "ymd", self.local) not in (None, days)
        ):
            readings = ((way, read_date(text, way)) for way in ORDERS)
            choices = [f"--dates {way} for {date_text(day)}" for way, day in readings if day is not None]
            raise _BadCellError(
                f"and the year cannot be told from the day. Pass {listing(choices, conjunction='or')}."
            )
        if order is None and days != read_date(text, "mdy", self.local):
            raise _BadCellError(
                "and the day cannot be told from the month. Pass --dates dmy if the day comes first, or "
                "--dates mdy if the month does."
            )
        if days is None:
            manner = f" with the {ORDERS[order]} first" if order else ""
            raise _BadCellError(
                f"which is not a date{manner}. Correct it, or pass --na {quoted(text)} if it means missing."
            )
        return days


def _truth(text: str) -> float:
    if text.lower() not in _TRUTHS:
        raise _BadCellError(f"which is neither true nor false. Correct it, or pass --na {quoted(text)}.")
    return _TRUTHS[text.lower()]


def categorical(codes: Ints, levels: list[str] | tuple[str, ...] | pd.Series) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, pd.Index(levels, dtype=str), validate=False)


def typed_frame(columns: Mapping[str, Any], rows: Ints | pd.Index) -> pd.DataFrame:
    """Shares the columns' memory. Names are plain objects, which pandas looks up faster than its strings."""
    frame = pd.DataFrame(dict(enumerate(columns.values())), index=rows, copy=False)
    frame.columns = pd.Index(list(columns), dtype=object)
    return frame


def native_kind(kind: pa.DataType) -> Kind | None:
    """The kind of a column that needs no parsing."""
    types = pa.types
    if types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind) or is_duration(kind):
        return "number"
    if types.is_timestamp(kind) or types.is_date(kind):
        return "date"
    return "boolean" if types.is_boolean(kind) else None


def is_duration(kind: pa.DataType) -> bool:
    return bool(pa.types.is_duration(kind) or pa.types.is_time(kind))


def has_long_integers(cells: pa.ChunkedArray) -> bool:
    whole = pa.types.is_integer(cells.type) or (pa.types.is_decimal(cells.type) and not cells.type.scale)
    return whole and any(abs(end or 0) > EXACT_WHOLE for end in pc.min_max(cells).as_py().values())


def _native_values(cells: pa.ChunkedArray) -> Floats:
    if pa.types.is_date(cells.type):
        cells = cells.cast(pa.timestamp("ms"))
    if pa.types.is_temporal(cells.type):
        ticks = _native_values(cells.cast(pa.int32() if pa.types.is_time32(cells.type) else pa.int64()))
        return ticks / (
            _TICKS_PER_SECOND[cells.type.unit] * (1 if is_duration(cells.type) else SECONDS_PER_DAY)
        )
    if pa.types.is_decimal(cells.type) or pa.types.is_float32(cells.type):
        cells = cells.cast(pa.string())  # so that 0.3 stays 0.3, which the direct cast does not keep
    cells = cells.cast(pa.float64(), safe=False)
    values: Floats = (cells.chunk(0) if cells.num_chunks == 1 else cells).to_numpy(zero_copy_only=False)
    return values


def plain_values(cells: pa.ChunkedArray, kind: str, markers: frozenset[str]) -> Floats | None:
    """Text as numbers or ISO dates, or None unless each cell is one or is missing."""
    target = pa.float64() if kind == "number" else pa.timestamp("us")
    if not markers and (values := _cast(cells, target)) is not None:
        return values
    cells = pc.utf8_trim_whitespace(cells)
    blank = pa.array(sorted(MISSING_MARKERS | {m.upper() for m in MISSING_MARKERS} | markers), cells.type)
    return _cast(pc.if_else(pc.is_in(cells, blank), None, cells), target)


def _cast(cells: pa.ChunkedArray, target: pa.DataType) -> Floats | None:
    try:
        cells[:200].cast(target)  # a failing cast is slow, so fail early
        return _native_values(cells.cast(target))
    except pa.ArrowInvalid:
        return None


def distinct_texts(cells: pa.ChunkedArray, name: str) -> tuple[list[str], Ints]:
    """The distinct cells as text, and each row's place among them; −1 for a null."""
    try:
        if pa.types.is_dictionary(cells.type):
            values = pa.large_string() if is_text(cells.type.value_type) else cells.type.value_type
            cells = cells.cast(pa.dictionary(pa.int32(), values))
        elif pa.types.is_null(cells.type) or pa.types.is_string_view(cells.type):
            cells = cells.cast(pa.large_string())
        encoded = pc.dictionary_encode(cells.combine_chunks())
        return _as_texts(encoded.dictionary), encoded.indices.fill_null(-1).to_numpy()
    except (pa.ArrowException, UnicodeError):
        raise DataError(
            f"The column {name} holds values of type {cells.type}, which a model cannot use. Convert it to "
            "numbers or text."
        ) from None


def _as_texts(values: pa.Array) -> list[str]:
    if pa.types.is_floating(values.type) or native_kind(values.type) == "date":
        spell = plain_text if pa.types.is_floating(values.type) else date_text
        return [
            "" if math.isnan(v) else spell(v) for v in _native_values(pa.chunked_array([values])).tolist()
        ]
    if pa.types.is_boolean(values.type) or isinstance(values.type, pa.BaseExtensionType):
        return ["" if value is None else str(value) for value in values.to_pylist()]
    texts: list[str] = values.cast(pa.large_string()).fill_null("").to_pylist()
    return texts
