"""Finding the table in a sheet of cells: its header, its units and the notes around it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from statistics import median_high

import pyarrow as pa

from regreport.core import words
from regreport.core.errors import DataError
from regreport.data.parse.dates import ORDERS, read_date
from regreport.data.parse.numbers import MISSING_MARKERS, count_marks, read_number, ticked_boxes
from regreport.data.read.contents import Contents, Habits, distinct_names, loose, quoted, tidy

HEAD_ROWS = 200
_MOST_SUBHEADINGS = 2
# What a survey tool writes under a name: a question, a tag, or the kind of answer.
_SUBHEADING = re.compile(r"\{.*|.*\w\?|\S+ \S+ \S.{6,}|(open-ended )?response", re.IGNORECASE)
Record = Sequence[str]
_REMARK = re.compile(r"\s*(#\s|\*|```|\(\d+ rows?|(notes?|sources?|quelle)\s*:)", re.IGNORECASE)
_MONTH_AND_YEAR = re.compile(r"\d\d?[.,](19|20)\d\d|(19|20)\d\d[.,](0\d|1[0-2])")
_PLACEHOLDER = re.compile(r"tb[acd]|n\.?[dr]\.?|x+|\?+|pending|unknown|todo|error|refused|not .*|no data")
# A sign, a short symbol, or one of the longer units that several columns often share.
_PLAIN_UNIT = re.compile(
    r".*[^a-z ].*|..?|usd|eur|gbp|chf|jpy|cad|aud|pp[mb]|[kmg]wh|[hkm]pa|mmhg|mph|rpm|psi|lbs?|deg|mol|pct"
    r"|(sec|min|hour|day|week|month|year|meter|metre|gram|tonne|dollar|euro|point|count|unit)s?|percent"
)


@dataclass(frozen=True)
class Layout:
    start: int  # the position of the first record of data
    required: int  # the number of cells that every record must have
    contents: Contents  # with no cells yet


def find_layout(
    file: str,
    records: Sequence[Record],
    header_row: int | None,
    wanted: Sequence[str],
    sep: str | None = None,
) -> Layout:
    """`records` are the first rows of the file, empty ones included."""
    filled = [position for position, record in enumerate(records) if _filled(record)]
    if not filled:
        raise DataError(f"{file} is empty.")
    if header_row is None:
        header = filled[_find_header(file, [records[position] for position in filled], wanted)]
    elif (header := header_row - 1) not in filled:
        raise DataError(f"--header-row is {header_row}, but {file} has no names on that line.")
    below = [position for position in filled if position > header]
    body = [records[position] for position in below]
    headings = [tidy(cell) for cell in records[header]]
    notes = []
    if _lacks_first_heading(headings, body, sep):
        headings.insert(0, "")
        notes.append("The header is one name short, so the first column was read as row names.")
    if above := filled.index(header):
        notes.append(
            f"The names are on line {header + 1}; {words.count(above, 'line')} above it held no data."
        )
    naming = distinct_names(headings)
    start, units, labels = header + 1, {}, dict[str, str]()
    while len(body) > 2 and start <= header + _MOST_SUBHEADINGS and _is_subheading(body[0], body[1:]):
        labels = labels or {
            n: tidy(c) for n, c in zip(naming.names, body[0], strict=False) if tidy(c) and "{" not in c
        }
        start = below.pop(0) + 1
        notes.append(f"Line {start} was read as part of the header, not as data.")
        del body[0]
    if len(body) > 1 and _is_units(body[0], body[1:]):
        cells = (tidy(cell).strip("()[] ") for cell in body.pop(0))
        units = {name: unit for name, unit in zip(naming.names, cells, strict=False) if unit.strip("-–—")}
        if sep == " " and len(records[below[0]]) < len(headings):
            units = {}  # a blank leaves no cell, so they cannot be matched with their columns
        start = below[0] + 1
        notes.append(f"Line {start} was read as units, not as data.")
    unnamed = [position for position, heading in enumerate(headings) if not heading]
    empty = {naming.names[position] for position in unnamed if not any(_column(body, position))}
    row_names = None if headings[0] or naming.names[0] in empty else naming.names[0]
    contents = Contents(
        naming.names,
        habits=_habits(body, sep),
        row_names=None if _counts_rows(_column(body, 0)) else row_names,
        hidden=naming.hidden | empty | {row_names or ""},
        repeated=naming.repeated,
        units=units,
        labels=labels,
        notes=tuple(notes),
    )
    required = max(position for position, heading in enumerate(headings, 1) if heading or position == 1)
    return Layout(start, required, contents)


def is_footnote(record: Record, width: int) -> bool:
    """Whether a record at the end of the file is a remark."""
    cells = [cell for cell in record if cell.strip()]
    if not cells:
        return True
    if _REMARK.match(cells[0]) and (len(record) != width or 2 * len(cells) <= width):
        return True
    if not record[0].strip() and len(record) == width:
        return False
    return width > 1 and not any(map(_is_value, cells)) and (len(cells) == 1 or len(record) != width)


def ends_in_remark(record: Record, above: Record) -> bool:
    """Whether words follow a row that ends in a value, and has its values where the row `above` has."""
    width = len(above)
    if len(record) <= width or not record[width].lstrip("(")[:1].isalpha():
        return False

    def kinds(cells: Record) -> list[bool]:
        return [cell.lower() in MISSING_MARKERS or _is_value(cell.rstrip("*#†‡")) for cell in cells]

    own = kinds(record[: width + 1])
    return own == [*kinds(above), False] and own[-2]


def with_footnotes(contents: Contents, footnotes: Sequence[Record]) -> Contents:
    texts = dict.fromkeys(quoted(" ".join(record).strip()) for record in footnotes if _filled(record))
    note = f"Left out as notes beside or below the table: {words.listing(texts, 3)}."
    return replace(contents, notes=(*contents.notes, note)) if texts else contents


def table_of(records: Sequence[Record], all_names: Sequence[str], names: Sequence[str]) -> pa.Table:
    """The named columns of records that hold data."""
    places = {name: position for position, name in enumerate(all_names)}
    return pa.table({name: pa.array(_column(records, places[name]), pa.string()) for name in names})


def _filled(record: Record) -> int:
    return sum(bool(cell.strip()) for cell in record)


def _column(records: Sequence[Record], position: int) -> list[str | None]:
    return [record[position].strip() or None if position < len(record) else None for record in records]


def _is_value(cell: str) -> bool:
    return read_number(cell) is not None or any(read_date(cell, order) for order in ORDERS)


def _counts_rows(cells: Sequence[str | None]) -> bool:
    return any(all(cell == str(row) for row, cell in enumerate(cells, first)) for first in (0, 1))


def _find_header(file: str, records: Sequence[Record], wanted: Sequence[str]) -> int:
    """The row that holds most of the wanted names, else the first that is as full as the data."""
    typical = median_high(_filled(record) for record in records[len(records) // 2 :])
    names = {loose(name) for name in wanted}
    candidates = records[:50]
    scores = [(len(names.intersection(map(loose, row))), _filled(row) >= typical) for row in candidates]
    best = scores.index(max(scores))
    if scores[best][0] > 1 or (scores[best][0] and 2 * _filled(records[best]) > typical):
        return best
    header = 0
    for position, record in enumerate(candidates):
        full = _filled(record) + (not record[0].strip()) >= typical and not _REMARK.match(record[0])
        following = records[position + 1] if position + 1 < len(records) else record
        overlong = len(record) > len(following) and not any(map(_is_value, following))
        if full and not overlong:
            header = position
            break
    if header and any(map(_is_value, records[header])):
        above = records[header - 1]
        if 2 * _filled(above) > typical and not any(map(_is_value, above)):
            header -= 1
    if all(read_number(cell) for cell in records[header] if cell.strip()):
        raise DataError(
            f"{file} seems to have no header: its first row holds only numbers. Add a row of column names, "
            "or pass --header-row if those numbers are the names."
        )
    return header


def _lacks_first_heading(headings: Sequence[str], body: Sequence[Record], sep: str | None) -> bool:
    """R's write.table gives the row names no heading at all."""
    if not body or any(len(record) != len(headings) + 1 for record in body):
        return False
    first = [cell or "" for cell in _column(body, 0)]
    if not any(_column(body, len(headings))) or len(set(first)) < len(first):
        return False
    # Between commas, 1,5 and 2,5 may be unquoted decimals.
    return (sep != "," and _counts_rows(first)) or not any(map(read_number, first))


