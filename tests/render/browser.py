"""Checks of a saved page in headless Chromium."""

import io
import os
import shutil
from contextlib import contextmanager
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


@contextmanager
def browser_page():
    """A blank, offline page. Without Chromium the test is skipped, except in CI."""
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if executable is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=FLAGS)
        try:
            yield browser.new_page(viewport=DESKTOP, offline=True)
        finally:
            browser.close()


def page_faults(html_path, contrast=("light", "dark")) -> list[str]:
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

    with browser_page() as page:
        page.on("pageerror", lambda error: faults.append(f"script error: {error}"))
        page.on("console", note_message)
        page.on("request", note_request)
        page.goto(address)
        page.evaluate(UNFOLD)
        for scheme, viewport in (("light", DESKTOP), ("dark", PHONE)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size(viewport)
            width = viewport["width"]
            if page.evaluate("document.documentElement.scrollWidth") > width:
                faults.append(f"sideways scroll at {width} px")
            faults += [f"label at {width} px: {fault}" for fault in page.evaluate(LABEL_FAULTS)]
            faults += [f"axe, {scheme}: {finding}" for finding in _axe_findings(page, scheme in contrast)]
    return faults


def _axe_findings(page, contrast):
    options = {"resultTypes": ["violations"], "rules": {"color-contrast": {"enabled": contrast}}}
    violations = Axe().run(page, options=options).response["violations"]
    return [
        f"{violation['id']} at {violation['nodes'][0]['target']}"
        for violation in violations
        if violation["impact"] in ("serious", "critical")
    ]


def printed_pages(html_path, paper="A4") -> list[str]:
    """The text of each page of the PDF; its length is the page count."""
    with browser_page() as page:
        page.goto(Path(html_path).resolve().as_uri())
        pdf = page.pdf(format=paper)
    return [sheet.extract_text() for sheet in PdfReader(io.BytesIO(pdf)).pages]
