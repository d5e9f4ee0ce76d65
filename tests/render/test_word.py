"""The structure of a Word file. Element names and their order are those of ECMA-376, part 1."""

import io
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import docx
import matplotlib
import numpy as np
import pytest
from docx.oxml.ns import qn

from regreport.core import document as d
from regreport.render.text import printable
from regreport.render.word import word_bytes
from tests.render.samples import awkward_panels, broad_table, chart, journal_table, panel, single

UNFIT_FOR_XML = "a\ufffe\uffff\x00\x0b\x1b\ud800<&>é😀"
SHOWN = "a" + "\ufffd" * 6 + "<&>é😀"


def opened(content):
    return docx.Document(io.BytesIO(word_bytes(content)))


def styled(file, *names):
    return [paragraph for paragraph in file.paragraphs if paragraph.style.name in names]


def fields(part):
    return [code.text.strip() for code in part.iter(qn("w:instrText"))]


def small_chart(title, panels=1):
    return chart(*[panel(d.Points(np.arange(3.0), np.arange(3.0)))] * panels, title=title)


def outline_document():
    deep = d.Section("tests", "Textbook tests", [replace(journal_table(2), title="")])
    checks = [
        d.Section("shape", "Shape", [small_chart("Residuals", 3), deep], "fail"),
        d.Columns([], [d.Section("spread", "Spread", [], "pass", folded=True)]),
    ]
    summary = [d.Findings([d.Finding("fail", "Shape", "It bends.", link="shape")]), small_chart("Fit")]
    sections = [
        d.Section("summary", "Summary", summary),
        d.Section("checks", "Checks", checks),
        d.Section("publish", "For publication", [journal_table(2)]),
    ]
    return d.Document("House prices", "price ~ area", sections)


@pytest.fixture(scope="module")
def report():
    return opened(outline_document())


def test_it_has_a_title_property_and_page_numbers(report):
    assert (report.core_properties.title, report.core_properties.subject) == ("House prices", "price ~ area")
    assert fields(report.sections[0].footer._element) == ["PAGE", "NUMPAGES"]


def test_the_contents_are_filled_in_and_lead_to_their_headings(report):
    entries = styled(report, "toc 1", "toc 2")
    assert [entry.text.split("\t")[:2] for entry in entries] == [
        ["1", "Summary"],
        ["2", "Checks"],
        ["2.1", "Shape (Fail)"],
        ["2.2", "Spread (Pass)"],
        ["3", "For publication"],
    ]
    headings = styled(report, "Heading 1", "Heading 2")
    targets = {heading._p.xpath("w:bookmarkStart/@w:name")[0]: heading.text for heading in headings}
    assert [entry.hyperlinks[0].fragment for entry in entries] == list(targets)
    assert targets[styled(report, "Item")[0].hyperlinks[0].fragment] == "Shape (Fail)"
    assert fields(entries[0]._p)[0].startswith("TOC ")
    assert [fields(entry._p)[-1].split()[:2] for entry in entries] == [["PAGEREF", name] for name in targets]
    # Word sees every mark; LibreOffice, those that lie directly in a run.
    for path, count in (("//w:fldChar", 10), ("//w:r/w:fldChar", 9)):
        marks = report.element.xpath(f"{path}/@w:fldCharType")
        assert [marks.count(kind) for kind in ("begin", "separate", "end")] == [count] * 3
    # Either of these makes Word ask, on opening, whether to update the fields.
    assert not report.settings.element.xpath("w:updateFields") + report.element.xpath("//*[@w:dirty]")


def test_word_numbers_the_headings_as_the_contents_do(report):
    numbering = report.part.numbering_part.element
    for depth, pattern in enumerate(["%1", "%1.%2"]):
        used = report.styles[f"Heading {depth + 1}"].element.pPr.numPr
        scheme = numbering.num_having_numId(used.numId.val).abstractNumId.val
        level = f"w:abstractNum[@w:abstractNumId={scheme}]/w:lvl[@w:ilvl={used.ilvl.val}]"
        assert numbering.xpath(f"{level}/w:lvlText/@w:val") == [pattern]


def test_a_client_gets_no_contents():
    sections = [d.Section(key, key, [d.Paragraph("Text")]) for key in "ab"]
    assert fields(opened(d.Document("Title", "", sections, "client")).element) == []


def test_tables_and_figures_are_numbered_apart_by_fields(report):
    captions = styled(report, "Caption")
    assert [caption.text for caption in captions] == [
        "Figure 1. Fit",
        "Figure 2. Residuals",
        "Table 1. Shape: Textbook tests",
        "Table 2. Regression results",
    ]
    assert [fields(caption._p)[0].split()[:2] for caption in captions] == [
        ["SEQ", caption.text.split()[0]] for caption in captions
    ]


def test_figures_are_drawn_for_the_page_and_described(report):
    shapes = report.inline_shapes
    assert [shape.width.inches for shape in shapes] == pytest.approx([6.5] * 3, abs=0.02)
    assert all(shape._inline.docPr.get("descr") for shape in shapes)
    assert opened(single(chart(awkward_panels()[3]))).inline_shapes[0].height.inches <= 8


