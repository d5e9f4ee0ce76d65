"""Above each size at which the method changes, the numbers are still those of statsmodels or SciPy, or say
that they are a sample's. Where the real size would be slow, the cap is lowered."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.stats.diagnostic import het_breuschpagan
from statsmodels.stats.outliers_influence import variance_inflation_factor

import regreport
from regreport.analysis import Analysis
from regreport.inference.covariance import row_scores
from regreport.inference.fit import refit_on_sample
from tests.fitting import analysed, column, fitted, mixed_frame
from tests.test_families import DATA, made


def lower(monkeypatch, name, value):
    monkeypatch.setattr(f"regreport.{name}", value)


@pytest.mark.parametrize("sample_size", [20_000, 100])
@pytest.mark.parametrize("response", ["log(y)", "sqrt(y)", "I(y ** 0.25)"])
def test_smeared_means_use_every_residual_and_its_frequency(response, sample_size):
    """With a level for each group, they are the groups' own means."""
    frame = made(900).assign(y=lambda rows: 3 + rows.amount * rows.wide)
    found = analysed(frame, f"{response} ~ g", focus="g", freq="f", sample_size=sample_size).focus.means
    expected = frame.loc[frame.index.repeat(frame.f)].groupby("g").y.mean().tolist()
    assert [figure.estimate for figure in found] == pytest.approx(expected, rel=1e-6)


def test_smeared_means_of_a_reciprocal_stay_among_the_responses():
    frame = made(2_000)
    means = regreport.fit(frame, "I(1 / amount) ~ g + x", focus="g").means.estimate
    assert means.between(frame.amount.min(), frame.amount.max()).all()


@pytest.mark.parametrize(("formula", "model"), [("yes ~ x + g", smf.logit), ("rating ~ x", smf.mnlogit)])
def test_large_likelihoods_by_cholesky(formula, model, monkeypatch):
    options = {"family": "multinomial"} if model is smf.mnlogit else {}
    small = fitted(DATA, formula, **options)
    leverage = row_scores(small.sample, small.solution).leverage
    lower(monkeypatch, "families.linear.LARGE_CELLS", 500)
    fit, reference = fitted(DATA, formula, **options), model(formula, DATA).fit(disp=0)
    assert column(fit, "std_error").sum() == pytest.approx(np.asarray(reference.bse).sum())
    assert np.sort(column(fit, "estimate")) == pytest.approx(np.sort(np.ravel(reference.params)))
    assert row_scores(fit.sample, fit.solution).leverage == pytest.approx(leverage)
    assert leverage.sum() == pytest.approx(np.size(reference.params))  # the trace of a projection


@pytest.mark.parametrize("formula", ["y ~ a + b", "y ~ a + g", "y ~ I(a + 1e4) + I((a + 1e4) ** 2)"])
def test_large_auxiliary_regressions_by_cholesky(formula, monkeypatch):
    """Products of dummies repeat each other, and raw powers nearly do: those must go back to QR."""
    frame = mixed_frame(rows=900)
    exact = analysed(frame, formula, weights="w").tests
    lower(monkeypatch, "core.triangle.QUICK_CELLS", 0)
    quick = analysed(frame, formula, weights="w").tests
    for name in ("reset", "breusch_pagan", "white"):
        assert quick[name].df == exact[name].df
        assert quick[name].statistic == pytest.approx(exact[name].statistic, rel=1e-9)


def test_costly_term_tests_are_wald_tests(monkeypatch):
    lower(monkeypatch, "inference.term_tests.REFIT_BUDGET", 0)
    lower(monkeypatch, "inference.term_tests.MANY_COLUMNS", 1)
    found = {test.term: test for test in analysed(DATA, "yes ~ x + g").term_tests}
    expected = smf.logit("yes ~ x + g", DATA).fit(disp=0).wald_test_terms(scalar=True).table.statistic
    assert {test.kind for test in found.values()} == {"Wald"}
    assert [found[name].statistic for name in "xg"] == pytest.approx([expected.x, expected.g])


def test_costly_diagnostics_are_the_samples_and_say_so(monkeypatch):
    lower(monkeypatch, "diagnostics.measures.textbook.ALL_ROWS_BUDGET", 0)
    lower(monkeypatch, "diagnostics.measures.textbook.SAMPLE_BUDGET", 0)
    lower(monkeypatch, "diagnostics.measures.inflation.ALL_ROWS_BUDGET", 0)
    frame = mixed_frame(rows=900)
    analysis = analysed(frame, "y ~ 0 + a + b + w", sample_size=300)
    sample, tests = analysis.fit.sample, analysis.tests
    x, residuals = np.c_[np.ones(len(sample)), sample.x], sample.y - analysis.fit.means
    assert tests["breusch_pagan"].on_sample and np.isnan(tests["white"].statistic)
    assert tests["breusch_pagan"].statistic == pytest.approx(het_breuschpagan(residuals, x)[0])
    assert analysis.evidence.overlap.on_sample
    assert analysis.inflation["a"] == pytest.approx(variance_inflation_factor(x, 1))


