"""How wide a table's columns must be, in ems, for paper, where nothing scrolls."""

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
