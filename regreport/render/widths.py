"""How wide a table's columns must be, in ems, for paper, where nothing scrolls."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from regreport.core.document import Table
from regreport.render.plot.lettering import FONT_SIZE, text_width

PADDING = 0.5  # on each side of a cell
LONGEST_WORD = 30  # a longer one may be broken, so that it does not squeeze out the other columns
_SHORT_TEXT = 6  # such as "row 614", which is not worth wrapping
_AROUND = 2 * PADDING + 0.2  # with a little for bold letters


class Width(NamedTuple):
    least: float  # breaks no word, and keeps each cell of numbers on one line
    full: float  # wraps nothing


def ems(text: str) -> float:
    return text_width(text) / FONT_SIZE


def longest_word(text: str) -> float:
    return max(map(ems, text.split()), default=0.0)


def _unbroken_text(text: str) -> float:
    return whole if (whole := ems(text)) <= _SHORT_TEXT else longest_word(text)


def indent(table: Table, column: int) -> float:
    """In ems. Text that follows numbers is held off, since the two are aligned towards each other."""
    return 0.7 * (column > 0 and column in table.text_columns and column - 1 not in table.text_columns)


def column_widths(table: Table) -> list[Width]:
    widths = []
    for column, (name, *cells) in enumerate(zip(table.header, *table.rows, strict=True)):
        unbroken = _unbroken_text if column in table.text_columns else ems
        least = min(max([longest_word(name), *map(unbroken, cells)]), LONGEST_WORD)
        full = max(map(ems, [name, *cells]))
        around = _AROUND + indent(table, column)
        widths.append(Width(least + around, full + around))
    return widths


def least_ems(table: Table) -> float:
    return sum(width.least for width in column_widths(table))


def fitting_blocks(table: Table, room: float) -> list[Table]:
    """The table in blocks of columns that each fit `room` ems. All repeat the first, which names the rows."""
    widths = column_widths(table)
    groups = [[0]]
    for column in range(1, len(widths)):
        if len(groups[-1]) > 1 and sum(widths[own].least for own in [*groups[-1], column]) > room:
            groups.append([0])
        groups[-1].append(column)
    return [_columns_of(table, group) for group in groups] if len(groups) > 1 else [table]


def _columns_of(table: Table, columns: Sequence[int]) -> Table:
    header, *rows = ([row[column] for column in columns] for row in [table.header, *table.rows])
    text_columns = [place for place, column in enumerate(columns) if column in table.text_columns]
    return replace(table, header=header, rows=rows, text_columns=text_columns, values=())
