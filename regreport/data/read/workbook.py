"""Excel and OpenDocument workbooks."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

from regreport.core import words
from regreport.core.errors import DataError
from regreport.data.parse.numbers import plain_text
from regreport.data.read.contents import Contents, loose, quoted
from regreport.data.read.hidden_rows import hidden_lines
from regreport.data.read.layout import (
    HEAD_ROWS,
    find_layout,
    is_footnote,
    refuse_second_table,
    table_of,
    with_footnotes,
)
from regreport.data.read.options import ReadOptions


def read_workbook(path: Path, name: str, options: ReadOptions, wanted: Sequence[str]) -> Contents:
    sheets, merged = _read_sheets(path, name, options, wanted)
    sheet, records = next(iter(sheets.items()))
    head = records[: HEAD_ROWS + (options.header_row or 0)]
    layout = find_layout(f"The sheet {quoted(sheet)} of {name}", head, options.header_row, wanted)
    names = layout.contents.names
    # A merged cell's value is stored in its first row only.
    for (top, left), (bottom, _) in merged:
        for record in records[top + 1 : bottom + 1] if top >= layout.start and left < len(records[0]) else ():
            record[left] = records[top][left]
    refuse_second_table(f"The sheet {quoted(sheet)} of {name}", records[layout.start :], layout.start)
    lines = [line for line in range(layout.start, len(records)) if any(map(str.strip, records[line]))]
    body = [records[line] for line in lines]
    end = len(body)
    margin = next((at for at, name in enumerate(names) if name not in layout.contents.hidden), 0)
    while end and is_footnote(body[end - 1][margin:], len(names) - margin):
        end -= 1
    others = words.listing(map(quoted, list(sheets)[1:]))
    note = f"The sheet {quoted(sheet)} was read" + (f", not {others}; --sheet chooses." if others else ".")
    table = table_of(body[:end], names, names)
    contents = replace(
        layout.contents,
        table=table,
        habits=replace(layout.contents.habits, hides_percent=True),
        notes=(note, *layout.contents.notes),
    )
    if hidden := hidden_lines(path, sheet, len(records)).intersection(lines[:end]):
        warning = (
            f"The sheet {quoted(sheet)} of {name} has {words.count(len(hidden), 'row')} hidden or filtered "
            f"out (its {'line' if len(hidden) == 1 else 'lines'} "
            f"{words.listing(line + 1 for line in sorted(hidden))}). Hidden rows were read like any other. "
            "To leave them out, copy the visible rows to a new sheet."
        )
        contents = replace(contents, warnings=((None, warning),))
    return with_footnotes(contents, body[end:])


def _read_sheets(
    path: Path, name: str, options: ReadOptions, wanted: Sequence[str]
) -> tuple[dict[str, list[list[str]]], list[Any]]:
    """The chosen sheet with its cells, then the other sheets' names; and the corners of its merged cells."""
    import python_calamine

    names = {loose(name) for name in wanted}
    try:
        with path.open("rb") as file, python_calamine.CalamineWorkbook.from_filelike(file) as book:
            titles = book.sheet_names
            # A hidden sheet is often an old copy, so it is read only on request.
            shown = python_calamine.SheetVisibleEnum.Visible
            visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == shown] or titles
            best, chosen, rows, merged = (-1, False), "", [], list[Any]()
            for title in visible if options.sheet is None else [_named(titles, options.sheet, name)]:
                page = book.get_sheet_by_name(title)
                cells = page.to_python(skip_empty_area=False)
                found = names.intersection(loose(str(cell)) for row in cells[:50] for cell in row)
                if (len(found), bool(cells)) > best:
                    best, chosen, rows = (len(found), bool(cells)), title, cells
                    merged = page.merged_cell_ranges or []
                if best == (len(names), True):
                    break
    except (python_calamine.CalamineError, OSError) as error:
        raise DataError(f"{name} cannot be read as a workbook: {error}. Save it again, or as CSV.") from None
    records = [[_spell(cell, options.decimal) for cell in row] for row in rows]
    return {chosen: records} | {title: [] for title in titles if title != chosen}, merged


def _named(titles: Sequence[str], sheet: str | int, name: str) -> str:
    by_position = {str(position): title for position, title in enumerate(titles, 1)}
    choices = by_position if isinstance(sheet, int) else by_position | {loose(t): t for t in titles}
    if loose(str(sheet)) not in choices:
        raise DataError(
            f"{name} has no sheet {quoted(sheet)}. It has {words.listing(map(quoted, titles), 20)}."
        )
    return choices[loose(str(sheet))]


def _spell(cell: object, decimal: str | None) -> str:
    """A cell as text that reads back exactly, since a column may mix numbers with text."""
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(abs(cell.total_seconds()), 60)
        return f"{'-' if cell.days < 0 else ''}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    if not isinstance(cell, float):
        return str(cell)
    text = plain_text(cell)
    if text[-4:-3] == "." and "e" not in text:
        text += "0"  # 1.2340 cannot be taken for a thousand
    return text.replace(".", decimal or ".")
