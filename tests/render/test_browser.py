from dataclasses import replace

import pytest

from regreport.core import document as d
from regreport.render.html import render_fragment, render_page
from tests.render.browser import browser_page, chromium, page_faults, printed_pages
from tests.render.samples import LONG_NAME, awkward_panels, chart, client_document, full_document

HOST = "<h1>a</h1><p>b <a href='#'>c</a></p><table><tr><td>d</td></tr></table><svg></svg><pre>e</pre>"
HOST_STYLES = """() => [...document.querySelectorAll('html, body, #host *')].map(element => {
  const style = getComputedStyle(element);
  return [...style].filter(name => !/size$|height|width|origin/.test(name) || name == 'font-size')
    .map(name => name + style.getPropertyValue(name)).join();
})"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def saved(tmp_path):
    def save(html):
        path = tmp_path / "page.html"
        path.write_text(html, encoding="utf-8")
        return path

    return save


def test_a_page_with_every_part_and_awkward_labels_has_no_fault(browser, saved):
    document = full_document(4000)
    panels = awkward_panels()
    word = LONG_NAME.replace(" ", "_")
    parts = [chart(*panels[:3], *panels[4:]), chart(panels[3]), d.Findings([d.Finding("note", word, word)])]
    sections = [*document.sections, d.Section("awkward", word, parts, "note")]
    assert page_faults(browser, saved(render_page(replace(document, title=word, sections=sections)))) == []


def test_page_faults_sees_each_kind_of_fault(browser, saved):
    html = """<div style="width:900px;color:#ddd">faint</div><img src="absent.png"><script>oops()</script>
      <div class="rr-panel"><p style="margin:0 0 -12px">one</p><p style="margin:0">two</p></div>"""
    faults = "\n".join(page_faults(browser, saved(html)))
    for expected in ("script error", "absent.png", "scroll at 390", "dark: color-contrast", "overlaps"):
        assert expected in faults


def test_the_client_page_fits_two_sheets(browser, saved):
    assert len(printed_pages(saved(render_page(client_document())), "Letter", browser)) <= 2


def test_first_screen_pointing_folds_and_notebook(browser, saved):
    document = full_document()
    with browser_page(browser) as page:
        page.goto(saved(render_page(document)).as_uri())
        summary = page.locator("#summary").bounding_box()
        assert summary["y"] + summary["height"] <= 900

        unusual = page.locator("#linearity .rr-names circle").first
        unusual.hover()
        assert page.locator("circle:hover title").text_content().startswith("row ")

        folded = page.get_by_text("Folded words")
        assert not folded.is_visible()
        page.click("nav >> text=Methods")
        folded.wait_for(timeout=5000)

        page.set_content(f"<div id='host'>{HOST}</div>")
        before = page.evaluate(HOST_STYLES)
        page.set_content(f"<div id='host'>{HOST}</div>{render_fragment(document)}")
        assert page.evaluate(HOST_STYLES) == before
