"""What a check says of the faults that a repair, or an error model, leaves behind."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.special import expit

from regreport.diagnostics.checks import outliers
from regreport.diagnostics.checks.calibration import judge_probabilities
from regreport.diagnostics.events.durations import status_column
from regreport.diagnostics.search.causes import Bend
from regreport.story.findings.topics import topic
from regreport.story.findings.wording import amounts
from tests.fitting import analysed, fitted


def series(errors):
    return pd.DataFrame({"t": np.arange(len(errors)), "y": errors + 0.01 * np.arange(len(errors))})


def carried(rho, rows, seed=0):
    return lfilter([1], [1, -rho], np.random.default_rng(seed).normal(size=rows))


def facts(analysis):
    return {seen.what: seen.details for seen in analysis.judgements["independence"].facts}


def test_a_faint_long_memory_leaves_ar1_errors_in_doubt():
    slow = series(carried(0, 800) + 0.13 * carried(0.97, 800, seed=1))
    assert facts(analysed(slow, "y ~ t", time="t", ar1=True))["lingers"]["ratio"] > 1.4
    short = analysed(series(carried(0.4, 800)), "y ~ t", time="t", ar1=True)
    assert not short.judgements["independence"].harms


def test_a_season_under_hac_errors_is_not_called_a_drift():
    errors = np.sin(np.arange(72) * np.pi / 6) + 0.2 * carried(0, 72)
    assert facts(analysed(series(errors), "y ~ t", time="t", cov="HAC"))["lag"]["lag"] == 12


def test_a_curve_in_time_does_not_hide_a_random_walk():
    walk = analysed(series(carried(1, 400)), "y ~ poly(t, 5)", time="t", ar1=True)
    rho = facts(walk)["random_walk"]["rho"]
    assert 400 * (1 - rho) / (1 + rho) > 10


def test_a_gap_in_calibration_that_only_the_clusters_excuse_is_still_told():
    random = np.random.default_rng(0)
    log_odds = random.normal(size=60)
    y, chances = np.repeat(1.0 * (random.random(60) < expit(log_odds)), 30), np.repeat(expit(log_odds), 30)
    assert judge_probabilities(y, chances, None, ("no", "yes")).verdict == "fail"
    clustered = judge_probabilities(y, chances, None, ("no", "yes"), clusters=np.arange(1800) // 30)
    assert (clustered.verdict, clustered.facts[0].what) == ("note", "clustered")


@pytest.mark.parametrize(("zeros", "column"), [(2, None), (40, "status"), (398, "status")])
def test_a_status_raises_a_question_only_if_enough_times_are_unfinished(zeros, column):
    frame = pd.DataFrame({"time": np.exp(carried(0, 400)), "x": carried(0, 400, seed=1)})
    assert status_column(fitted(frame.assign(status=1 * (frame.index >= zeros)), "time ~ x")) == column


def test_outliers_too_many_to_list_are_all_counted(monkeypatch):
    monkeypatch.setattr(outliers, "LISTED_ROWS", 2)
    analysis = analysed(series(carried(0, 60) + 30 * (np.arange(60) % 15 == 7)), "y ~ t")
    assert outliers.every_row(analysis.evidence, analysis.checks["outliers"].rows) == [8, 23, 38, 53]


def test_the_terms_beside_a_bend_are_still_tried():
    a, b, c, noise = np.random.default_rng(0).normal(size=(4, 300))
    frame = pd.DataFrame({"a": a, "b": b, "c": c, "y": 3 * np.tanh(a + b) + 0.3 * c**2 + 0.3 * noise})
    analysis = analysed(frame, "y ~ a + b + c", focus="a")
    assert analysis.evidence.diagnosis.best.state.one(Bend)
    (wider,) = (variant for variant in analysis.variants if variant.adds_pattern)
    assert "linearity" not in wider.clears  # the bend is left


def test_the_misses_of_a_logarithm_share_one_unit():
    fit = fitted(series(5 + carried(0, 20)), "log(y) ~ t")
    assert amounts(fit, np.log([1.2, 1.5])) == ["20% of y", "50% of y"]
    assert amounts(fit, np.log([1.2, 3.7])) == ["a factor of 1.2", "a factor of 3.7"]


@pytest.mark.parametrize("cov", ["classical", "HC3"])
def test_a_shift_is_counted_only_in_the_errors_that_are_reported(cov):
    analysis = analysed(series(carried(0, 30) + 9 * (np.arange(30) == 29)), "y ~ t", cov=cov)
    text = topic("outliers").says["pulls"](analysis.evidence, [30], analysis.evidence.strays.pull)
    assert ("standard errors" in text) == (cov == "classical")


def test_a_grouping_with_gaps_is_advised_first_and_with_its_cost():
    random, place = np.random.default_rng(0), np.arange(400) // 10
    x, level = random.normal(size=(2, 40))[:, place]
    frame = pd.DataFrame({"x": x, "y": x + level + random.exponential(2, 400), "site": place.astype(str)})
    frame = frame.assign(site=("s" + frame.site).mask(frame.index % 10 == 0)).sample(frac=1, random_state=0)
    analysis = analysed(frame, "y ~ x")
    assert "10%" in analysis.checks["independence"].summary
    ties, ranges = (analysis.repairs.summary.index(topic(n).no_refit) for n in ("independence", "normality"))
    assert ties < ranges
