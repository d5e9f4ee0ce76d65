"""Sound models and tables, as other people hand them over, that an audit could misread."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import regreport
from regreport.auditing.adapters.statsmodels_results import from_statsmodels
from regreport.auditing.validation.stability import stability_of
from regreport.cli import run
from tests.fitting import r_data

SLEEP = r_data("sleepstudy", "lme4").iloc[:-7].assign(dose=lambda rows: np.arange(len(rows)) % 7)
DAYS = sm.add_constant(SLEEP.Days.to_numpy())


@pytest.mark.parametrize(
    "make",
    [
        lambda: sm.MixedLM(SLEEP.Reaction.to_numpy(), DAYS, SLEEP.Subject.to_numpy(), DAYS),
        lambda: smf.mixedlm("Reaction ~ dose", SLEEP, groups="Subject", re_formula="~Days"),
    ],
)
def test_random_slopes_are_refitted_as_they_were_given(make):
    case = regreport.audit(make().fit())._case
    assert case.rebuilt.distance < 0.01 and case.fitting[0].verdict == "pass"


def test_a_later_fit_does_not_change_what_an_earlier_one_was():
    model = smf.mixedlm("Reaction ~ Days", SLEEP, groups="Subject")
    first, second, _ = model.fit(), model.fit(reml=False), model.fit()
    assert from_statsmodels(second).linear.objective is None
    model.fit(reml=False)
    assert from_statsmodels(first).linear.objective is not None


@pytest.mark.parametrize("side", [1, -1])
def test_a_shift_away_from_a_pile_is_measured_at_either_end(side):
    before, after = (
        pd.DataFrame({"x": side * np.r_[[100] * n, np.arange(1000 - n) % 90]}) for n in (920, 300)
    )
    expected = (0.92 - 0.3) * np.log(0.92 / 0.3) + (0.08 - 0.7) * np.log(0.08 / 0.7)
    assert stability_of(before, after)[0].psi == pytest.approx(expected)


def claims(rows=1_500):
    random = np.random.default_rng(0)
    years, age = random.uniform(0.2, 5, rows), random.uniform(20, 80, rows)
    mean = years * np.exp(age / 100)
    return pd.DataFrame({"years": years, "age": age, "p": mean, "y": random.poisson(mean)})


@pytest.mark.parametrize("derived", ["y / years", "y * age", "age - y", "y > 2", "y / (age + years)"])
def test_a_column_derived_from_the_outcome_is_not_searched(derived):
    table = claims().assign(derived=lambda rows: rows.eval(derived).round(3))
    examination = regreport.audit(observed="y", predicted="p", data=table)._case.examination
    assert (examination.leaking, examination.regions) == (("derived",), ())


def test_a_missed_group_that_stands_apart_is_still_searched():
    table = claims().assign(kind=np.arange(1_500) % 2).eval("y = p + age / 20 + 40 * kind")
    examination = regreport.audit(observed="y", predicted="p", data=table)._case.examination
    assert not examination.leaking and examination.regions[0].column == "kind"


@pytest.mark.parametrize("as_text", [False, True])
def test_dates_stay_in_the_month_of_their_own_zone(as_text):
    days = pd.Series(pd.date_range("2024-01-01", "2024-04-30", tz="Europe/Berlin"))
    table = claims(len(days)).assign(day=days.astype(str) if as_text else days)
    found = regreport.audit(observed="y", predicted="p", data=table, by="day", time="day").segments
    assert found["rows"].tolist() == [31, 29, 31, 30]


def test_a_shift_stops_the_command_only_when_it_is_named(tmp_path):
    now, before = str(tmp_path / "now.csv"), str(tmp_path / "before.csv")
    claims(300).to_csv(now, index=False)
    claims(300).eval("age = age + 30").to_csv(before, index=False)
    words = ["audit", now, "--observed", "y", "--predicted", "p", "--json", str(tmp_path / "a.json")]
    assert run([*words, "--reference", before, "--fail-on", "shift"]) == 1
    assert run([*words, "--reference", before, "--fail-on", "any"]) == 0
    assert run([*words, "--reference", now, "--fail-on", "shift"]) == 0
