"""A document, or one part of it, as a Word file with real tables and figures."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.shared import Inches, Pt

from regreport.core.document import (
    Bullets,
    Chart,
    Code,
    Columns,
    Equation,
    Facts,
    Findings,
    Paragraph,
    Part,
    Section,
    Table,
)
from regreport.render.figures import draw
from regreport.render.text import VERDICT_WORDS, printable

PAGE_WIDTH, FIGURE_DPI, DEEPEST = 6.5, 150, 9
BROAD = 7  # columns, past which a table is set smaller


def word_bytes(parts: Sequence[Part], title: str = "", subtitle: str = "") -> bytes:
    file = docx.Document()
    file.core_properties.author = file.core_properties.comments = ""
    for section in file.sections:
        section.left_margin = section.right_margin = Inches(1)
    for text, style in ((title, "Title"), (subtitle, "Subtitle")):
        if text:
            _paragraph(file, text, style)
    _write(file, parts, 1)
    file.save(output := io.BytesIO())
    return output.getvalue()


def _paragraph(file: Any, text: str, style: str | None = None, label: str = "", bold: bool = False) -> Any:
    paragraph = file.add_paragraph(style=style)
    if label:
        paragraph.add_run(printable(label) + " ").bold = True
    paragraph.add_run(printable(text)).bold = bold or None
    return paragraph


def _caption(file: Any, text: str) -> None:
    if text:
        _paragraph(file, text, "Caption").paragraph_format.keep_with_next = True


def _write(file: Any, parts: Sequence[Part], level: int) -> None:
    for part in parts:
        match part:
            case Section():
                verdict = f" ({VERDICT_WORDS[part.verdict]})" if part.verdict else ""
                _paragraph(file, part.title + verdict, f"Heading {min(level, DEEPEST)}")
                _write(file, part.parts, level + 1)
            case Columns():
                _write(file, [*part.left, *part.right], level)
            case Paragraph():
                _paragraph(
                    file, part.text, label="Warning:" * (part.kind == "warning"), bold=part.kind == "lead"
                )
            case Bullets() if part.items:
                _caption(file, part.title)
                for item in part.items:
                    _paragraph(file, item, "List Bullet")
            case Facts():
                for fact in part.items:
                    _paragraph(
                        file,
                        fact.value + f" ({fact.detail})" * bool(fact.detail),
                        "List Bullet",
                        f"{fact.label}:",
                    )
            case Findings() if part.items:
                _caption(file, part.title)
                for found in part.items:
                    _paragraph(
                        file,
                        found.text,
                        "List Bullet",
                        f"{found.title} ({found.word or VERDICT_WORDS[found.verdict]}).",
                    )
            case Table():
                _table(file, part)
            case Chart():
                figure, picture = draw(part), io.BytesIO()
                figure.savefig(picture, format="png", dpi=FIGURE_DPI)
                shape = file.add_picture(picture, width=Inches(min(figure.get_figwidth(), PAGE_WIDTH)))
                shape._inline.docPr.set("descr", printable(part.shows))
                file.paragraphs[-1].paragraph_format.keep_with_next = True
                _paragraph(file, f"{part.look_for} {part.shows}", label=f"{part.title}.")
            case Code() | Equation():
                _caption(file, part.title if isinstance(part, Code) else part.caption)
                run = _paragraph(file, part.text if isinstance(part, Code) else part.latex).runs[0]
                run.font.name, run.font.size = "Consolas", Pt(9)


def _table(file: Any, table: Table) -> None:
    _caption(file, table.title)
    grid = file.add_table(len(table.rows) + 1, len(table.header), "Light List")
    for place, (row, texts) in enumerate(zip(grid.rows, [table.header, *table.rows], strict=True)):
        for column, (box, text) in enumerate(zip(row.cells, texts, strict=True)):
            paragraph = box.paragraphs[0]
            run = paragraph.add_run(printable(text))
            run.font.size, run.bold = (
                Pt(8 if len(texts) > BROAD else 9.5),
                place == 0 or place - 1 == table.highlight,
            )
            if column not in table.text_columns:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    _paragraph(file, table.note).runs[0].font.size = Pt(9)
