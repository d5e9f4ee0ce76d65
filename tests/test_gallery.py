"""The gallery, built afresh. The committed copies name library versions, so only their list is compared."""

import filecmp
import os
import subprocess
import sys
from itertools import cycle
from pathlib import Path

import pytest

from reports.build import build
from tests.fitting import demo
from tests.render.browser import chromium, page_faults

COMMITTED = Path(__file__).parent.parent / "reports"
REPEATED = ("engel", "poverty", "audit", "vote", "firms", "strikes")  # the quicker of each kind


def test_every_report_is_small_repeatable_and_sound_in_a_browser(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    build(first)
    # Another process, so that the order of sets differs too.
    environment = {**os.environ, "PYTHONHASHSEED": "random"}
    subprocess.run([sys.executable, COMMITTED / "build.py", second, *REPEATED], check=True, env=environment)
    pages = sorted(first.glob("*.html"))
    assert [page.name for page in pages] == sorted(page.name for page in COMMITTED.glob("*.html"))
    assert (first / "README.md").read_text("utf-8") == (COMMITTED / "README.md").read_text("utf-8")
    assert [page.name for page in pages if page.stat().st_size >= 1_500_000] == []
    assert [
        name for name in REPEATED if not filecmp.cmp(first / f"{name}.html", second / f"{name}.html", False)
    ] == []
    # Contrast is slow to measure and the pages share their colours, so they take turns. test_browser.py
    # measures it on every kind of part.
    turns = zip(pages, cycle([["light"], [], [], ["dark"], [], []]))
    with chromium() as browser:
        faults = {page.name: page_faults(browser, page, schemes) for page, schemes in turns}
    assert {name: found for name, found in faults.items() if found} == {}


@pytest.mark.parametrize(
    ("name", "faults", "tried"),
    [
        ("co2", ["linearity"], {"curve"}),
        ("engel", ["constant_variance"], {"variance", "transform"}),
        ("states", ["outliers"], {"outliers", "robust"}),
    ],
)
def test_a_fault_ends_in_a_repair_that_works(name, faults, tried):
    _, report = demo(name)
    assert list(report.failed) == faults
    assert tried <= {remedy["kind"] for remedy in report.to_dict()["remedies"]}
    assert not report.recommended.failed


def test_the_degrees_run_from_too_stiff_to_too_flexible():
    errors = demo("seasons")[0].candidates.validation_error
    assert min(errors.iloc[0], errors.iloc[-1]) > 2 * errors.min()


def test_the_lasso_removes_some_terms_and_keeps_others():
    slopes = demo("poverty")[1].coefficients.estimate.drop("Intercept")
    assert 0 < (slopes == 0).sum() < len(slopes)


def test_the_audit_blames_the_class_weights():
    check = demo("audit")[1].checks["calibration"]
    assert check.verdict == "fail" and "class weights" in check.summary


@pytest.mark.parametrize(("name", "check"), [("states", "outliers"), ("engel", "linearity")])
def test_sigma_is_not_called_the_typical_error_which_is_the_average_miss(name, check):
    summary = demo(name)[1].checks[check].summary
    assert "spread" in summary and "typical error" not in summary
