"""The page on paper."""

import io
import re

import pytest
from pypdf import PdfReader

from regreport.core import document as d
from regreport.render.html import render_page
from tests.render.browser import browser_page
from tests.render.samples import awkward_panels, broad_table, chart, journal_table, single

OPEN = "[...document.querySelectorAll('details')].map(fold => fold.open)"
SHOWN_TABLES = """[...document.querySelectorAll('table')].filter(table => table.offsetWidth).map(
    table => [table.getBoundingClientRect().right, parseFloat(getComputedStyle(table).fontSize)])"""


@pytest.fixture(scope="module")
def page():
    with browser_page() as page:
        yield page


def printed(page, html, paper="A4"):
    page.set_content(html)
    return [sheet.extract_text() for sheet in PdfReader(io.BytesIO(page.pdf(format=paper))).pages]


def folded_page():
    inner = d.Section("inner", "Inner", [d.Paragraph("Deep words")], folded=True)
    return render_page(single(d.Section("outer", "Outer", [d.Paragraph("Near words"), inner], folded=True)))


@pytest.mark.parametrize(("css", "script"), [(True, False), (False, True), (False, False)])
def test_either_the_style_sheet_or_the_script_prints_the_folds(page, css, script):
    html = folded_page()
    html = html if css else html.replace("::details-content", "::unknown-to-this-browser")
    html = html if script else html.replace("onbeforeprint", "data-disabled")
    text = "".join(printed(page, html))
    assert ["Near words" in text, "Deep words" in text] == [css or script] * 2


def test_printing_leaves_the_folds_as_the_reader_had_them(page):
    page.set_content(folded_page())
    page.click("summary >> text=Outer")
    page.pdf()
    assert page.evaluate(OPEN) == [True, False]


@pytest.mark.parametrize("columns", [5, 9, 24])
def test_a_broad_table_splits_no_number_or_word_and_loses_none(page, columns):
    table = broad_table(columns)
    words = "\n".join(printed(page, render_page(single(table)))).split()
    wanted = " ".join(cell for row in [table.header, *table.rows] for cell in row).split()
    assert set(wanted) <= set(words)
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 688, "height": 900})  # A4, less its margins
    rights, sizes = zip(*page.evaluate(SHOWN_TABLES), strict=True)
    page.emulate_media(media="null")
    assert max(rights) <= 688.5
    assert min(sizes) * 0.8 * 0.75 >= 5.95  # points, at the zoom of print
    assert len(page.evaluate(SHOWN_TABLES)) == 1  # on screen it is whole


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_no_page_ends_between_an_estimate_and_its_error(page, paper):
    sheets = printed(page, render_page(single(journal_table(120))), paper)
    estimates = [re.findall(r"(\d+)\.294", sheet) for sheet in sheets]
    assert estimates == [re.findall(r"(\d+)\.017", sheet) for sheet in sheets]
    assert sum(map(len, estimates)) == 120
    assert len(sheets) > 3
    assert all("(1)" in sheet for sheet, own in zip(sheets, estimates, strict=True) if own)


def test_a_tall_figure_stays_on_one_sheet(page):
    sheets = printed(page, render_page(single(chart(awkward_panels()[3]))), "Letter")
    assert [sheet.count("Ames") for sheet in sheets if "A chart" in sheet] == [40]