def test_the_header_repeats_and_an_estimate_holds_on_to_its_error():
    file = opened(journal_table(30))
    rows = file.tables[0].rows
    assert [bool(row._tr.xpath("w:trPr/w:tblHeader")) for row in rows] == [True] + [False] * 60
    assert all(row._tr.xpath("w:trPr/w:cantSplit") for row in rows)
    holds = [all(box.paragraphs[0].paragraph_format.keep_with_next for box in row.cells) for row in rows]
    assert holds[1::2] == [True] * 30
    assert holds[2:-1:2] == [False] * 29  # where a page may end
    assert file.core_properties.title == "Regression results"


@cache
def helvetica_bold():
    """Adobe's widths, which Arial shares, from the file that matplotlib ships."""
    metrics = Path(matplotlib.get_data_path(), "fonts/pdfcorefonts/Helvetica-Bold.afm").read_text()
    widths = {chr(int(code)): int(width) for code, width in re.findall(r"^C (\d+) ; WX (\d+)", metrics, re.M)}
    return widths | {"−": widths["+"]}


def bold_width(text, size):
    return size * sum(helvetica_bold()[letter] for letter in text) / 1000


@pytest.mark.parametrize(("columns", "grids"), [(2, 1), (6, 1), (20, 3)])
def test_columns_fit_the_page_and_break_no_word_or_number(columns, grids):
    table = broad_table(columns)
    file = opened(table)
    assert len(file.tables) == grids
    found = []
    for grid in file.tables:
        assert sum(column.width.pt for column in grid.columns) <= 468.5
        padding = int(grid._tbl.xpath("w:tblPr/w:tblCellMar/w:left/@w:w")[0]) / 20
        for column in grid.columns:
            found.append([box.text for box in column.cells])
            for box in column.cells:
                paragraph = box.paragraphs[0]
                size, indent = paragraph.runs[0].font.size.pt, paragraph.paragraph_format.left_indent
                room = column.width.pt - 2 * padding - (indent.pt if indent else 0)
                assert box.width == column.width
                assert size >= 7
                assert max(bold_width(word, size) for word in box.text.split()) <= room
    names, *others = map(list, zip(table.header, *table.rows, strict=True))
    assert found.count(names) == grids
    assert [column for column in found if column != names] == others


def shape(node):
    """An equation's tree in short, as f(num(1)den(2)), without its settings."""
    name = node.tag.partition("}")[2]
    if name == "r":
        return "".join(text.text for text in node.iter(qn("m:t"))).strip()
    return "" if name.endswith("Pr") else f"{name}({''.join(map(shape, node))})"


def equations(latex):
    return opened(single(d.Equation(latex))).element.xpath("//w:p/m:oMathPara/m:oMath")


@pytest.mark.parametrize(
    ("latex", "tree"),
    [
        (r"\frac{\mathrm{RSS}}{n - k}", "f(num(RSS)den(n−k))"),
        (r"\hat\beta_j + \bar e", "sSub(e(acc(e(β)))sub(j))+acc(e(e))"),
        (r"(X^\top X)^{-1}", "sSup(e(d(e(sSup(e(X)sup(⊤))X)))sup(−1))"),
        (r"\sum_i |w_i|", "nary(sub(i)sup()e(d(e(sSub(e(w)sub(i))))))"),
        (r"\sqrt{13\,021}", "rad(deg()e(13\u202f021))"),
        (r"\begin{bmatrix}1 & -2 \\ 3 & 4\end{bmatrix}", "d(e(m(mr(e(1)e(−2))mr(e(3)e(4)))))"),
        (r"y \sim N(0, 1)", "y∼Nd(e(0,1))"),
    ],
)
def test_equations_are_words_own(latex, tree):
    assert list(map(shape, equations(latex))) == [f"oMath({tree})"]


def test_an_equation_shows_no_empty_box():
    (math,) = equations(r"\sum_i \sqrt{x}")
    hidden = [node.tag.partition("}")[2] for node in math.iter() if node.tag.endswith("Hide")]
    assert hidden == ["supHide", "degHide"]


def test_a_long_equation_takes_several_lines_and_loses_nothing():
    terms = [f"{k}.543" for k in range(30)]
    lines = ["".join(text.text for text in line.iter(qn("m:t"))) for line in equations(" + ".join(terms))]
    assert "".join(lines) == "+".join(terms)
    assert 1 < len(lines) < 6


def test_no_printable_character_is_forbidden_in_xml():
    """The pattern is the production Char of XML 1.0, section 2.2."""
    shown = printable("".join(map(chr, range(0x110000))))
    assert re.findall(r"[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]", shown) == []


def test_any_character_can_be_written_anywhere():
    text = UNFIT_FOR_XML
    axis = d.Axis(text, categories=[text])
    points = d.Points(np.zeros(1), np.zeros(1), legend=text, names=[text], labelled=1)
    parts = [
        d.Paragraph(text),
        d.Bullets([text], text),
        d.Facts([d.Fact(text, text, text)]),
        d.Findings([d.Finding("fail", text, text, text, text)], text),
        d.Table(text, text, [text], [[text]], note=text),
        d.Table("empty", "", ["a", "b"], []),
        d.Chart(text, text, [panel(points, x=axis, y=axis, title=text)], text, text),
        d.Code(text, text),
        d.Equation("x", text),
    ]
    sections = [d.Section(text, text, parts), d.Section("b", "", [], "pass")]
    file = opened(d.Document(text * 30, text, sections))
    assert file.core_properties.title == (SHOWN * 30)[:255]  # the most that a property holds
    assert [row.cells[0].text for row in file.tables[0].rows] == [SHOWN] * 2
    assert styled(file, "Code")[0].text == SHOWN
