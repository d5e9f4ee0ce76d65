"""Calibration figures against statsmodels and SciPy, and verdicts on simulated probabilities."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit

from regreport.analysis import Analysis
from regreport.diagnostics.checks.calibration import judge_calibration, judge_probabilities
from regreport.diagnostics.measures.calibration import hosmer_lemeshow, measure_calibration
from regreport.story.findings.checks import worded_check
from tests.classifiers import binary, fit_of, three_classes

CLASSES = ("no", "yes")


def outcomes(rows, centre, seed=0):
    random = np.random.default_rng(seed)
    log_odds = centre + 1.2 * random.normal(size=rows)
    return 1.0 * (random.random(rows) < expit(log_odds)), log_odds


def test_slope_intercept_and_band():
    y, log_odds = outcomes(2000, -4)
    (found,) = measure_calibration(y, expit(log_odds), None, CLASSES)
    line = sm.Logit(y, sm.add_constant(log_odds)).fit(disp=False)
    shift = sm.Logit(y, np.ones(len(y)), offset=log_odds).fit(disp=False)
    assert (found.slope.low, found.slope.high) == pytest.approx(line.conf_int()[1], rel=1e-3)
    assert found.intercept.value == pytest.approx(shift.params[0], abs=1e-5)
    curve = found.curve
    for edge, tail in ((curve.low, 0.025), (curve.high, 0.975)):
        assert edge * curve.rows == pytest.approx(stats.binom.ppf(tail, curve.rows, curve.predicted))


def test_hosmer_lemeshow_is_pearsons_statistic_on_deciles():
    y, log_odds = outcomes(500, 0)
    frame = pd.DataFrame({"y": y, "n": 1 - y, "p": expit(log_odds), "q": expit(-log_odds)})
    sums = frame.groupby(pd.qcut(frame.p, 10), observed=True).sum()
    expected = stats.chisquare(
        sums[["y", "n"]].to_numpy().ravel(), sums[["p", "q"]].to_numpy().ravel(), ddof=11
    )
    found = hosmer_lemeshow(y, expit(log_odds), fitted=True)
    assert (found.statistic, found.df, found.p_value) == pytest.approx(
        (expected.statistic, 8, expected.pvalue)
    )
    assert Analysis(fit_of(three_classes(), "y ~ x + z")).tests["hosmer_lemeshow"].df == 16


@pytest.mark.parametrize(
    ("centre", "shift", "stretch", "words"),
    [(-4, 1, 1, "too high"), (0, -0.5, 1, "too low"), (0, 0, 2.5, "too extreme"), (0, 0, 0.4, "too timid")],
)
def test_wrong_probabilities_fail(centre, shift, stretch, words):
    y, log_odds = outcomes(3000, centre)
    check = worded_check(
        "calibration", judge_probabilities(y, expit(shift + stretch * log_odds), None, CLASSES)
    )
    assert (check.verdict, check.harms) == ("fail", ("predictions",)) and words in check.summary


def test_a_sure_but_small_gap_is_a_note():
    y, log_odds = outcomes(100_000, 0)
    assert judge_probabilities(y, expit(log_odds + 0.07), None, CLASSES).verdict == "note"


def test_right_probabilities_seldom_fail():
    trials = (outcomes(600, centre, seed) for centre in (0, -4.5) for seed in range(100))
    assert sum(judge_probabilities(y, expit(eta), None, CLASSES).verdict == "fail" for y, eta in trials) <= 1


def test_models_of_pure_noise_do_not_fail():
    for seed in range(10):
        frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(300, 16))).add_prefix("x")
        assert judge_calibration(fit_of(frame.assign(x0=frame.x0 > 0), "x0 ~ .")).verdict != "fail"


def test_a_wrong_shape_fails_and_a_right_softmax_passes():
    frame = binary(3000)
    frame["y"] = np.random.default_rng(3).logistic(size=3000) < frame.x + frame.x**2 - 1
    assert judge_calibration(fit_of(frame, "y ~ x")).verdict == "fail"
    assert judge_calibration(fit_of(three_classes(1000), "y ~ x + z")).verdict == "pass"
    assert judge_calibration(fit_of(binary(20), "y ~ x")).verdict == "skipped"