def _is_units(record: Record, body: Sequence[Record]) -> bool:
    """Words such as kg where the rows below hold numbers. A mistyped number is not a unit."""
    units = []
    blank_elsewhere = True
    for position, cell in enumerate(map(tidy, record)):
        if _is_value(cell):
            return False
        below = [
            text for text in _column(body[:20], position) if text and text.lower() not in MISSING_MARKERS
        ]
        if cell in below:
            return False
        if below and 2 * sum(map(_is_value, below)) > len(below):
            if re.match(r"[<>~]?\W?\d(?!/|0+ ?[^\W\d]{2})", cell) and not cell.startswith(("(", "[")):
                return False
            units.append(cell.lower())
        else:
            blank_elsewhere &= cell in ("", "-")
    if blank_elsewhere and set(units) == {"-"} and len(units) < len(record):
        return True
    named = [unit for unit in units if unit not in MISSING_MARKERS]
    # One word in place of every number more often stands for values that are not known.
    repeated = len(named) > 1 and len(set(named)) == 1 and not _PLAIN_UNIT.fullmatch(named[0])
    if repeated or any(map(_PLACEHOLDER.fullmatch, named)):
        return False
    return len(named) > 1 or (len(named) == 1 and (blank_elsewhere or named[0].startswith(("(", "["))))


