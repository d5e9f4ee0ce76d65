"""A classifier's story: its numbers against statsmodels and scikit-learn, and its words."""

import re

import numpy as np
import pytest
import statsmodels.formula.api as smf
from sklearn import metrics

from regreport.analysis import Analysis
from regreport.core.document import Chart, Document, Equation, Section, walk_parts
from regreport.diagnostics.findings import Remedy
from regreport.diagnostics.plots.probabilities import binned_residual_chart, confusion_table, roc_chart
from regreport.inference.effects import mean_moves, sigmoid_of
from regreport.inference.views.classification import cutoffs
from regreport.render.html import render_page
from regreport.story.findings.checks import figures_of
from regreport.story.kinds.classes import CLASSES
from tests.classifiers import binary, fit_of, quasi_separated, three_classes


def everything(fit):
    analysis = Analysis(fit)
    checks = [
        part
        for name in ("linearity", "calibration", "separation", "outliers")
        for part in figures_of(analysis.evidence, name, analysis.checks)
    ]
    parts = [
        CLASSES.headline(analysis, False),
        *CLASSES.sections(analysis),
        CLASSES.mathematics(fit),
        *checks,
    ]
    return (
        parts,
        CLASSES.sentences(analysis, 5, False, fit.design.formula.predictors),
        CLASSES.facts(analysis, False),
    )


def test_each_headline_score_says_that_it_is_of_unseen_rows():
    _, *scores = everything(fit_of(binary(), "y ~ x"))[2]
    assert [("unseen rows" in str(fact)) for fact in scores] == [True] * 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("frame", "formula", "options"),
    [
        (binary(), "y ~ x", {}),
        (binary(), "y ~ 1", {}),
        (binary(), "y ~ g", {"cov": "HC3"}),
        (binary(14), "y ~ z", {}),
        (binary().assign(t=np.arange(300)), "y ~ poly(x, 2) + z * g", {"time": "t"}),
        (
            binary().assign(w=np.arange(300) % 3 + 1, c=np.arange(300) // 5),
            "y ~ x + I(2 * x) + z",
            {"weights": "w", "cluster": "c"},
        ),
        (three_classes(), "y ~ x + z + g", {}),
        (quasi_separated(), "y ~ x + g", {}),
        (quasi_separated(), "y ~ x + g", {"firth": True}),
        (binary(80).assign(y=lambda f: f.x > 0), "y ~ x", {}),
    ],
)
def test_every_kind_of_fit_is_told(frame, formula, options):
    parts, sentences, facts = everything(fit_of(frame, formula, **options))
    keys = [part.key for part in walk_parts(parts) if hasattr(part, "key")]
    assert len(keys) == len(set(keys)) and "confusion" in keys
    assert any(isinstance(part, Equation) for part in walk_parts(parts))
    page = render_page(Document("Title", "", [Section("all", "All", parts)]))
    assert not re.search(
        r"\b(nan|inf|None)\b",
        re.sub(r"<(style|script).*?</\1>", "", page, flags=re.S) + str([sentences, facts]),
    )


def test_changes_in_probability_match_statsmodels_margins():
    frame = binary().assign(d=lambda f: 1.0 * (f.g == "b"))
    analysis = Analysis(fit_of(frame, "y ~ x + d"))
    expected = smf.logit("y ~ x + d", frame).fit(disp=False).get_margeff(dummy=True)
    move = mean_moves(analysis.fit, analysis.effects)[1]
    assert move.change[1] == pytest.approx(expected.margeff[1])
    assert move.margin[1] == pytest.approx(1.959964 * expected.margeff_se[1], rel=1e-5)


def test_midpoint_and_scale():
    frame = binary()
    a, b = smf.logit("y ~ x", frame).fit(disp=False).params
    found = sigmoid_of(fit_of(frame, "y ~ x"))
    assert (found.midpoint.value, found.scale.value) == pytest.approx((-a / b, 1 / b))
    assert found.scale.low < 1 / b < found.scale.high
    assert sigmoid_of(fit_of(frame, "y ~ I(x^3)")) is None


def test_sentences_name_the_event_and_claim_no_more_than_the_data():
    frame = binary(600).assign(y=lambda f: np.where(f.y, "yes", "no"), noise=binary(600, 5).x)
    first, last = everything(fit_of(frame, "y ~ x + noise", event="no"))[1]
    after, before = map(float, re.search(r"y is no averages (\d+)% rather than (\d+)%", first).groups())
    assert first.startswith("Where x is") and after < before
    assert "noise" in last and "no clear difference" in last
    assert any("no finite estimate" in s for s in everything(fit_of(quasi_separated(), "y ~ x + g"))[1])


def test_ranking_and_confusion_match_scikit_learn():
    random = np.random.default_rng(1)
    p = random.random(400).round(1) * 0.9
    y = 1.0 * (random.random(400) < p)
    assert cutoffs(y == 1, p).average_precision == pytest.approx(metrics.average_precision_score(y, p))
    curve = roc_chart(y, p, ["no", "yes"]).panels[0].marks[1]
    assert np.trapezoid(curve.y, curve.x) == pytest.approx(metrics.roc_auc_score(y, p))
    cells = [[int(cell) for cell in row[1:3]] for row in confusion_table(y, p, ["no", "yes"]).rows[:2]]
    assert cells == metrics.confusion_matrix(y, p > 0.5).tolist()


def test_a_missed_curve_shows_before_its_repair_and_not_after():
    frame = binary(3000)
    frame["y"] = np.random.default_rng(2).logistic(size=3000) < frame.x**2 - 1
    fit, after = fit_of(frame, "y ~ x"), fit_of(frame, "y ~ poly(x, 2)")
    chart = CLASSES.before_after(
        Analysis(fit), Remedy("curve", "A curve", (), after, (), (), None), "before_after"
    )
    before_count, after_count = map(int, re.findall(r"(\d+) of", chart.shows))
    assert before_count > 15 and after_count < 4
    flat = np.full(3000, frame.y.mean())
    assert (
        "Along x"
        in binned_residual_chart(1.0 * frame.y.to_numpy(), flat, None, "ny", {"x": frame.x.to_numpy()}).shows
    )


def test_firth_is_shown_beside_the_separated_fit():
    fit, after = (fit_of(quasi_separated(), "y ~ x + g", firth=firth) for firth in (False, True))
    chart = CLASSES.before_after(
        Analysis(fit), Remedy("firth", "Firth", (), after, (), (), None), "before_after"
    )
    assert isinstance(chart, Chart) and "g: c vs a is" in chart.shows
    assert [len(mark.at) for mark in chart.panels[0].marks[1:]] == [2, 3]
