"""What the first screen claims, against what is true of tables made to test it."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from regreport.analysis import Analysis
from regreport.core.words import p_text, percent
from regreport.diagnostics.naming import interval_text, value_texts
from regreport.inference.effects import partial_curve
from regreport.inference.events.ratios import ratios_of
from regreport.inference.lead import Lead
from regreport.inference.views.changes import turning_points
from regreport.story.answer.caveats import ROW_ORDER, open_question, survival_answer, unconfirmed
from regreport.story.answer.sizes import scaled, step_of
from regreport.story.answer.stability import decided_by_rows
from regreport.story.answer.whole import answer_of
from regreport.story.events.sentences import _figure
from regreport.story.findings.checks import fault_clause
from regreport.story.findings.topics import left_sentence
from regreport.story.sections.opening import USES, faults_clause, next_step_parts
from regreport.story.sections.summary import SPARED, _top_findings, headline_chart, model_facts, other_effects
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


def test_a_narrow_ratio_has_ends_that_differ():
    times = DATA.assign(t=np.exp(NOISE - X), ended=True)
    voice = Voice(analyse(times, "Surv(t, ended) ~ x").view)
    (ratio,), *_ = ratios_of(voice.fit, "x")
    told = _figure(voice, replace(ratio, value=0.981, low=0.979, high=0.983))
    assert [float(end) for end in re.findall(r"0\.\d+", told)] == [0.981, 0.979, 0.983]
    assert interval_text(1.0012, 1.0034) == "1.001 to 1.003"


def test_no_p_value_is_given_as_one():
    assert p_text(1.0) == "p > 0.999"


def test_years_keep_their_fractions_and_take_no_separator():
    data = DATA.assign(time=1960.25 + np.arange(150) / 4, y=np.where(np.arange(150) < 12, np.nan, NOISE))
    dataset = analyse(data, "y ~ time").fit.dataset
    assert value_texts([1964.75, 1969.5], dataset.columns["time"]) == ["1964.75", "1969.5"]
    assert f"{data.time[:12].mean():.0f}" in " ".join(dataset.warnings)


def test_a_level_with_no_estimate_is_not_passed_over_as_the_lowest():
    g = np.resize(["a", "b", "never", "d"], 150)
    data = DATA.assign(g=g, y=np.where(g == "never", 0, np.round(np.exp(1 + (g == "b") + NOISE / 3))))
    assert "never" in answer_of(analyse(data, "y ~ g", family="poisson")).text


def test_a_curve_in_a_rate_is_not_said_of_the_count():
    data = DATA.assign(n=np.exp(6 - X**2), y=np.round(np.exp(4 - X**2 / 2 + NOISE / 9)))
    answer = answer_of(analyse(data, "y ~ poly(x, 2)", family="poisson", exposure="n"))
    assert all("rate" in sentence for sentence in answer.sentences)


def test_two_straight_parts_are_no_curve_that_turns():
    y = (NOISE < 2.5 * X) * (1 + np.round(np.exp(2.5 - X + Z / 4)))
    fit = analyse(DATA.assign(y=y), "y ~ x", family="poisson", zeros="hurdle").view
    curve = partial_curve(fit, "x")[1]
    assert 0 < curve.argmax() < len(curve) - 1
    assert not turning_points(fit, "x")


@pytest.mark.parametrize("focus", [None, "x"])
def test_a_step_outside_the_quartiles_is_told(focus):
    answer = answer_of(analyse(DATA.assign(y=X + 7 * (X > 1) + NOISE / 5), "y ~ x + I(x > 1)", focus=focus))
    assert float(re.findall(r"is (\d+\.\d+) higher", answer.text)[-1]) == pytest.approx(7, abs=0.2)


def test_no_clear_link_is_not_sound_where_a_row_hides_one():
    x, noise = np.append(4, X[1:]), NOISE - np.polyval(np.polyfit(X[1:], NOISE[1:], 1), X)
    data = DATA.assign(x=x, z=np.arange(150) % 2, y=np.append(-5.5, (0.25 * x + noise)[1:]))
    analysis = analyse(data, "y ~ x + z")
    answer, rest = answer_of(analysis), analyse(data[1:], "y ~ x + z").lead
    assert (answer.variable, rest.variable) == (None, "x")
    assert answer.rating != "yes"
    assert p_text(rest.figure.p_value) in answer.caveats[0]


def test_a_robust_answer_is_set_against_the_typed_one():
    far = np.arange(150) < 4
    data = DATA.assign(x=np.where(far, 5 + X / 3, X), y=NOISE + 8 * far)
    typed = analyse(data, "y ~ x", focus="x")
    robust = Analysis(analyse(data, "y ~ x", focus="x", robust="mm").fit, origin=typed)
    assert typed.lead.figure.p_value < 0.05 < robust.lead.figure.p_value
    assert p_text(typed.lead.figure.p_value) in decided_by_rows(robust, Voice(robust.view))


def test_a_few_lost_rows_raise_no_warning_over_the_answer():
    analysis = analyse(DATA.assign(y=np.where(np.sort(X)[-5] <= X, np.nan, X + NOISE)), "y ~ x")
    assert analysis.fit.dataset.warnings and not answer_of(analysis).warnings


def test_only_an_old_fault_is_still_there():
    assert "still" in left_sentence(["linearity"], ["linearity"])
    assert "still" not in left_sentence(["linearity"], ["outliers"])


@pytest.mark.parametrize("focus", [None, "x"])
def test_a_step_in_a_chance_is_told(focus):
    x = np.resize(np.arange(10.0), 150)
    data = DATA.assign(x=x, y=1 * (np.where(x > 7, 1, -1) > NOISE))
    analysis = analyse(data, "y ~ x + I(x > 7)", focus=focus, family="binomial")
    rows = np.c_[np.ones(150), x, x > 7]
    chances = sm.Logit(data.y, rows).fit(disp=0).predict(np.array([[1, 8, 1], [1, 7, 0]]))
    assert " rather than ".join(map(percent, chances)) in answer_of(analysis).text


def test_a_chance_that_turns_between_its_quartiles_is_told_to():
    analysis = analyse(DATA.assign(y=1 * (NOISE < 1 - X**2)), "y ~ poly(x, 2) + z", focus="z")
    (told,) = other_effects(analysis, answer_of(analysis))
    peak = float(re.findall(r"near (−?[\d.]*\d)", told)[0].replace("−", "-"))
    assert peak == pytest.approx(0, abs=0.3)


def test_a_dip_before_a_long_rise_keeps_the_size_of_the_rise():
    x = np.linspace(0, 1, 150)
    curve = np.interp(x, [0, 0.2, 0.8, 1], [2, 0, 10, 10])
    analysis = analyse(DATA.assign(x=x, y=curve + NOISE / 10), "y ~ cr(x, df=8)")
    assert turning_points(analysis.fit, "x")
    assert answer_of(analysis).estimate == pytest.approx(10 * 0.5 / 0.6, rel=0.1)


def test_no_clear_link_is_not_sound_beside_a_curve_that_the_checks_found():
    data = DATA.assign(y=X**2 + NOISE)
    typed = analyse(data, "y ~ x + z")
    repaired = typed.recommended
    assert not unconfirmed(repaired)
    weak = replace(repaired.lead.figure, p_value=0.3)  # as with a handful of clusters
    vars(repaired)["lead"] = Lead(None, "test", weak, tried=2, closest=("x",))
    assert unconfirmed(repaired) == ["x"]
    assert answer_of(repaired).rating == "caution"


def test_an_estimate_that_few_clusters_carry_is_not_sound():
    group = np.arange(150) % 30
    x = X * np.where(group < 2, 10, 1)
    analysis = analyse(DATA.assign(x=x, g=group, y=x + NOISE), "y ~ x", cluster="g")
    assert analysis.checks["sample_size"].terms == ("x",)
    assert not analysis.checks["sample_size"].harms
    assert answer_of(analysis).rating == "caution"
