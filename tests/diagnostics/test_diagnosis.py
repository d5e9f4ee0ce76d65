"""Verdicts on data whose fault is known: by construction, or from the literature on the data set."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.signal import lfilter
from scipy.special import expit
from statsmodels.datasets import engel

from benchmarks.simulation import BINARY_KINDS, KINDS, simulate
from regreport.diagnostics.search.causes import Intercept
from regreport.story.findings.conclusions import changed_conclusions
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
    assert analysis.checks["outliers"].rows == (reference.get_influence().cooks_distance[0].argmax() + 1,)
    assert f"up to {ratio:.1f} times too small" in analysis.checks["constant_variance"].summary
    assert analysis.repairs.recommended.fit.design.formula.text == "log(foodexp) ~ log(income)"
    weighted = next(remedy.fit for remedy in analysis.repairs.remedies if remedy.kind == "variance")
    assert "from 0.485 to 0.58" in changed_conclusions(analysis.fit, weighted)[0]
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
    check = analysed(frame, "y ~ a", time="t").checks["independence"]
    assert check.verdict == "fail" and re.findall(r"\d+", check.summary)[0] == "12"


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


def draws(seed, rows=400):
    return np.random.default_rng(seed).normal(size=(3, rows))


@pytest.mark.parametrize(
    ("spread", "curve", "term"),
    [
        (np.exp, lambda x: 5 + 4 / x, "I(1 / x)"),
        (np.positive, lambda x: np.exp(1.8 * x), "cr(x"),
        (np.positive, lambda x: 10.0 * (x > 0), "I(x > 0)"),
    ],
)
def test_a_steep_or_sudden_curve_is_the_only_cause(spread, curve, term):
    x, z, noise = draws(1)
    analysis = analysed(
        pd.DataFrame({"x": spread(x), "z": z, "y": curve(spread(x)) + z + noise}), "y ~ x + z"
    )
    assert analysis.failed == ("linearity",)
    assert term in analysis.repairs.recommended.fit.design.formula.text


def test_the_nile_drops_after_1898():
    # R's help for the data set puts a changepoint near that year.
    analysis = analysed(r_data("Nile"), "value ~ time", time="time")
    assert "I(time > 1898)" in analysis.repairs.recommended.fit.design.formula.text


def test_the_long_tail_of_a_curve_is_not_outliers():
    random = np.random.default_rng(9)
    x, z = random.lognormal(0, 1, 100), random.normal(size=100)
    frame = pd.DataFrame({"x": x, "z": z, "y": 5 + z + 5 * np.sqrt(x) + random.normal(size=100)})
    assert analysed(frame, "y ~ x + z").failed == ("linearity",)


def test_a_missing_intercept_is_named_and_added():
    x, _, noise = draws(2)
    analysis = analysed(pd.DataFrame({"x": x + 5, "y": 10 + 2 * x + 30 + noise}), "y ~ 0 + x")
    assert Intercept() in analysis.evidence.diagnosis.mean.causes
    assert analysis.repairs.recommended.fit.design.formula.text == "y ~ x"


def test_weights_that_do_not_match_the_errors_are_the_cause():
    x, w, noise = draws(3)
    analysis = analysed(pd.DataFrame({"x": x, "w": np.exp(w), "y": x + noise}), "y ~ x", weights="w")
    assert analysis.failed == ("constant_variance",)
    assert analysis.checks["constant_variance"].terms == ("w",)
    assert analysis.repairs.recommended.fit.options.variance == "w"


def test_skewed_errors_are_not_taken_for_a_fan():
    random = np.random.default_rng(8)
    frame = pd.DataFrame(random.normal(size=(400, 3)), columns=list("abc"))
    frame["y"] = 10 + frame.sum(axis=1) + random.exponential(size=400)
    assert analysed(frame, "y ~ a + b + c").failed == ("normality",)


@pytest.mark.parametrize(("rows", "place"), [(1, 100), (20, 6)])
def test_rows_that_bend_a_logistic_fit_are_outliers_sized_by_statsmodels(rows, place):
    x, jitter, _ = draws(4, 1_000)
    y = (np.random.default_rng(5).random(1_000) < expit(1.3 * x)) * 1
    x[:rows], y[:rows] = place + 0.2 * jitter[:rows], 0
    frame = pd.DataFrame({"x": x, "y": y})
    analysis, slope = analysed(frame, "y ~ x"), smf.logit("y ~ x", frame[rows:]).fit(disp=False).params["x"]
    assert (analysis.failed, analysis.checks["outliers"].rows) == (("outliers",), tuple(range(1, rows + 1)))
    assert f"would be {slope:.2f}" in analysis.checks["outliers"].summary


def test_a_weak_first_lag_does_not_hide_a_season():
    x, _, noise = draws(6, 2_000)
    frame = pd.DataFrame({"t": range(2_000), "x": x, "y": x + lfilter([1], [1, -0.03, 0, 0, -0.8], noise)})
    check = analysed(frame, "y ~ x", time="t").checks["independence"]
    assert check.verdict == "fail"
    assert re.findall(r"\d+", check.summary)[0] == "4"


def test_rows_of_one_moment_are_not_read_as_a_sequence():
    x, shocks, noise = draws(7)
    frame = pd.DataFrame({"t": np.arange(400) // 10, "x": x, "y": x + noise}).sort_values("y")
    analysis = analysed(frame, "y ~ x", time="t")
    assert (analysis.failed, analysis.checks["independence"].verdict) == ((), "skipped")
    shaken = analysed(frame.assign(y=frame.y + shocks[frame.t]), "y ~ x", time="t")
    assert (shaken.failed, shaken.checks["independence"].terms) == (("independence",), ("t",))
    assert shaken.repairs.recommended.fit.options.cluster == "t"


def test_a_panel_is_followed_within_each_cluster():
    x, *noise = draws(8, 600)
    errors = lfilter([1], [1, -0.8], np.reshape(noise, (40, 30)), axis=0)[20:]  # once they have settled
    frame = pd.DataFrame({"t": np.arange(600) // 30, "firm": np.arange(600) % 30, "x": x})
    frame["y"] = x + errors.ravel()
    residuals = smf.ols("y ~ x", frame).fit().resid_pearson.clip(-3, 3)  # as the check tames them
    check = analysed(frame, "y ~ x", time="t", cluster="firm").checks["independence"]
    assert check.verdict == "note"
    assert f"({np.corrcoef(residuals[30:], residuals[:-30])[0, 1]:.2f})" in check.summary
