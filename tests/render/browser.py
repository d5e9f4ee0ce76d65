"""Checks of a saved page in headless Chromium."""

import io
import os
import shutil
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright
from pypdf import PdfReader

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PHONE = {"width": 390, "height": 844}
DESKTOP = {"width": 1280, "height": 900}
UNFOLD = "document.querySelectorAll('details').forEach(fold => fold.open = true)"
LABEL_FAULTS = """() => [...document.querySelectorAll('.rr-panel')].flatMap(panel => {
  const frame = panel.getBoundingClientRect(), faults = [];
  const labels = [...panel.querySelectorAll('text, p, li')]
    .filter(label => label.getBoundingClientRect().width && label.textContent.trim())
    .map(label => [label.textContent, label.getBoundingClientRect()]);
  labels.forEach(([text, a], index) => {
    if (a.left < frame.left - 1 || a.right > frame.right + 1) faults.push(`"${text}" leaves its panel`);
    for (const [other, b] of labels.slice(0, index))
      if (Math.min(a.right, b.right) - Math.max(a.left, b.left) > 2
          && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2)
        faults.push(`"${text}" overlaps "${other}"`);
  });
  return faults;
})"""
# Filtered in the page, since handing over the whole result is slow.
AXE_FAULTS = """async enabled => {
  const {violations} = await axe.run({resultTypes: ['violations'], rules: {'color-contrast': {enabled}}});
  return violations.filter(found => ['serious', 'critical'].includes(found.impact))
    .map(found => `${found.id} at ${found.nodes[0].target}`);
}"""


@contextmanager
def chromium():
    """Without it the test is skipped, except in CI."""
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if executable is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=executable, args=FLAGS) as browser,
    ):
        yield browser


@contextmanager
def browser_page(browser=None):
    """A blank, offline page. Pages of one `browser` share nothing but the second that it takes to start."""
    with (
        nullcontext(browser) if browser else chromium() as browser,
        browser.new_page(viewport=DESKTOP, offline=True) as page,
    ):
        yield page


def page_faults(browser, html_path, contrast=("light", "dark")) -> list[str]:
    """Script errors, requests, sideways scroll, colliding labels and serious axe findings, all unfolded.

    Contrast takes most of the time, and is measured in the colour schemes named.
    """
    address = Path(html_path).resolve().as_uri()
    faults = []

    def note_request(request):
        if request.url != address and not request.url.startswith("data:"):
            faults.append(f"request: {request.url}")

    def note_message(message):
        if message.type == "error":
            faults.append(f"console error: {message.text}")

    with browser_page(browser) as page:
        page.on("pageerror", lambda error: faults.append(f"script error: {error}"))
        page.on("console", note_message)
        page.on("request", note_request)
        page.goto(address)
        page.evaluate(UNFOLD)
        page.evaluate(Axe().axe_script)
        for scheme, viewport in (("light", DESKTOP), ("dark", PHONE)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size(viewport)
            width = viewport["width"]
            if page.evaluate("document.documentElement.scrollWidth") > width:
                faults.append(f"sideways scroll at {width} px")
            faults += [f"label at {width} px: {fault}" for fault in page.evaluate(LABEL_FAULTS)]
            faults += [
                f"axe, {scheme}: {finding}" for finding in page.evaluate(AXE_FAULTS, scheme in contrast)
            ]
    return faults


def printed_pages(html_path, paper="A4", browser=None) -> list[str]:
    """The text of each page of the PDF; its length is the page count."""
    with browser_page(browser) as page:
        page.goto(Path(html_path).resolve().as_uri())
        pdf = page.pdf(format=paper)
    return [sheet.extract_text() for sheet in PdfReader(io.BytesIO(pdf)).pages]
