"""What the first screen claims, against what is true of tables made to test it."""

import re

import numpy as np
import pandas as pd
import pytest

from regreport.story.answer.caveats import ROW_ORDER, open_question, survival_answer
from regreport.story.answer.sizes import scaled, step_of
from regreport.story.answer.whole import answer_of
from regreport.story.findings.checks import fault_clause
from regreport.story.sections.opening import USES, faults_clause, next_step_parts
from regreport.story.sections.summary import SPARED, _top_findings, headline_chart, model_facts
from regreport.story.voice import Voice
from tests.story.tales import analyse, prose

RANDOM = np.random.default_rng(11)
NOISE, X, Z = RANDOM.normal(size=(3, 150))
DATA = pd.DataFrame({"x": X, "z": Z, "income": np.exp(8 + 1.2 * X)})


def test_a_slope_is_told_for_a_step_over_which_it_holds():
    analysis = analyse(DATA.assign(y=5 * np.log(DATA.income) + NOISE), "y ~ log(income)", focus="income")
    fit, focus, answer = analysis.view, analysis.focus, answer_of(analysis)
    real = 5 * np.log1p(step_of(fit, focus) / DATA.income).mean()
    assert scaled(Voice(fit), focus, answer.estimate) == pytest.approx(real, rel=0.25)
    doubling = np.polyfit(np.log2(DATA.income), 5 * np.log(DATA.income) + NOISE, 1)[0]
    assert f"{doubling:.2f}" in answer.text


def test_a_gentle_curve_keeps_its_step():
    analysis = analyse(DATA.assign(y=X + X**2 / 10 + NOISE), "y ~ poly(x, 2)", focus="x")
    assert step_of(analysis.view, analysis.focus) == 1


def test_a_predicted_median_is_set_against_a_guessed_one():
    y = np.exp(1.5 * NOISE)
    error, *_ = model_facts(analyse(DATA.assign(y=y), "log(y) ~ x"), plain=False)
    (guessed,) = re.findall(r"\d+\.\d+", error.detail)
    assert float(guessed) == pytest.approx(np.abs(y - np.median(y)).mean(), rel=0.01)


def test_a_robust_fit_claims_nothing_of_the_mean_and_keeps_its_caveat():
    analysis = analyse(DATA.assign(y=X + NOISE), "y ~ x", robust="mm")
    answer = answer_of(analysis)
    assert answer.rating == "yes"
    assert "mean" not in answer.text
    assert USES["caution"] in prose(next_step_parts(analysis, answer))


def test_an_amount_that_was_made_a_share_has_no_odds():
    weeks = np.clip(26 + 15 * X + 15 * NOISE, 0, 52)
    answer = answer_of(analyse(DATA.assign(y=weeks), "I(y / 52) ~ x", family="quasibinomial", focus="x"))
    assert answer.estimate == pytest.approx(np.polyfit(X, weeks, 1)[0], rel=0.1)
    assert "odds" not in answer.text


def test_errors_that_drift_down_the_file_are_a_question_to_settle():
    walk = analyse(pd.DataFrame({"x": X.cumsum(), "y": X.cumsum() + NOISE.cumsum()}), "y ~ x")
    assert open_question(walk) == ROW_ORDER
    assert not open_question(analyse(DATA.assign(y=X + NOISE), "y ~ x"))


def test_a_survival_answer_is_about_the_predictor_that_was_asked_for():
    times = DATA.assign(t=np.exp(2 * X + Z / 2 + NOISE), ended=np.arange(150) % 4 > 0)
    analysis = analyse(times, "Surv(t, ended) ~ x + z")
    assert analysis.lead.variable == "x"
    assert {"x", "z"} & set(re.findall(r"\w+", survival_answer(analysis, False, "z"))) == {"z"}


def test_outliers_that_take_the_answer_out_of_its_interval_are_not_said_to_spare_it():
    analysis = analyse(DATA.assign(y=10 * X + NOISE / 5 + 6 * (np.sort(X)[-4] <= X)), "y ~ x")
    answer, (_, without, *_) = answer_of(analysis), analysis.variants
    assert "outliers" in without.clears and not without.moves
    assert not answer.conf_low < without.figure.estimate < answer.conf_high
    said = [item.text for item in _top_findings(analysis, answer).items if item.link == "check-outliers"]
    assert said and SPARED not in said[0]


def test_a_fourth_fault_is_named_and_not_counted():
    analysis = analyse(DATA.assign(y=X + NOISE), "y ~ x")
    names = ["response_type", "sample_size", "normality", "unused_columns"]
    told = faults_clause(analysis, names)
    assert all(fault_clause(analysis.evidence, analysis.checks[name]) in told for name in names)


def test_medians_that_differ_are_told_where_the_means_leave_it_open():
    group = np.arange(150) % 2
    y = np.exp(0.5 * group + NOISE / 4 + 3 * np.isin(np.arange(150), [0, 2]))
    answer = answer_of(analyse(DATA.assign(y=y, g=group), "log(y) ~ g", focus="g"))
    assert answer.p_value > 0.05
    assert "median" in answer.text


def test_a_chart_tells_apart_ends_that_lie_far_from_zero():
    data = DATA.assign(x=500 + X / 10, y=900 + X / 10 + NOISE / 100)
    told = re.findall(r"\d+\.?\d+", headline_chart(analyse(data, "y ~ x")).shows)
    low, start, high, end = map(float, told[:4])
    assert (high - low) / (end - start) == pytest.approx(1, abs=0.05)
