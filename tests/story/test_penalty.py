import re

import numpy as np
import pytest

from regreport.analysis import Analysis
from regreport.core.document import Chart, Document, Equation, Table, walk_parts
from regreport.core.words import number
from regreport.render.html import render_page
from regreport.story.penalty.section import penalty_sections
from tests.estimators.penalties.support import fit_of, formula_of, simulated

FRAME = simulated()


def parts_of(fit, audience="analyst"):
    return list(walk_parts(penalty_sections(Analysis(fit), audience)))


def keyed(fit, audience="analyst"):
    return {p.key: p for p in parts_of(fit, audience) if isinstance(p, Chart | Table)}


@pytest.fixture(scope="module")
def lasso():
    return fit_of(FRAME, penalty="lasso", lambda_=0.4)


def test_no_penalty_has_no_section():
    assert parts_of(fit_of(FRAME)) == parts_of(fit_of(FRAME, penalty="ridge", lambda_=0)) == []


def test_the_lasso_is_shown_beside_least_squares(lasso):
    found, plain = keyed(lasso), fit_of(FRAME)
    names = ("validation", "path", "selection", "coefficients", "contours", "equivalents")
    assert list(found) == [f"penalty-{name}" for name in names]
    rows = found["penalty-coefficients"].rows
    assert [row[1] for row in rows] == [number(c.estimate) for c in lasso.coefficients]
    assert [row[2] for row in rows] == [number(c.estimate) for c in plain.coefficients]
    assert dict(found["penalty-equivalents"].rows) == {
        "scikit-learn": "Lasso(alpha=0.4)",
        "glmnet": "glmnet(lambda=0.4, alpha=1)",
        "statsmodels": "OLS.fit_regularized(alpha=np.r_[0, [0.4] * 5], L1_wt=1)",
        "Textbook form": "½RSS + (λ/2)·Σ|w| with λ = 96",
    }


def test_the_path_passes_through_the_estimates(lasso):
    line = next(m for m in keyed(lasso)["penalty-path"].panels[0].marks if m.legend == "x0")
    expected = lasso.coefficients[1].estimate * FRAME.x0.std(ddof=0)
    assert line.y[line.x == 0.4] == pytest.approx([expected], rel=1e-4)


def test_only_students_get_the_mathematics_and_clients_get_nothing_technical(lasso):
    assert not any(isinstance(part, Equation) for part in parts_of(lasso))
    objective = next(part for part in parts_of(lasso, "student") if isinstance(part, Equation))
    size = np.abs(lasso.solution.coefficients[1:, 0]) @ FRAME.filter(like="x").std(ddof=0)
    assert objective.latex.endswith(f" {lasso.statistics.deviance / 240 + 0.4 * size:.4g}")


def test_bayes_is_shown_beside_least_squares():
    fit, plain = fit_of(FRAME, penalty="bayes"), fit_of(FRAME)
    row = keyed(fit)["penalty-coefficients"].rows[1]
    for cell, slope in ((row[2], fit.coefficients[1]), (row[4], plain.coefficients[1])):
        assert cell == f"{number(slope.conf_low)} to {number(slope.conf_high)}"


@pytest.mark.parametrize(
    ("family", "shape", "options"),
    [
        ("gaussian", (20, 50), {"penalty": "ridge"}),
        ("gaussian", (20, 50), {"penalty": "bayes"}),
        ("gaussian", (60, 3), {"penalty": "lasso", "lambda_": 1e6, "time": "w"}),
        ("gaussian", (60, 3), {"penalty": "lq", "q": 0.5, "lambda_": 0.1, "penalize_intercept": True}),
        ("multinomial", (60, 3), {"penalty": "elasticnet", "lambda_": 0.05, "weights": "w"}),
    ],
)
def test_awkward_fits_render_with_every_number_defined(family, shape, options):
    frame = simulated(*shape)
    sections = penalty_sections(Analysis(fit_of(frame, formula_of(frame, family), **options)), "student")
    page = render_page(Document("Title", "", sections, "student"))
    assert "<math" in page and "<svg" in page
    assert not re.search(r"\b(nan|inf)\b", page)