def test_the_tests_of_a_large_frequency_table_are_the_samples():
    assert all(
        test.on_sample for test in analysed(made(900), "y ~ x", freq="f", sample_size=300).tests.values()
    )


def test_shapiro_wilk_sees_both_halves_of_an_alternating_table():
    rows = 2 * 5_000 + 1
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"y": np.where(np.arange(rows) % 2, 3, -3) + random.normal(size=rows)})
    found = analysed(frame, "y ~ 1").tests["shapiro_wilk"]
    assert found.on_sample and found.statistic == pytest.approx(stats.shapiro(frame.y[:4_000])[0], abs=0.01)


def test_a_robust_fit_resists_outliers_beyond_the_rows_that_it_starts_from():
    frame = mixed_frame(rows=4_000)
    clean = smf.ols("y ~ a + b", frame.iloc[1_200:]).fit().params
    frame.loc[:1_199, "y"] += 40 * frame.a
    assert column(fitted(frame, "y ~ a + b", robust="mm"), "estimate")[1:] == pytest.approx(
        clean[1:], abs=0.02
    )


def test_a_change_of_sign_is_found_on_the_sample():
    frame = made(21_000).assign(x=lambda rows: rows.x + 3 * (rows.g == "a"))
    frame["y"] = 12 * (frame.g == "a") - frame.x + np.random.default_rng(1).normal(size=len(frame))
    turned = regreport.fit(frame[["y", "x", "g"]], "y ~ x")._analysis.sign_change
    assert turned.on_sample and turned.before == pytest.approx(np.polyfit(frame.x, frame.y, 1)[0])
    assert turned.after == pytest.approx(-1, abs=0.1)


def test_what_is_too_costly_to_check_is_skipped(monkeypatch):
    lower(monkeypatch, "diagnostics.measures.cross_check.MOST_COEFFICIENTS", 1)
    lower(monkeypatch, "diagnostics.measures.textbook.MOST_COLUMNS", 1)
    lower(monkeypatch, "diagnostics.checks.separation.PENALIZED_BUDGET", 0)
    linear = Analysis(fitted(DATA, "y ~ x"))
    assert np.isnan([linear.cross_check.estimates, *(test.statistic for test in linear.tests.values())]).all()
    assert analysed(DATA, "yes ~ x", penalty="ridge").checks["separation"].verdict == "skipped"


@pytest.mark.parametrize(
    ("cap", "formula", "options", "named"),
    [
        ("estimators.resampling.MOST_REFITS", "yes ~ x", {"folds": "loo"}, "--folds"),
        ("estimators.selection.MOST_SQUARES_TERMS", "y ~ x + g", {"select": "best"}, "--select"),
        ("estimators.selection.MOST_FITS", "yes ~ x + g", {"select": "best"}, "--select"),
        ("estimators.groups.rows.MAX_CELLS", "y ~ x", {"absorb": "site"}, "cells"),
        ("estimators.groups.mixed.MAX_DENSE_EFFECTS", "y ~ x + (1 | site) + (1 | year)", {}, "effects"),
        ("inference.sandwiches.MOST_CR2_CELLS", "y ~ x", {"cluster": "site", "cov": "CR2"}, "CR2"),
        ("inference.questions.MOST_LEVELS", "y ~ x + g", {"focus": "g"}, "levels"),
    ],
)
def test_past_a_limit_the_refusal_names_it(cap, formula, options, named, monkeypatch):
    lower(monkeypatch, cap, 1)
    with pytest.raises(regreport.RegreportError, match=named):
        regreport.fit(DATA, formula, **options).to_dict()


def test_a_level_that_only_the_sample_separates_stops_no_report():
    random = np.random.default_rng(0)
    data = pd.DataFrame(
        {"x": random.normal(size=2_000), "g": np.where(np.arange(2_000) < 40, "rare", "usual")}
    )
    data["y"] = (1 + random.poisson(np.exp(1 + data.x / 3))) * (random.random(2_000) < 0.6)
    model = {"family": "poisson", "zeros": "hurdle", "sample_size": 500, "focus": "x"}
    drawn = fitted(data, "y ~ x + g", **model).dataset.sample.index - 1
    data.loc[drawn[drawn < 40], "y"] += 1
    analysis = analysed(data, "y ~ x + g", **model)
    with pytest.raises(regreport.DataError, match="separated"):
        refit_on_sample(analysis.fit)
    assert analysis.best.failed == analysis.failed
    whole, part = analysis.fit, analysis.evidence.on_sample
    times = len(data) / len(part.sample)  # as hard as each row of the sample pulls on the estimates
    assert column(part, "std_error") == pytest.approx(column(whole, "std_error") * times**0.5)
    pulls = times * whole.solution.scores(whole.problem.sample) @ whole.solution.bread.T
    assert part.covariance_as("HC0").errors == pytest.approx(np.linalg.norm(pulls, axis=0))
