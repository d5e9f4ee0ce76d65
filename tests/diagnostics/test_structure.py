"""Units, orders and codes are found from values. Each table is made with the structure that is expected."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.signal import lfilter

from benchmarks.steadiness import advice
from tests.fitting import analysed, r_data


def villages(seed, groups=40, size=10, rho=0.087):
    """A treatment of whole villages, whose ordinary standard error is a quarter too small."""
    random, village = np.random.default_rng(seed), np.arange(groups * size) // size
    errors = rho**0.5 * random.normal(size=groups)[village] + (1 - rho) ** 0.5 * random.normal(
        size=len(village)
    )
    treated = random.permutation(groups)[village] % 2
    return pd.DataFrame({"k": 100 + 7 * village, "treated": treated, "y": errors}).sample(
        frac=1, random_state=0
    )


def unit_of(frame, formula):
    unit = analysed(frame, formula).evidence.structure.unit
    return unit and unit.by


def test_groups_that_were_treated_as_wholes_are_the_unit():
    assert sum(unit_of(villages(seed), "y ~ treated") == ("k",) for seed in range(20)) >= 17


def test_no_weight_makes_a_tie_pass():
    found = analysed(r_data("Dialyzer", "nlme"), "rate ~ pressure + QB")
    cleared = {remedy.kind: "independence" in remedy.clears for remedy in found.repairs.remedies}
    assert cleared["mixed"] and not cleared["variance"] and not cleared.get("curve")
    assert found.repairs.recommended.fit.options.cluster == "Subject"


def test_groups_whose_means_follow_a_trend_are_a_column_left_out():
    random, batch = np.random.default_rng(0), np.arange(390) // 30
    x = batch / 4 + random.normal(size=390)
    found = analysed(
        pd.DataFrame({"b": 70 + batch, "x": x, "y": x + batch / 2 + random.normal(size=390)}), "y ~ x"
    )
    assert (found.checks["independence"].verdict, found.checks["unused_columns"].terms) == ("pass", ("b",))


def test_the_coarser_of_nested_units_is_taken_where_it_ties_the_finer():
    random, room = np.random.default_rng(0), np.arange(1200) // 10
    frame = pd.DataFrame({"room": room, "school": room // 4, "x": random.normal(size=30)[room // 4]})
    errors = random.normal(size=1200) + random.normal(size=120)[room]
    assert unit_of(frame.assign(y=errors + random.normal(size=30)[room // 4]), "y ~ x") == ("school",)
    assert unit_of(frame.assign(x=random.normal(size=120)[room], y=errors), "y ~ x") == ("room",)


def test_numbers_that_start_again_in_each_treatment_name_units():
    random, tank = np.random.default_rng(0), np.arange(120) // 10
    frame = pd.DataFrame({"diet": np.array(list("abcd"))[tank // 3], "n": tank % 3 + 1})
    found = analysed(frame.assign(y=2 * random.normal(size=12)[tank] + random.normal(size=120)), "y ~ diet")
    assert set(found.repairs.recommended.fit.design.formula.random[0].by) == {"diet", "n"}


def test_a_year_and_a_month_are_an_order():
    random, step = np.random.default_rng(0), np.arange(120)
    x, errors = lfilter([1], [1, -0.7], random.normal(size=(2, 120)))
    frame = pd.DataFrame({"a": 2000 + step // 12, "b": step % 12 + 1, "x": x, "y": x + errors})
    assert unit_of(frame[:60].sample(frac=1, random_state=0), "y ~ x") == ("a", "b")
    assert analysed(frame, "y ~ x").repairs.recommended.fit.options.cluster == "a"


def test_days_counted_from_one_are_an_order_unless_they_are_the_first_column():
    x, errors = lfilter([1], [1, -0.7], np.random.default_rng(0).normal(size=(2, 120)))
    frame = pd.DataFrame({"x": x, "y": x + errors, "a": range(1, 121)})
    assert unit_of(frame.sample(frac=1, random_state=0), "y ~ x") == ("a",)
    assert unit_of(frame[["a", "x", "y"]], "y ~ x") is None


def test_a_number_of_rows_that_were_sorted_by_the_response_is_no_order():
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    assert (
        unit_of(pd.DataFrame({"x": x, "y": x + noise}).sort_values("y").assign(n=range(200)), "y ~ x") is None
    )


def test_names_decide_nothing():
    lake = r_data("LakeHuron")
    assert advice(lake.rename(columns={"time": "Jahr"}), "value", ["Jahr"]) == {("ar1", None, "Jahr")}
    x, noise = np.random.default_rng(0).normal(size=(2, 300))
    frame = pd.DataFrame({"x": x, "days_spent": 20 + 2 * x**2 + noise, "attended_event": np.arange(300) % 2})
    assert advice(frame, "days_spent", ["x"]) == {("quadratic", None, "x")}


def test_no_curve_is_fitted_to_a_code_and_the_answer_is_shown_without_it():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.uniform(0, 10, 300).round(1)})
    frame["y"] = frame.x + random.normal(size=300)
    frame.loc[:14, "x"] = -200
    found = analysed(frame, "y ~ x", focus="x")
    assert found.failed == ("outliers",) and found.repairs.recommended is None
    assert found.checks["outliers"].rows == tuple(range(1, 16))
    slope = smf.ols("y ~ x", frame[15:]).fit().params["x"]
    assert pytest.approx(slope) in [variant.figure.estimate for variant in found.variants]


def test_codes_for_categories_get_levels_where_these_fit_clearly_better():
    random, code = np.random.default_rng(0), np.arange(300) % 4 + 1
    frame = pd.DataFrame({"code": code, "y": np.array([0, 0, 2, -1, 1.5])[code] + random.normal(size=300)})
    assert analysed(frame, "y ~ code", focus="code").best.fit.design.formula.text == "y ~ factor(code)"


def test_a_logarithm_gives_way_where_it_would_miss_the_means_of_the_focus():
    random, group = np.random.default_rng(0), np.arange(600) % 2
    sigma, z = np.where(group, 1.1, 0.4), random.normal(size=600)
    frame = pd.DataFrame(
        {"g": group, "z": z, "y": np.exp(z / 2 + sigma * random.normal(size=600) - sigma**2 / 2)}
    )
    best = analysed(frame, "y ~ g + z", focus="g").best
    assert best.fit.family.link.multiplies and best.focus.main.sign == 0


def test_a_measurement_of_the_units_is_not_taken_for_their_id():
    random, school = np.random.default_rng(0), np.repeat(np.arange(30), np.arange(30) % 7 * 4 + 4)
    size, intake = np.r_[random.permutation(29) * 13 + 101, 101], random.normal(size=30)
    frame = pd.DataFrame({"school": 2000 + 10 * school, "size": size[school], "intake": intake[school]})
    errors = random.normal(size=30)[school] + random.normal(size=len(school))
    assert unit_of(frame.assign(y=errors), "y ~ intake") == ("school",)


def drifting(rows=144):
    random, step = np.random.default_rng(0), np.arange(rows)
    errors = lfilter([1], [1, -0.8], random.normal(size=rows))
    return pd.DataFrame({"t": step, "m": step % 12 + 1, "x": random.normal(size=rows).cumsum(), "y": errors})


def test_a_season_gets_a_level_for_each_of_its_steps():
    frame = drifting()
    assert not analysed(frame, "y ~ t").evidence.structure.season
    best = analysed(frame.assign(y=frame.y + 4 * np.sin(frame.m / 2)), "y ~ t").repairs.recommended.fit
    assert (best.design.formula.predictors, best.options.time) == (("t", "m"), "t")


def test_errors_that_run_on_in_the_file_raise_a_doubt_and_change_no_advice():
    frame = drifting()[["x", "y"]]
    in_order, shuffled = (
        analysed(rows.reset_index(drop=True), "y ~ x").checks["independence"]
        for rows in (frame, frame.sample(frac=1, random_state=0))
    )
    assert (in_order.verdict, in_order.harms, shuffled.verdict) == ("note", ("uncertainty",), "skipped")


def test_an_age_whose_slope_differs_by_group_does_not_number_units():
    random = np.random.default_rng(0)
    age = random.choice(np.arange(25, 65), 4000, p=np.linspace(1.4, 0.6, 40) / 40)
    frame = pd.DataFrame({"age": age, "g": random.integers(2, size=4000)})
    assert unit_of(frame.assign(y=frame.g * age / 20 + random.normal(size=4000)), "y ~ g") is None


def test_weights_give_way_where_the_effect_differs_with_the_spread():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"g": np.arange(3000) % 2, "z": random.uniform(-1, 1, 3000)})
    noise = np.exp(1.5 * frame.z) * random.normal(size=3000)
    even, uneven = (
        analysed(frame.assign(y=frame.z + effect * frame.g + noise), "y ~ g + z", focus="g")
        for effect in (0.5, 0.5 + 0.35 * frame.z)
    )
    assert even.best.fit.options.variance and not uneven.best.fit.options.variance


def test_many_days_whose_means_run_on_are_still_the_unit():
    random, day = np.random.default_rng(0), np.arange(1200) // 6
    weather, x = lfilter([1], [1, -0.8], random.normal(size=(2, 200)))[:, day] + random.normal(size=(2, 1200))
    assert unit_of(pd.DataFrame({"day": day, "x": x, "y": x + weather}), "y ~ x") == ("day",)


def test_a_file_that_is_sorted_by_its_times_is_no_series():
    # Klein and Moeschberger list these independent patients by stage, and by time within it.
    found = analysed(r_data("larynx", "KMsurv"), "Surv(time, delta) ~ factor(stage) + age")
    assert not found.checks["independence"].harms


def test_series_that_rise_together_are_not_independent_and_get_no_spline_in_any_order():
    outcomes = []
    for seed in range(10):
        random = np.random.default_rng(seed)
        x = np.cumsum(1 + random.exponential(size=150)) - 100
        frame = pd.DataFrame({"x": x, "y": x + lfilter([1], [1, -0.95], random.normal(size=150))})
        found = analysed(frame.sample(frac=1, random_state=0), "y ~ x")
        outcomes.append("independence" in found.failed and "cr(" not in found.best.fit.design.formula.text)
    assert sum(outcomes) >= 9


def uneven_units(numbers, seed=0):
    random = np.random.default_rng(seed)
    unit = np.repeat(np.arange(len(numbers)), random.geometric(0.2, len(numbers)))
    x, y = random.normal(size=(2, len(numbers)))[:, unit] + random.normal(size=(2, len(unit)))
    return pd.DataFrame({"x": x, "y": y, "k": numbers[unit]})


def test_codes_that_end_in_zero_name_units():
    codes = 10 * np.sort(np.random.default_rng(0).choice(8000, 120, replace=False))
    assert unit_of(uneven_units(codes), "y ~ x") == ("k",)


def test_a_column_that_mostly_says_none_names_no_units():
    frame = uneven_units(np.arange(100))
    named = frame.assign(k="firm " + frame.k.astype(str))
    assert unit_of(named, "y ~ x") == ("k",)
    assert unit_of(named.assign(k=named.k.where(frame.k < 40, "none")), "y ~ x") is None


def test_a_row_that_is_repeated_for_each_unit_counts_once():
    random = np.random.default_rng(0)
    once = pd.DataFrame({"x": random.normal(size=80), "z": random.normal(size=80), "k": range(80)})
    once["y"] = once.x + random.normal(size=80)
    best = analysed(once.loc[once.index.repeat(3)], "y ~ x + z").best.fit
    expected = smf.ols("y ~ x + z", once).fit(cov_type="HC1").bse
    assert best.covariance.errors == pytest.approx(expected.to_numpy(), rel=0.02)


def test_a_few_years_of_months_get_serial_errors():
    frame = drifting(60).assign(year=lambda rows: 2000 + rows.t // 12).drop(columns="t")
    assert analysed(frame, "y ~ x").best.fit.options.time == "year"


def test_a_season_and_an_index_outlast_the_loss_of_some_rows():
    frame = drifting().sample(frac=0.9, random_state=0).sort_index()
    assert (
        analysed(frame.assign(y=frame.y + 4 * np.sin(frame.m / 2)), "y ~ t").evidence.structure.season == "m"
    )
    assert unit_of(frame[["t", "x", "y"]], "y ~ x") != ("t",)


def test_a_few_series_side_by_side_get_errors_that_allow_for_time_and_stay_in_doubt():
    errors = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=(3, 100))).ravel()
    frame = pd.DataFrame({"g": np.repeat(list("abc"), 100), "y": errors, "t": np.tile(np.arange(100), 3)})
    best = analysed(frame.sample(frac=1, random_state=0), "y ~ g").best
    assert best.fit.options.given() == {"time": "t", "cov": "HAC"}
    assert best.checks["independence"].harms == ("uncertainty",)
    assert "independence" in best.failed  # four lags allow for under half of these errors
    mixed = frame.assign(x=np.random.default_rng(1).normal(size=300))  # whose scores do not run on
    assert "independence" not in analysed(mixed, "y ~ x", time="t", cov="HAC").failed


def test_the_correlation_that_is_told_is_that_of_the_models_own_errors():
    walk, noise = np.random.default_rng(0).normal(size=(2, 300))
    frame = pd.DataFrame({"t": np.arange(300), "x": walk.cumsum()})
    frame["y"] = frame.x.shift(4).bfill() + noise / 5  # an AR(1) fit flattens this slope
    own = smf.ols("y ~ x", frame).fit().resid.autocorr()
    seen = analysed(frame, "y ~ x", time="t", cov="HAC").judgements["independence"].facts[0]
    assert seen.details["rho"] == pytest.approx(own, abs=0.03)


def test_a_column_that_varies_within_every_cluster_is_no_before_and_after():
    day, year = np.r_[np.tile(np.arange(40), 4), 40], np.r_[np.repeat(np.arange(4), 40), 0]
    y = np.sin(day / 6) + np.random.default_rng(0).normal(size=161) / 3
    check = analysed(pd.DataFrame({"day": day, "x": year, "y": y}), "y ~ x", cluster="day").checks
    assert not check["independence"].harms


@pytest.mark.parametrize("sizes", [(1, 2, 3), (1, 1, 1, 3)])
def test_people_with_few_visits_each_are_the_unit(sizes):
    random = np.random.default_rng(0)
    person = np.repeat(np.arange(300), random.choice(sizes, 300))
    age, own = random.normal(size=(2, 300))[:, person]
    frame = pd.DataFrame({"age": age, "y": own + random.normal(size=len(person)) / 2, "k": person + 1})
    assert unit_of(frame, "y ~ age") == ("k",)


def test_a_doubt_about_a_code_does_not_keep_the_unit_from_being_declared():
    frame = villages(0, rho=0.5).sort_index().assign(x=np.random.default_rng(1).uniform(0, 10, 400).round(1))
    frame["y"] += frame.x
    frame.loc[::40, "x"] = -99
    found = analysed(frame, "y ~ treated + x")
    assert found.evidence.structure.codes and found.best.fit.options.cluster == "k"
    assert found.best.failed == ("outliers",)


def test_a_season_that_no_column_names_is_a_doubt_though_neighbours_are_unrelated():
    step, noise = np.arange(120), np.random.default_rng(0).normal(size=120)
    frame = pd.DataFrame({"y": step / 10 + noise, "t": step})
    plain, seasonal = (analysed(frame.assign(y=frame.y + size * (step % 4 == 3)), "y ~ t") for size in (0, 5))
    assert (plain.evidence.structure.cycle, seasonal.evidence.structure.cycle.lag) == (None, 4)
    assert "predictions" in seasonal.checks["independence"].harms


def test_units_that_were_numbered_by_their_results_are_still_units():
    random, (unit, step) = np.random.default_rng(0), np.divmod(np.arange(200), 10)
    y = np.sort(random.normal(size=20))[unit] * step + random.normal(size=200) / 4
    assert unit_of(pd.DataFrame({"x": step, "y": y, "k": unit + 1}), "y ~ x") == ("k",)


def test_a_cut_of_the_response_before_it_was_rounded_is_no_column_left_out():
    x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    frame = pd.DataFrame({"x": x, "y": (x + noise).round(1), "band": np.where(x + noise < -1, "low", "not")})
    assert analysed(frame, "y ~ x").checks["unused_columns"].terms == ()
