"""The optimizer's section, and whole reports of fits that did not converge."""

import json

import pytest

import regreport
from regreport.analysis import Analysis
from regreport.core.document import Chart, walk_parts
from regreport.story.sections.descent import descent_sections
from tests.classifiers import binary, fit_of, quasi_separated, three_classes


def lines_of(frame, formula, **options):
    parts = walk_parts(descent_sections(Analysis(fit_of(frame, formula, solver="gd", **options)), "student"))
    return {
        chart.key: {line.legend.split(":")[0]: line.y for line in chart.panels[0].marks}
        for chart in parts
        if isinstance(chart, Chart)
    }


@pytest.mark.parametrize("frame", [binary(), three_classes()])
def test_the_lessons_show_what_they_claim(frame):
    lines = lines_of(frame, "y ~ x + z", starts=2)
    progress, steps, losses = lines["descent_progress"], lines["descent_steps"], lines["descent_losses"]
    assert progress["IRLS"][-1] == pytest.approx(progress["Start 2"][-1])
    assert min(steps["Too small"][-1], steps["Too large"][-1]) > 1.01 * steps["Automatic"][-1]
    assert losses["Squared error"][-1] > 0.99 and losses["Cross-entropy"][-1] < 0.2


def test_too_large_a_step_blows_least_squares_up():
    lines = lines_of(binary(), "z ~ x + y")
    assert lines["descent_steps"]["Too large"][-1] > 10 and "descent_losses" not in lines


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("frame", "formula", "options"),
    [
        (binary(), "z ~ x + y", {"step": 5}),
        (binary(), "y ~ x + g", {"step": 1e4}),
        (three_classes(), "y ~ x", {"step": 1e6, "loss": "mse"}),
        (quasi_separated(), "y ~ x + g", {}),
    ],
)
def test_an_unconverged_fit_still_gets_its_report(frame, formula, options, tmp_path):
    report = regreport.fit(frame, formula, solver="gd", **options)
    report.save(tmp_path / "report.html")
    model = json.loads(json.dumps(report.to_dict(), allow_nan=False))["model"]
    assert not model["converged"] and model["optimizer"]["ending"] in ("diverged", "no minimum")
    assert 'id="optimizer"' in (tmp_path / "report.html").read_text(encoding="utf-8")
