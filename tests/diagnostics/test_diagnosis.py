"""Verdicts on data whose fault is known: by construction, or from the literature on the data set."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from statsmodels.datasets import engel

from benchmarks.simulation import BINARY_KINDS, KINDS, simulate
from tests.fitting import analysed, mixed_frame, r_data, verdicts

FRAME = mixed_frame(rows=300)
NOISE = np.random.default_rng(5).normal(size=len(FRAME))


@pytest.mark.parametrize("kind", [*KINDS, *BINARY_KINDS])
def test_small_benchmark(kind):
    cases = [simulate(kind, 1_000 if kind in BINARY_KINDS else 300, seed) for seed in range(500, 510)]
    right = [case.is_right(set(analysed(case.frame, case.formula, **case.options).failed)) for case in cases]
    assert sum(right) >= 8


@pytest.mark.parametrize(
    ("number", "failed", "rows"),
    [(1, (), ()), (2, ("linearity",), ()), (3, ("outliers",), (3,)), (4, ("outliers",), (8,))],
)
def test_anscombes_quartet(number, failed, rows):
    analysis = analysed(r_data("anscombe"), f"y{number} ~ x{number}")
    assert (analysis.failed, analysis.checks["outliers"].rows) == (failed, rows)


def test_giant_stars_are_the_cause_and_the_curve_their_symptom():
    # Rousseeuw and Leroy (1987) name the four giants.
    stars = r_data("starsCYG", "robustbase").set_axis(["heat", "light"], axis=1)
    analysis = analysed(stars, "light ~ heat")
    rows = analysis.checks["outliers"].rows
    assert analysis.failed == ("outliers",)
    assert set(rows) >= {11, 20, 30, 34}
    assert analysis.checks["linearity"].explained_by == "outliers"
    slope = smf.ols("light ~ heat", stars.drop([row - 1 for row in rows])).fit().params["heat"]
    assert f"would be {slope:.2f}" in analysis.checks["outliers"].summary


def test_engels_fan_is_sized_by_statsmodels_errors():
    frame = engel.load_pandas().data
    analysis, reference = analysed(frame, "foodexp ~ income"), smf.ols("foodexp ~ income", frame).fit()
    ratio = reference.HC3_se["income"] / reference.bse["income"]
    assert analysis.failed == ("constant_variance",)
    assert f"up to {ratio:.1f} times too small" in analysis.checks["constant_variance"].summary
    assert "from 0.485 to 0.58" in analysis.repairs.recommended.changes[0]
    ratings = {trust.aspect: trust.rating for trust in analysis.trust}
    assert ratings == {"effects": "caution", "uncertainty": "no", "predictions": "yes", "ranges": "no"}


def test_a_slight_fault_on_many_rows_is_a_note_though_the_tests_reject():
    random = np.random.default_rng(0)
    x = random.normal(size=60_000)
    frame = pd.DataFrame({"x": x, "y": x + 0.06 * x**2 + np.exp(0.05 * x) * random.normal(size=len(x))})
    analysis = analysed(frame, "y ~ x")
    assert max(analysis.tests[name].p_value for name in ("reset", "breusch_pagan")) < 1e-6
    assert (analysis.checks["linearity"].verdict, analysis.failed) == ("note", ())


def test_one_gross_row_outside_the_sample_is_found():
    frame = mixed_frame(rows=5_000)
    missed = min(set(range(1, 5_001)) - set(analysed(frame, "y ~ a + b + g", sample_size=500).fit.sample.row))
    frame.loc[missed - 1, "y"] *= 100
    check = analysed(frame, "y ~ a + b + g", sample_size=500).checks["outliers"]
    assert (check.verdict, check.rows) == ("fail", (missed,))


def test_a_far_row_on_the_line_is_no_outlier():
    frame = FRAME.assign(a=FRAME.a.mask(FRAME.index == 0, 90))
    analysis = analysed(frame.assign(y=2 * frame.a + NOISE), "y ~ a")
    assert (analysis.checks["outliers"].verdict, analysis.checks["outliers"].rows) == ("note", (1,))


def test_a_level_with_one_row_is_a_note():
    frame = FRAME.assign(g=FRAME.g.mask(FRAME.index == 4, "solo"))
    check = analysed(frame, "y ~ a + b + g").checks["outliers"]
    assert (check.verdict, check.rows) == ("note", (5,))


def test_skewed_errors_fail_normality_alone():
    frame = FRAME.assign(y=5 + FRAME.a + np.random.default_rng(3).exponential(size=len(FRAME)))
    assert analysed(frame, "y ~ a").failed == ("normality",)


def test_a_season_fails_independence():
    frame = FRAME.assign(y=FRAME.a + np.where(FRAME.t % 12 == 0, 2.5, 0) + 0.7 * NOISE)
    assert "12 rows apart" in analysed(frame, "y ~ a", time="t").checks["independence"].summary


def test_clusters_are_not_mistaken_for_curves():
    def accused(seed):
        random = np.random.default_rng(seed)
        firm = np.repeat(np.arange(30), 20)
        x = random.normal(size=30)[firm]
        frame = pd.DataFrame(
            {"firm": firm, "x": x, "y": x + random.normal(size=30)[firm] + random.normal(size=600)}
        )
        return "linearity" in analysed(frame, "y ~ x", cluster="firm").failed

    assert sum(map(accused, range(10))) <= 1


@pytest.mark.parametrize(
    ("formula", "verdict"),
    [("y ~ a + twin", "fail"), ("y ~ b + I(b^2) + I(b^3) + a + a:b", "pass"), ("y ~ a + b + total", "note")],
)
def test_collinearity(formula, verdict):
    frame = FRAME.assign(twin=FRAME.a + 0.01 * NOISE, total=FRAME.a + FRAME.b)
    assert analysed(frame, formula).checks["collinearity"].verdict == verdict


@pytest.mark.parametrize(("rows", "verdict"), [(3, "fail"), (11, "note"), (100, "pass")])
def test_sample_size(rows, verdict):
    assert analysed(FRAME.head(rows), "y ~ a").checks["sample_size"].verdict == verdict


def test_an_unused_column_is_a_note_that_names_it():
    check = analysed(FRAME, "y ~ a + b").checks["unused_columns"]
    assert (check.verdict, check.terms) == ("note", ("g",))


def test_a_perfect_fit_skips_the_checks_of_errors():
    found = verdicts(analysed(FRAME.assign(y=2 * FRAME.a), "y ~ a"))
    assert {found[name] for name in ("linearity", "constant_variance", "outliers", "normality")} == {
        "skipped"
    }


def test_a_wide_penalized_fit_is_checked_through_its_predictions():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(80, 100))).add_prefix("x")
    frame["y"] = 3 * frame.x0 + 0.3 * random.normal(size=80) + 6 * (frame.index == 9)
    check = analysed(frame, "y ~ .", penalty="lasso", lambda_=0.3).checks["outliers"]
    assert (check.verdict, check.rows) == ("fail", (10,))
