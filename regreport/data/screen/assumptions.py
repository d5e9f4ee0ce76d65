"""What had to be assumed in reading a column's cells: its century, its notation or its decimal mark."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from regreport.core.errors import DataError
from regreport.core.words import listing
from regreport.data.parse.cells import Parser
from regreport.data.parse.dates import FIRST_SHORT_YEAR, year_of
from regreport.data.parse.meaning import is_non_answer
from regreport.data.parse.notation import NOTATIONS
from regreport.data.parse.numbers import plain_text, read_number
from regreport.data.read.contents import quoted

_LONGEST_SPAN = 80  # years; a run of years that the turn of the window cuts in two comes out longer


@dataclass(frozen=True)
class Assumption:
    sentence: str
    doubtful: bool


def assumptions(
    parsers: Mapping[str, Parser], ranges: Mapping[str, tuple[float, float]], declared: Sequence[str]
) -> Iterator[Assumption]:
    """`ranges` are those of the columns in use, and `declared` the user's markers of a missing value."""
    for name, ends in ranges.items():
        parser = parsers[name]
        if parser.short_years:
            yield _century(name, *map(year_of, ends))
        if notation := NOTATIONS.get(parser.column.notation or ""):
            yield Assumption(notation.sentence.format(name=name), notation.doubtful)
        if unknown := sorted(filter(is_non_answer, parser.markers - set(declared))):
            cells = listing(map(quoted, unknown), conjunction="or")
            yield Assumption(f"In {name}, {cells} was read as missing, as it is no amount.", True)
        if parser.unproven and (number := read_number(parser.unproven)):
            point = parser.column.decimal == "."
            value, other = (number.point, number.comma) if point else (number.comma, number.point)
            yield Assumption(
                f"No cell of {name} shows its decimal mark, so it follows the rest of the file: "
                f"{quoted(parser.unproven)} was read as {plain_text(value or 0)}. If it means "
                f'{plain_text(other or 0)}, pass --decimal "{"," if point else "."}".',
                # Files with semicolons mostly have decimal commas.
                doubtful=point and not parser.plain_points,
            )


def _century(name: str, first: int, last: int) -> Assumption:
    future = last > date.today().year
    if future and last - first > _LONGEST_SPAN:
        raise DataError(
            f"{name} has two-digit years whose century cannot be told: they would run from {first} to "
            f"{last}, but {last % 100:02} may mean {last - 100}. Write the years with four digits."
        )
    years = f"{first} to {last}" if first < last else f"{first}"
    sentence = (
        f"{name} has two-digit years, which were read as {years}, since they are taken to lie between "
        f"{FIRST_SHORT_YEAR} and {FIRST_SHORT_YEAR + 99}."
    )
    advice = f" If {last % 100:02} means {last - 100}, write the years with four digits."
    return Assumption(sentence + advice * future, doubtful=future)
