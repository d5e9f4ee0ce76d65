"""Each part of a document, in Word's terms."""

import io
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from docx.shared import Inches, Pt, RGBColor

from regreport.core.document import (
    Bullets,
    Chart,
    Code,
    Columns,
    Document,
    Equation,
    Facts,
    Findings,
    Paragraph,
    Part,
    Section,
    Table,
    Verdict,
    outline,
)
from regreport.render.plot.axes import row_figures
from regreport.render.plot.layout import lay_out
from regreport.render.text import VERDICT_WORDS, one_line
from regreport.render.widths import ems
from regreport.render.word import markup, styles
from regreport.render.word.equations import equation_lines
from regreport.render.word.markup import add_field, add_text
from regreport.render.word.tables import add_grid, sized_blocks

_FIGURE_DPI, _TALLEST_FIGURE = 200, 8  # inches, which leaves the page room for a caption
_SHORT_CODE = 20  # lines
_PARAGRAPH_STYLES = {"body": "Normal", "lead": "Lead", "aside": "Aside", "warning": "Warning"}


class Body:
    def __init__(self, file: Any) -> None:
        self._file = file
        self._captions: Counter[str] = Counter()
        self._bookmarks: dict[str, int] = {}
        self._headings: list[str] = []  # of the sections that are open, outermost first

    def write_document(self, title: str, document: Document) -> None:
        sections = list(outline(document.sections))
        self._bookmarks = {section.key: number for number, (_, section) in enumerate(sections, 1)}
        self._paragraph(title, "Title")
        if document.subtitle:
            self._paragraph(document.subtitle, "Subtitle")
        self.write(document.sections[:1])  # the answer comes before the contents
        if document.has_contents:
            styles.number_headings(self._file)
            self._contents(sections)
        self.write(document.sections[1:])

    def write(self, parts: Sequence[Part]) -> None:
        for before, part in pairwise([None, *parts]):
            if isinstance(before, Section) and not isinstance(part, Section):
                self._paragraph("", "Divider")  # or this would read as more of that section
            match part:
                case Section():
                    self._headings.append(part.title)
                    self._heading(part)
                    self.write(part.parts)
                    self._headings.pop()
                case Columns():
                    self.write([*part.left, *part.right])
                case Paragraph():
                    paragraph = self._paragraph("", _PARAGRAPH_STYLES[part.kind])
                    if part.kind == "warning":
                        _add_verdict(paragraph, "Warning: ", "fail")
                    add_text(paragraph, part.text)
                case Bullets() if part.items:
                    self._label(part.title)
                    for item in part.items:
                        self._paragraph(item, "List Bullet")
                case Facts():
                    self._facts(part)
                case Findings() if part.items:
                    self._findings(part)
                case Table():
                    self._table(part)
                case Chart():
                    self._chart(part)
                case Code():
                    self._label(part.title)
                    layout = self._paragraph(part.text, "Code").paragraph_format
                    layout.keep_together = part.text.count("\n") < _SHORT_CODE
                case Equation():
                    self._equation(part)

    def _paragraph(self, text: str, style: str) -> Any:
        paragraph = self._file.add_paragraph(style=style)
        if text:
            add_text(paragraph, text)
        return paragraph

    def _label(self, text: str) -> None:
        if text:
            self._paragraph(text, "Label")

    def _heading(self, section: Section) -> None:
        paragraph = self._paragraph("", f"Heading {min(len(self._headings), styles.DEEPEST_HEADING)}")
        _add_title(paragraph, section)
        markup.add_bookmark(paragraph, self._bookmarks[section.key])

    def _contents(self, sections: Sequence[tuple[int, Section]]) -> None:
        """Already filled in. Only the program that lays out the pages can add their numbers."""
        self._paragraph("Contents", "TOC Heading")
        entries = []
        for numbers, section in _numbered(sections):
            entries.append(paragraph := self._paragraph("", f"toc {len(numbers)}"))
            bookmark = self._bookmarks[section.key]
            with markup.link(paragraph, bookmark):
                add_text(paragraph, ".".join(map(str, numbers)) + "\t")
                _add_title(paragraph, section)
                add_text(paragraph, "\t")
                add_field(paragraph, rf"PAGEREF {markup.bookmark_name(bookmark)} \h", "")
        markup.mark_as_contents(entries, styles.LISTED_LEVELS)

    def _items(self, labels: Sequence[str]) -> Iterator[Any]:
        """A paragraph for each label, whose text after a tab hangs clear of the widest."""
        indent = min(styles.TEXT_SIZE * (max(map(ems, labels), default=0) + 1), 0.4 * styles.TEXT_WIDTH)
        for place in range(len(labels)):
            paragraph = self._paragraph("", "Item")
            layout = paragraph.paragraph_format
            layout.left_indent, layout.first_line_indent = Pt(indent), Pt(-indent)
            if place == len(labels) - 1:
                layout.space_after = Pt(10)
            yield paragraph

    def _facts(self, facts: Facts) -> None:
        for fact, paragraph in zip(
            facts.items, self._items([fact.label for fact in facts.items]), strict=True
        ):
            add_text(paragraph, fact.label + "\t")
            add_text(paragraph, fact.value, "Strong")
            add_text(paragraph, f" ({fact.detail})" if fact.detail else "")

    def _findings(self, findings: Findings) -> None:
        self._label(findings.title)
        words = [found.word or VERDICT_WORDS[found.verdict] for found in findings.items]
        for found, word, paragraph in zip(findings.items, words, self._items(words), strict=True):
            _add_verdict(paragraph, word + "\t", found.verdict)
            with markup.link(paragraph, self._bookmarks.get(found.link or "")):
                add_text(
                    paragraph, found.title if found.title[-1:] in ".?!:" else f"{found.title}.", "Strong"
                )
            add_text(paragraph, " " + found.text)

    def _caption(self, kind: str, title: str) -> None:
        """Numbered by a field, so that Word renumbers it among a reader's own and can refer to it."""
        self._captions[kind] += 1
        paragraph = self._paragraph(f"{kind} ", "Caption")
        add_field(paragraph, rf"SEQ {kind} \* ARABIC", str(self._captions[kind]))
        add_text(paragraph, f". {title}" if title else "")

    def _table(self, table: Table) -> None:
        self._caption("Table", table.title or ": ".join(self._headings[-2:]))
        blocks, size = sized_blocks(table)
        for place, block in enumerate(blocks):
            if place:
                self._label(f"Table {self._captions['Table']}, continued")
            add_grid(self._file, block, size)
        note = self._paragraph(table.note, "Note")
        if not table.note:  # a table has no margin of its own
            note.paragraph_format.line_spacing = note.paragraph_format.space_after = Pt(2)

    def _chart(self, chart: Chart) -> None:
        self._caption("Figure", chart.title)
        figures = list(row_figures(lay_out(chart), Pt(styles.TEXT_WIDTH).inches))
        for place, figure in enumerate(figures, 1):
            figure.savefig(picture := io.BytesIO(), format="png", dpi=_FIGURE_DPI)
            paragraph = self._paragraph("", "Figure")
            if place < len(figures) > 2:  # a page may end between the rows of a tall one
                paragraph.paragraph_format.keep_with_next = False
            height = Inches(min(figure.get_figheight(), _TALLEST_FIGURE))
            shape = paragraph.add_run().add_picture(picture, height=height)
            shape._inline.attrib.update({"distL": "0", "distR": "0"})
            shape._inline.docPr.set(
                "descr", one_line(chart.shows if place == 1 else f"{chart.title}, continued")
            )
        note = self._paragraph("", "Note")
        for label, text in (("What to look for", chart.look_for), ("What it shows", chart.shows)):
            if text:
                add_text(note, f"\n{label}: " if note.runs else f"{label}: ", "Strong")
                add_text(note, text)

    def _equation(self, equation: Equation) -> None:
        lines = equation_lines(equation.latex)
        for line in lines:
            paragraph = self._paragraph("", "Equation")
            paragraph.paragraph_format.keep_with_next = bool(equation.caption) or line is not lines[-1]
            paragraph._p.append(line)
        if equation.caption:
            self._paragraph(equation.caption, "Note").alignment = paragraph.style.paragraph_format.alignment


def _numbered(sections: Sequence[tuple[int, Section]]) -> Iterator[tuple[list[int], Section]]:
    """The sections that the contents list, with the numbers that Word gives their headings."""
    numbers: list[int] = []
    for level, section in sections:
        if level <= styles.LISTED_LEVELS:
            numbers = [*numbers[: level - 1], [*numbers, 0][level - 1] + 1]
            yield numbers, section


def _add_title(paragraph: Any, section: Section) -> None:
    add_text(paragraph, one_line(section.title))
    if section.verdict:
        word = section.word or VERDICT_WORDS[section.verdict]
        _add_verdict(paragraph, f" ({word})", section.verdict, bold=False)


def _add_verdict(paragraph: Any, word: str, verdict: Verdict, bold: bool = True) -> None:
    font = add_text(paragraph, word).font
    font.bold, font.color.rgb = bold, RGBColor.from_string(styles.VERDICT_COLOURS[verdict])
