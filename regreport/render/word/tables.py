"""A table fitted to the page: by wrapping between words, then by smaller type, then in blocks of columns."""

from collections.abc import Sequence
from typing import Any

from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml.ns import qn
from docx.shared import Pt

from regreport.core.document import Table
from regreport.core.words import only_if
from regreport.render.widths import PADDING, Width, column_widths, fitting_blocks, indent, least_ems
from regreport.render.word.markup import add_text, element
from regreport.render.word.styles import TEXT_WIDTH

_SIZES = (9, 8.5, 8, 7.5, 7)  # points
_EASY_LINE, _EASY_SIZE = 12, 8  # the type shrinks this far before text is wrapped in fewer ems
_NARROWEST, _FEW_COLUMNS = 0.6 * TEXT_WIDTH, 3  # a table of more columns fills the page's width
_SHORT = 20  # rows, up to which a table stays on one page
_HIGHLIGHT = "E8EFF6"


def sized_blocks(table: Table) -> tuple[list[Table], float]:
    """One block, unless the smallest type is too wide, and the size of type for all."""
    blocks = fitting_blocks(table, TEXT_WIDTH / _SIZES[-1])
    least = max(map(least_ems, blocks))
    easy = sum(max(width.least, min(width.full, _EASY_LINE)) for width in column_widths(table))
    fitting = (size for size in _SIZES if size * (easy if size > _EASY_SIZE else least) <= TEXT_WIDTH)
    return blocks, next(fitting, _SIZES[-1])


def _shared(widths: Sequence[Width], size: float) -> list[float]:
    """Each column gets its least width, and of the room left a share by how much more it could use."""
    least, full = (size * sum(own) for own in zip(*widths, strict=True))
    if full <= TEXT_WIDTH:
        whole = max(full, _NARROWEST) if len(widths) <= _FEW_COLUMNS else TEXT_WIDTH
        return [size * width.full + (whole - full) / len(widths) for width in widths]
    share = (TEXT_WIDTH - least) / (full - least)
    return [size * (width.least + share * (width.full - width.least)) for width in widths]


def add_grid(file: Any, table: Table, size: float) -> None:
    widths = _shared(column_widths(table), size)
    grid = file.add_table(len(table.rows) + 1, len(widths), "Report Table")
    _set_widths(grid, widths, size)
    style = file.styles["Table Text"].style_id
    continued = {row + 1 for group in table.row_groups for row in group[1:]}
    last = len(table.rows)
    for place, (row, texts) in enumerate(zip(grid.rows, [table.header, *table.rows], strict=True)):
        row._tr.get_or_add_trPr().extend(
            [element("w:cantSplit"), *only_if(place == 0, element("w:tblHeader"))]
        )
        highlighted = place - 1 == table.highlight
        # A long table leaves no single row alone at either end, and no table leaves its note behind.
        holds_next = last <= _SHORT or place in (0, 1, last - 1) or place + 1 in continued
        for column, (box, width) in enumerate(zip(row.cells, widths, strict=True)):
            box.width = Pt(width)
            if place + 1 in continued or place in continued:
                sides = only_if(place in continued, "top") + only_if(place + 1 in continued, "bottom")
                box._tc.tcPr.append(element("w:tcBorders", *(element(f"w:{s}", val="nil") for s in sides)))
            if highlighted:
                box._tc.tcPr.append(element("w:shd", val="clear", color="auto", fill=_HIGHLIGHT))
            paragraph = box.paragraphs[0]
            paragraph._p.style = style  # by name, it would be looked up again for each cell
            paragraph.paragraph_format.keep_with_next = bool(table.note) if place == last else holds_next
            if column not in table.text_columns:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
            elif gap := indent(table, column):
                paragraph.paragraph_format.left_indent = Pt(gap * size)
            run = add_text(paragraph, texts[column])
            run.font.size, run.bold = Pt(size), place == 0 or highlighted or None


def _set_widths(grid: Any, widths: Sequence[float], size: float) -> None:
    grid.autofit = False
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = Pt(width)
    properties, padding = grid._tbl.tblPr, Pt(PADDING * size).twips
    whole = element("w:tblW", w=Pt(sum(widths)).twips, type="dxa")
    properties.replace(properties.find(qn("w:tblW")), whole)
    margins = (element(f"w:{side}", w=padding, type="dxa") for side in ("left", "right"))
    properties.find(qn("w:tblLayout")).addnext(element("w:tblCellMar", *margins))
