import json
import shlex
from importlib import import_module
from pathlib import Path

import pytest

import regreport
from regreport.api.demos import DEMOS, run_demo
from regreport.cli import run
from tests.fitting import demo as run_once


@pytest.mark.parametrize("demo", DEMOS.values(), ids=DEMOS)
def test_a_demo_runs_on_public_domain_data(demo, monkeypatch):
    modules = []
    monkeypatch.setattr(
        "regreport.api.demos.import_module", lambda name: modules.append(name) or import_module(name)
    )
    _, report = run_demo(demo)
    assert report.coefficients.estimate.notna().all()
    assert modules and all("public domain" in import_module(name).COPYRIGHT.lower() for name in modules)


@pytest.mark.parametrize(
    ("name", "check"),
    [
        ("engel", "constant_variance"),
        ("co2", "linearity"),
        ("states", "outliers"),
        ("longley", "collinearity"),
    ],
)
def test_a_demo_shows_the_fault_that_it_promises(name, check):
    assert check in run_once(name)[1].failed


def test_the_default_demo_credits_its_data_and_its_command_reproduces_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run(["demo", "--data", "engel.csv", "-o", "page.html", "--json", "demo.json"]) == 0
    assert "Koenker and Bassett" in Path("page.html").read_text()
    model = json.loads(Path("demo.json").read_text())["model"]
    assert run([*shlex.split(model["command"])[1:], "--json", "again.json"]) == 0
    assert json.loads(Path("again.json").read_text())["model"]["coefficients"] == model["coefficients"]


def test_a_looser_interval_on_the_rejected_scale_casts_no_doubt():
    report = regreport.fit(DEMOS["engel"].load(), "food ~ income", focus="income")
    errors = report.recommended.robustness.std_error
    assert errors.max() > 3 * errors.iloc[0] and report.answer.rating == "yes"