def _over_numbers(record: Record, body: Sequence[Record]) -> list[str]:
    """The cells of a record that has no values, in the columns where the body mostly holds them."""
    if any(map(_is_value, record)):
        return []
    columns = (
        [c for c in _column(body[:20], at) if c and c.lower() not in MISSING_MARKERS]
        for at in range(len(record))
    )
    cells = zip(map(tidy, record), columns, strict=True)
    return [
        c
        for c, below in cells
        if c.lower() not in MISSING_MARKERS and 2 * sum(map(_is_value, below)) > len(below)
    ]


def _is_subheading(record: Record, body: Sequence[Record]) -> bool:
    return any(_SUBHEADING.fullmatch(cell) for cell in _over_numbers(record, body))


def refuse_second_table(file: str, records: Sequence[Record], lines_before: int) -> None:
    """A blank line, perhaps a title, and then a new header over rows of values."""
    gaps = (
        place
        for place in range(1, len(records))
        if not _filled(records[place]) and _filled(records[place - 1])
    )
    for gap in islice(gaps, HEAD_ROWS):
        following = [(at, r) for at, r in enumerate(records[gap : gap + 8], gap) if _filled(r) > 1]
        if len(following) > 1 and any(map(_is_value, following[1][1])):
            at, heading = following[0]
            if _over_numbers(heading, records[:gap]):
                raise DataError(
                    f"{file} holds two tables: a second begins on line {lines_before + at + 1}. Keep the "
                    "one to analyse, and remove the other."
                )


def _habits(body: Sequence[Record], sep: str | None) -> Habits:
    cells: list[str] = []
    boxes: list[str] = []
    for position in range(max(map(len, body), default=0)):
        marked = [cell for cell in _column(body, position) if cell and ("." in cell or "," in cell)]
        if ticked_boxes(marked) > 1:
            boxes += marked
            continue
        # Months and codes such as 01.2019 say nothing of how numbers are written.
        if not (all(map(_MONTH_AND_YEAR.fullmatch, marked)) or any(re.match(r"0\d", c) for c in marked)):
            cells += marked[: 2000 // len(body[0]) + 3]
    points, commas = count_marks(map(read_number, set(cells)))
    has_points = _is_habit(points, commas)
    commas += 0 if has_points else count_marks(map(read_number, set(boxes)))[1]
    # In a comma-separated file, one or two cells such as "1,5" are slips rather than a habit.
    if commas > max(points, 2 if sep == "," else 0):
        return Habits(textual=True, decimal="," if _is_habit(commas, points) else None, doubt_points=True)
    decimal = "." if sep == "," or _is_habit(points, commas) else None
    return Habits(textual=True, decimal=decimal, doubt_points=sep == ";", has_points=has_points)


def _is_habit(proofs: int, against: int) -> bool:
    """Whether enough different cells show one decimal mark, with next to none showing the other."""
    return proofs >= 3 and proofs > 20 * against
