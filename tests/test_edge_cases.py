"""Awkward but realistic data. Each expected verdict follows from how the data is made."""

import shlex

import numpy as np
import pandas as pd
import pytest

import regreport
from regreport import cli
from tests.fitting import analysed, verdicts

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ROWS = 300
RANDOM = np.random.default_rng(0)
X, U, NOISE = RANDOM.uniform(-1, 1, ROWS), RANDOM.normal(size=ROWS), RANDOM.normal(size=ROWS)
BUYS = RANDOM.random(ROWS) < 0.25
SPEND = BUYS * np.exp(3 + NOISE + X / 2)


def table(y, **columns):
    return pd.DataFrame({"x": X, "u": U, "y": y} | columns)


@pytest.mark.parametrize("unit", [1, 0.5, 2.54])
def test_rounding_is_no_fault_in_any_unit(unit):
    assert analysed(table(unit * np.round(3 + 1.5 * X)), "y ~ x").failed in ((), ("response_type",))


@pytest.mark.parametrize("y", [np.round(3 + 5 * X + 0.7 * X**2), np.round(0.9 * X**2)])
def test_a_curve_in_small_integers_is_found(y):
    assert "linearity" in analysed(table(y), "y ~ x", family="gaussian").failed


@pytest.mark.parametrize("y", [X + U + NOISE, X + 2 * X**2 + NOISE, X + U + NOISE * np.exp(X)])
def test_offsets_change_no_verdict(y):
    expected = verdicts(analysed(table(y), "y ~ x + u"))
    assert verdicts(analysed(table(y + 1e9, x=X + 1e7), "y ~ x + u")) == expected
    assert verdicts(analysed(table(y + 1.7e12), "y ~ x + u")) == expected


def test_a_difference_of_large_columns_is_a_perfect_fit():
    start, end = 1.7e9 + 1e4 * U, 1.7e9 + 1e4 * U + 100 * X
    analysis = analysed(table(end - start, start=start, end=end), "y ~ start + end")
    assert analysis.fit.statistics.perfect_fit
    assert not analysed(
        table(end - start + NOISE / 100, start=start, end=end), "y ~ start + end"
    ).fit.statistics.perfect_fit


def test_the_buyers_among_many_zeros_are_not_outliers():
    report = regreport.fit(table(SPEND), "y ~ x")
    assert len(report.checks["outliers"].rows) < BUYS.sum() / 10
    assert report.checks["normality"].explained_by == "response_type"
    assert f"{(~BUYS).mean():.0%}" in report.checks["response_type"].summary
    assert report.recommended is None or abs(report.recommended.coefficients.estimate["x"]) > 0.01


def test_a_typo_among_many_zeros_is_still_an_outlier():
    y = BUYS * (20 + NOISE)
    y[7] = 2000
    check = analysed(table(y), "y ~ x").checks["outliers"]
    assert (check.verdict, check.rows) == ("fail", (8,))


@pytest.mark.parametrize("robust", ["mm", "t"])
def test_a_robust_fit_of_mostly_zeros_is_refused(robust):
    with pytest.raises(regreport.OptionError, match="Most rows have the very same y"):
        regreport.fit(table(SPEND), "y ~ x", robust=robust)


def test_a_robust_fit_may_pass_through_most_rows():
    report = regreport.fit(table(2 * X + 50 * (U > 1.5)), "y ~ x", robust="mm")
    assert report.coefficients.estimate["x"] == pytest.approx(2)


def test_rare_events_by_least_squares():
    analysis = analysed(table(1.0 * (BUYS & (X > 0.3))), "y ~ x", family="gaussian")
    assert "a logistic model may suit it better" in analysis.checks["normality"].summary
    assert all(remedy.kind != "transform" for remedy in analysis.repairs.remedies)


def test_a_spare_column_called_fitted_does_not_steer_the_weights():
    frame = table(10 + 4 * X + U + NOISE * np.exp(X))
    plain, beside = (
        regreport.fit(f, "y ~ x + u", variance="fitted") for f in (frame, frame.assign(fitted=U**2))
    )
    pd.testing.assert_frame_equal(beside.coefficients, plain.coefficients)
    pd.testing.assert_frame_equal(beside.predict(frame), plain.predict(frame))


