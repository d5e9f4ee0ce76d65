"""Deciding whether a column holds numbers, dates, truth values or text."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regreport.core.errors import DataError
from regreport.data.dataset import Column
from regreport.data.parse.cells import (
    TEXT_MARKERS,
    Parser,
    distinct_texts,
    has_long_integers,
    is_duration,
    native_kind,
    plain_values,
)
from regreport.data.parse.date_order import THREE_NUMBERS, find_order
from regreport.data.parse.dates import ORDERS, read_date
from regreport.data.parse.levels import has_lookalike_codes
from regreport.data.parse.meaning import is_non_answer, is_top_coded
from regreport.data.parse.notation import NOTATIONS, find_notation
from regreport.data.parse.numbers import (
    MISSING_MARKERS,
    SECONDS,
    Number,
    count_marks,
    read_number,
    ticked_boxes,
)
from regreport.data.read.contents import Habits, is_text, tidy
from regreport.data.read.options import ReadOptions

_EVIDENCE = 5_000  # distinct cells that are examined; every cell is checked when it is parsed
_LARGEST_SHARE = 5  # that a workbook is likely to show as a percentage
_LONG_YEAR = re.compile(r"\d{4}")
_SEASON = re.compile(r"\d{4}[-/]\d\d")


@dataclass(frozen=True)
class TypeInference:
    """Makes parsers for the columns of one source."""

    options: ReadOptions
    habits: Habits

    def infer(
        self, name: str, cells: pa.ChunkedArray, categories: bool = False, spare: bool = False
    ) -> Parser:
        """A column that is mostly numbers is a number column, so that parsing refuses its bad cells.

        With `categories`, a mix of numbers and words is text instead, as are codes such as 1.1 and 1.10.
        So is a `spare` column of codes such as 135, 136 and 136A, which may name groups.
        """
        if spare and _has_long_ids(cells):
            return self._parser(Column(name, "text"))
        if (kind := native_kind(cells.type)) is not None:
            unit = SECONDS if is_duration(cells.type) else None
            return self.identifier(name, cells) if categories else self._parser(Column(name, kind, unit=unit))
        if pa.types.is_dictionary(cells.type):
            order = distinct_texts(cells, name)[0] if cells.type.ordered else ()
            return replace(
                self._parser(Column(name, "text")), order=tuple(map(tidy, order)), stored_as_categories=True
            )
        if categories and has_lookalike_codes(map(tidy, distinct_texts(cells, name)[0][:_EVIDENCE])):
            return self._parser(Column(name, "text"))
        if self._plainly_numbers(cells):
            return self._parser(Column(name, "number", decimal=self.options.decimal or self.habits.decimal))
        counts = self._counts(name, cells)
        if not counts:
            return replace(self._parser(Column(name, "number", decimal=self.options.decimal)), settled=False)
        if all(text.lower() in ("true", "false") for text in counts):
            return self._parser(Column(name, "boolean"))
        if ticked_boxes(counts) > (1 if self.habits.has_points and not self.options.decimal else 2):
            return self._parser(Column(name, "text"))
        if is_top_coded(counts):
            return self._parser(Column(name, "text"))
        if not categories and (notation := find_notation(counts)):
            return self._number_parser(name, counts, notation)
        if _mostly(
            counts,
            [text for text in counts if read_number(text)],
            categories or (spare and all(map(str.isalnum, counts))),
        ):
            return self._number_parser(name, counts)
        dates = [text for text in counts if _is_date(text)]
        # 2011-12 is a season, not December, when 2012-13 follows.
        if _mostly(counts, dates, categories or all(_SEASON.fullmatch(text) for text in dates)):
            return self._date_parser(name, cells)
        return self._parser(Column(name, "text"))

    def identifier(self, name: str, cells: pa.ChunkedArray) -> Parser:
        """For ids and clusters, where 007 is not 7 and no cell is bad."""
        kind = None if has_long_integers(cells) else native_kind(cells.type)
        return replace(self._parser(Column(name, kind or "text")), names_groups=kind is not None)

    def replay(self, column: Column, cells: pa.ChunkedArray) -> Parser:
        """The kind is that of training. So is the spelling, where the new cells leave it open."""
        if column.kind == "text":
            parser = self._parser(column)
            return replace(parser, markers=parser.markers - set(column.levels))
        if column.kind == "date" and is_text(cells.type):
            order = self._date_parser(column.name, cells, column.dates).column.dates
            return self._parser(replace(column, dates=order or column.dates))
        if column.kind == "number" and is_text(cells.type):
            counts = self._counts(column.name, cells)
            notation = column.notation or find_notation(counts, ["flags"])
            own_parser = self._number_parser(column.name, counts, notation)
            found = own_parser.column
            sizes = [abs(number.point or 0) for number in map(read_number, counts) if number]
            if (
                column.unit == "%"
                and not found.unit
                and self.habits.hides_percent
                and 0 < max(sizes, default=0) <= _LARGEST_SHARE
            ):
                raise DataError(
                    f"The model was fitted to {column.name} in percent, where 50% is 50, and a workbook's "
                    "50% is 0.5. Save the sheet as CSV, with the percent signs."
                )
            if found.unit == "%" and column.unit != "%":
                raise DataError(
                    f"{column.name} holds percentages, but the model was fitted to plain numbers, where 5% "
                    "could be 5 or 0.05. Write the new values as the training data had them."
                )
            # Bare numbers are taken to be in the training unit.
            own = column.unit and (column.unit == SECONDS or read_number(f"1{column.unit}"))
            unit = found.unit and (column.unit if own else found.unit)
            decimal = found.decimal or column.decimal
            return replace(own_parser, column=replace(column, decimal=decimal, unit=unit, notation=notation))
        return self._parser(
            replace(column, decimal=None, unit=column.unit if is_duration(cells.type) else None)
        )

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

    def _number_parser(self, name: str, counts: Counter[str], notation: str | None = None) -> Parser:
        plain = NOTATIONS[notation].rewritten(counts) if notation else counts
        numbers = {text: number for text in plain if (number := read_number(text))}
        unclear = [text for text, number in numbers.items() if number.ambiguous]
        points, commas = count_marks(numbers.values())
        decimal = self.options.decimal or self._decimal(numbers, unclear, points, commas)
        units = Counter(number.unit for number in numbers.values() if number.unit)
        unit = units.most_common(1)[0][0] if units else None
        if unit == "%" and 2 * units[unit] < len(numbers):
            unit = None
        borrowed = decimal and unclear and not (points or commas or self.options.decimal)
        parser = self._parser(Column(name, "number", unit=unit, decimal=decimal, notation=notation))
        markers = parser.markers.union(filter(is_non_answer, plain.keys() - numbers.keys()))
        return replace(parser, markers=markers, unproven=unclear[0] if borrowed else None)

    def _decimal(
        self, numbers: Mapping[str, Number], unclear: Sequence[str], points: int, commas: int
    ) -> str | None:
        likely = self.habits.decimal
        if likely and self.habits.doubt_points and not (points or commas):
            # Beside 947, 1.441 looks like a thousand, whatever the other columns do.
            hundreds = any(n.point == n.comma and abs(n.point or 0) >= 100 for n in numbers.values())
            if hundreds and (any(likely in text for text in unclear) or (likely == "." and not unclear)):
                return None
        # Cells such as 1.234 side with the file, so one stray comma cannot multiply them by 1,000.
        if likely == ",":
            commas += len(unclear)
        elif likely == "." or not self.habits.doubt_points:
            points += len(unclear) if likely or points or commas else 0
        return "," if commas > points else "." if points else likely

    def _date_parser(self, name: str, cells: pa.ChunkedArray, expected: str | None = None) -> Parser:
        texts: list[str] = []
        if is_text(cells.type):
            days = pc.replace_substring_regex(cells.cast(pa.large_string()), r"[ T]\d\d?:\d\d.*", "")
            texts = distinct_texts(days, name)[0]
        order = self.options.dates or find_order(texts, expected)
        return replace(
            self._parser(Column(name, "date", dates=order)),
            settled=order is not None or not any(map(THREE_NUMBERS.search, texts)),
            short_years=any(not _LONG_YEAR.search(text) and _is_date(text) for text in texts),
        )


def _has_long_ids(cells: pa.ChunkedArray) -> bool:
    """Whole numbers that would merge in floating point."""
    if not is_text(cells.type):
        return has_long_integers(cells)
    return bool(pc.all(pc.match_substring_regex(cells[:1000], r"^\d{17,}$")).as_py())


def _is_date(text: str) -> bool:
    return any(read_date(text, order) is not None for order in ORDERS)


def _mostly(counts: Counter[str], fitting: list[str], strict: bool) -> bool:
    """Half the rows fit, or many distinct values do and few do not, as with a frequent "<0.5"."""
    if strict or not fitting:
        return len(fitting) == len(counts)
    many = len(fitting) >= max(10, len(counts) / 2)
    return many or 2 * sum(counts[text] for text in fitting) >= counts.total()
