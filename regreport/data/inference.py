"""Deciding whether a column holds numbers, dates, truth values or text."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regreport.data.cells import TEXT_MARKERS, Parser, distinct_texts, native_kind, plain_values
from regreport.data.contents import Habits, is_text, tidy
from regreport.data.dataset import Column
from regreport.data.dates import read_date
from regreport.data.numbers import MISSING_MARKERS, count_marks, read_number
from regreport.data.options import ReadOptions

_EVIDENCE = 5_000  # distinct cells that are examined; every cell is checked when it is parsed
_SEASON = re.compile(r"\d{4}[-/]\d\d")


@dataclass(frozen=True)
class Typist:
    """Makes parsers for the columns of one source."""

    options: ReadOptions
    habits: Habits

    def infer(self, name: str, cells: pa.ChunkedArray, categories: bool = False) -> Parser:
        """A column that is mostly numbers is a number column, so that parsing refuses its bad cells.

        With `categories`, a mix of numbers and words is text instead.
        """
        if (kind := native_kind(cells.type)) is not None:
            unit = "days" if pa.types.is_duration(cells.type) else None
            return self._parser(Column(name, kind, unit=unit))
        if pa.types.is_dictionary(cells.type):
            order = distinct_texts(cells, name)[0] if cells.type.ordered else ()
            return replace(self._parser(Column(name, "text")), order=tuple(map(tidy, order)))
        if self._plainly_numbers(cells):
            return self._parser(Column(name, "number", decimal=self.options.decimal or self.habits.decimal))
        counts = self._counts(name, cells)
        if not counts:
            return replace(self._parser(Column(name, "number", decimal=self.options.decimal)), settled=False)
        if all(text.lower() in ("true", "false") for text in counts):
            return self._parser(Column(name, "boolean"))
        if _mostly(counts, [text for text in counts if read_number(text)], categories):
            return self._parser(self._number_column(name, counts))
        dates = [text for text in counts if _is_date(text)]
        # 2011-12 is a season, not December, when 2012-13 follows.
        if _mostly(counts, dates, categories or all(_SEASON.fullmatch(text) for text in dates)):
            return self._date_parser(name, cells)
        return self._parser(Column(name, "text"))

    def identifier(self, name: str, cells: pa.ChunkedArray) -> Parser:
        """For ids and clusters, where 007 is not 7 and no cell is bad."""
        kind = native_kind(cells.type)
        if pa.types.is_integer(cells.type):
            ends = pc.min_max(cells).as_py().values()
            kind = kind if all(abs(end or 0) < 2**50 for end in ends) else None
        return self._parser(Column(name, kind or "text"))

    def replay(self, column: Column, cells: pa.ChunkedArray) -> Parser:
        """The kind is that of training. So is the spelling, where the new cells leave it open."""
        if column.kind == "text":
            parser = self._parser(column)
            return replace(parser, markers=parser.markers - set(column.levels))
        if column.kind == "date" and is_text(cells.type):
            order = self._date_parser(column.name, cells).column.dates
            return self._parser(replace(column, dates=order or column.dates))
        if column.kind == "number" and is_text(cells.type):
            found = self._number_column(column.name, self._counts(column.name, cells))
            # Bare numbers are taken to be in the training unit, but 5% might have been 5 or 0.05.
            unit = found.unit and (
                column.unit if column.unit and read_number(f"1{column.unit}") else found.unit
            )
            unit = None if unit == "%" and column.unit != "%" else unit
            return self._parser(replace(column, decimal=found.decimal or column.decimal, unit=unit))
        return self._parser(replace(column, decimal=None, unit=None))

    def _parser(self, column: Column) -> Parser:
        markers = frozenset(self.options.na or ())
        if column.kind == "text" and self.options.na is None and self.habits.textual:
            markers = TEXT_MARKERS
        return Parser(column, markers, plain_points=not self.habits.doubt_points)

    def _plainly_numbers(self, cells: pa.ChunkedArray) -> bool:
        if self.habits.doubt_points or not (
            pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)
        ):
            return False
        values = plain_values(cells, "number", frozenset(self.options.na or ()))
        return values is not None and not np.isnan(values).all()

    def _counts(self, name: str, cells: pa.ChunkedArray) -> Counter[str]:
        """The commonest cells that are not missing."""
        texts, codes = distinct_texts(cells, name)
        tally = np.bincount(codes + 1, minlength=len(texts) + 1)[1:]
        counts: Counter[str] = Counter()
        for code in np.argsort(-tally, kind="stable")[:_EVIDENCE].tolist():
            text = tidy(texts[code])
            if text.lower() not in MISSING_MARKERS and text not in (self.options.na or ()):
                counts[text] += int(tally[code])
        return counts

    def _number_column(self, name: str, counts: Counter[str]) -> Column:
        numbers = [number for number in map(read_number, counts) if number]
        points, commas = count_marks(numbers)
        # Cells such as 1.234 side with the file, so one stray comma cannot multiply them by 1,000.
        unclear = sum(number.ambiguous for number in numbers)
        likely = self.habits.decimal
        if likely == ",":
            commas += unclear
        elif likely == "." or not self.habits.doubt_points:
            points += unclear if likely or points or commas else 0
        decimal = "," if commas > points else "." if points else likely
        units = Counter(number.unit for number in numbers if number.unit)
        unit = units.most_common(1)[0][0] if units else None
        if unit == "%" and 2 * units[unit] < len(numbers):
            unit = None
        return Column(name, "number", unit=unit, decimal=self.options.decimal or decimal)

    def _date_parser(self, name: str, cells: pa.ChunkedArray) -> Parser:
        order, doubtful = self.options.dates, False
        if order is None and is_text(cells.type):
            days = pc.replace_substring_regex(cells.cast(pa.large_string()), r"[ T]\d\d?:\d\d.*", "")
            texts = distinct_texts(days, name)[0]
            readings = [(read_date(text, "dmy"), read_date(text, "mdy")) for text in texts]
            day_first = sum(dmy is not None and mdy is None for dmy, mdy in readings)
            month_first = sum(dmy is None and mdy is not None for dmy, mdy in readings)
            order = "dmy" if day_first > month_first else "mdy" if month_first else None
            doubtful = order is None and any(re.match(r"\s*\d\d?[-/.] ?\d\d?[-/.]", text) for text in texts)
        return replace(self._parser(Column(name, "date", dates=order)), settled=not doubtful)


def _is_date(text: str) -> bool:
    return read_date(text, "dmy") is not None or read_date(text, "mdy") is not None


def _mostly(counts: Counter[str], fitting: list[str], strict: bool) -> bool:
    """Half the rows fit, or many distinct values do and few do not, as with a frequent "<0.5"."""
    if strict or not fitting:
        return len(fitting) == len(counts)
    many = len(fitting) >= max(10, len(counts) / 2)
    return many or 2 * sum(counts[text] for text in fitting) >= counts.total()