def test_the_command_for_a_spread_that_follows_a_column_called_fitted(tmp_path):
    frame = table(3 * U + NOISE * np.exp(1.2 * X))
    frame.rename(columns={"x": "fitted"}).to_csv(tmp_path / "t.csv", index=False)
    report = regreport.fit(tmp_path / "t.csv", "y ~ fitted + u")
    command = shlex.split(report.to_dict()["recommended"]["command"])
    assert command[-2:] == ["--variance", "`fitted`"]
    assert cli.run([*command[1:], "--json", str(tmp_path / "t.json")]) == 0
    expected = regreport.fit(frame, "y ~ x + u", variance="x").coefficients
    for model in (report.recommended, regreport.load(tmp_path / "t.json")):
        np.testing.assert_allclose(model.coefficients, expected, rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("value", [0.0, 7.0])
def test_a_constant_predictor_is_called_constant(value):
    summary = analysed(table(X + NOISE, dose=value), "y ~ x + dose").checks["collinearity"].summary
    assert summary == "dose is the same in every row, so it has no estimate."


def test_nothing_but_zeros_is_not_blamed_on_the_rows():
    with pytest.raises(regreport.DataError, match="Every predictor is zero"):
        regreport.fit(table(NOISE, dose=0.0), "y ~ 0 + dose")


def test_a_penalty_that_keeps_no_column():
    report = regreport.fit(table(NOISE), "y ~ 0 + x", penalty="lasso", lambda_=1e6)
    np.testing.assert_array_equal(report.rows.residual, NOISE)
    assert report.rows.cooks_distance.isna().all()


def test_a_penalized_fit_is_shown_without_its_outlier_but_never_told_to_drop_it():
    frame = table(X + NOISE + 40 * (np.arange(ROWS) == 3))[:40]
    report = regreport.fit(frame, "y ~ x + u", penalty="ridge")
    assert [4] in [options.get("drop_rows") for options in report.remedies.options]
    assert report.recommended is None


@pytest.mark.parametrize("unit", [1, 2.54, 1e-9])
def test_an_exact_exponential_needs_only_a_logarithm(unit):
    report = regreport.fit(table(unit * np.exp(2 * X))[:30], "y ~ x + u")
    assert report.checks["normality"].verdict != "fail"
    assert (report.recommended.formula, report.recommended.failed) == ("log(y) ~ x + u", [])


def test_a_repair_that_fits_exactly():
    report = regreport.fit(pd.DataFrame({"x": range(10), "y": np.arange(10) ** 2}), "y ~ x")
    np.testing.assert_allclose(report.recommended.predict(pd.DataFrame({"x": [20]})).prediction, 400)


def test_a_few_buyers_among_a_few_rows_are_not_all_dropped():
    frame = pd.DataFrame({"x": X[:10], "y": [3.1, 0, 0, 7.4, 0, 0, 0, 0, 0, 1.9]})
    assert len(analysed(frame, "y ~ x").checks["outliers"].rows) < 3


def test_an_aliased_column_changes_nothing_about_serial_errors():
    frame = table(np.cumsum(NOISE), t=np.arange(ROWS), dose=0.0)
    with_it, without = (analysed(frame, f, time="t", cov="HAC") for f in ("y ~ x + dose", "y ~ x"))
    assert with_it.checks["independence"] == without.checks["independence"]


@pytest.mark.parametrize("seed", range(5))
def test_a_resistant_fit_keeps_the_rows_that_lie_exactly_on_it(seed):
    groups = np.random.default_rng(seed).choice(list("abc"), ROWS)
    frame = table(5 + 2 * X + BUYS * (3 + NOISE * np.exp(2 * U)), g=groups)
    estimates = regreport.fit(frame, "y ~ x:g", robust="mm").coefficients.estimate
    np.testing.assert_allclose(estimates, [5, 2, 2, 2], rtol=1e-6)


def test_errors_that_shrink_are_not_said_to_vanish():
    check = analysed(table(X + NOISE + 1000 * (np.arange(ROWS) == 3)), "y ~ x").checks["outliers"]
    ratio = float(check.summary.split(" times smaller")[0].split()[-1])
    assert ratio == pytest.approx(1000 / ROWS**0.5 / NOISE.std(), rel=0.05)
