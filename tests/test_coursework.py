"""Textbook exercises. Expected values are statsmodels', or found here by brute force."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import regreport
from tests.fitting import r_data
from tests.render.browser import browser_page

CARS, BIRTH, SWISS = (
    r_data("cars"),
    r_data("birthwt", "MASS"),
    r_data("swiss").rename(columns={"Infant.Mortality": "Infant"}),
)
TERMS = ["age", "lwt", "C(race)", "smoke", "ht", "ui"]


def held_out_error(report):
    return report.to_dict()["accuracy"]["cross_validated"]


def test_anova_is_sequential():
    formula = "bwt ~ C(race) + lwt + smoke + lwt:smoke"
    found, wanted = regreport.fit(BIRTH, formula).anova, sm.stats.anova_lm(smf.ols(formula, BIRTH).fit())
    np.testing.assert_allclose(
        found[["df", "sum_of_squares", "statistic"]].astype(float), wanted[["df", "sum_sq", "F"]]
    )


def test_lack_of_fit_is_the_f_test_against_a_mean_for_each_value():
    wanted = smf.ols("dist ~ C(speed)", CARS).fit().compare_f_test(smf.ols("dist ~ speed", CARS).fit())
    found = regreport.fit(CARS, "dist ~ speed").tests.loc["lack_of_fit"]
    assert (found.statistic, found.p_value) == pytest.approx(wanted[:2])


def test_leave_one_out_is_a_refit_without_each_row():
    errors = [CARS.dist[i] - smf.ols("dist ~ speed", CARS.drop(i)).fit().predict(CARS)[i] for i in CARS.index]
    assert held_out_error(regreport.fit(CARS, "dist ~ speed", folds="loo"))["rmse"] == pytest.approx(
        np.sqrt(np.mean(np.square(errors)))
    )
    assert held_out_error(regreport.fit(CARS, "dist ~ speed", folds=50))["rmse"] == pytest.approx(
        np.sqrt(np.mean(np.square(errors)))
    )
    rows = BIRTH[::4]
    chances = np.array(
        [smf.logit("low ~ lwt", rows.drop(i)).fit(disp=0).predict(rows)[i] for i in rows.index]
    )
    assert held_out_error(regreport.fit(rows, "low ~ lwt", folds="loo"))["brier"] == pytest.approx(
        np.mean((rows.low - chances) ** 2)
    )


def test_a_test_table_is_scored_as_statsmodels_predicts_it():
    train, test = BIRTH[::2], BIRTH[1::2]
    errors = test.bwt - smf.ols("bwt ~ lwt + C(race)", train).fit().predict(test)
    report = regreport.fit(train, "bwt ~ lwt + C(race)", test_data=test)
    assert (
        report.accuracy.rmse["test"] == pytest.approx(np.sqrt(np.mean(errors**2))) and "test" in report.tables
    )
    assert regreport.compare(train, ["bwt ~ lwt + C(race)", "bwt ~ age"], test_data=test).test.rows == len(
        test
    )


@pytest.mark.parametrize("cluster", [None, "g"])
def test_the_bootstrap_is_near_the_sandwich(cluster):
    random = np.random.default_rng(1)
    g = np.repeat(np.arange(100), 5)
    x = random.normal(size=100)[g]
    rows = pd.DataFrame({"g": g, "x": x, "y": x * random.normal(size=500) + random.normal(size=100)[g]})
    wanted = smf.ols("y ~ x", rows).fit(
        **{"cov_type": "cluster", "cov_kwds": {"groups": g}} if cluster else {"cov_type": "HC0"}
    )
    report = regreport.fit(rows, "y ~ x", bootstrap=1000, cluster=cluster, audience="student")
    assert report.coefficients.std_error.tolist() == pytest.approx(wanted.bse.tolist(), rel=0.1)
    assert report.to_dict()["model"]["covariance"]["kind"] == "bootstrap" and "bootstrap" in report.to_html()


def test_a_cutoff_is_used_and_saved(tmp_path):
    called = smf.logit("low ~ lwt + age", BIRTH).fit(disp=0).predict(BIRTH) > 0.3
    report = regreport.fit(BIRTH, "low ~ lwt + age", cutoff=0.3)
    assert report.accuracy.error_rate["all_rows"] == pytest.approx(np.mean(called != BIRTH.low))
    report.save(tmp_path / "m.json")
    assert (regreport.load(tmp_path / "m.json").predict(BIRTH).prediction == "1").tolist() == called.tolist()
    assert "boundary" in report.figures


@pytest.mark.parametrize(
    ("response", "model", "criterion"),
    [("bwt", smf.ols, "aic"), ("bwt", smf.ols, "bic"), ("low", smf.logit, "bic")],
)
def test_best_subset_is_the_best_of_all(response, model, criterion):
    terms = TERMS if model is smf.ols else TERMS[1:5]
    subsets = [subset for size in range(len(terms) + 1) for subset in combinations(terms, size)]
    wanted = min(
        subsets,
        key=lambda s: getattr(model(f"{response} ~ {' + '.join(('1', *s))}", BIRTH).fit(disp=0), criterion),
    )
    report = regreport.fit(BIRTH, f"{response} ~ {' + '.join(terms)}", select="best", criterion=criterion)
    assert report.to_dict()["selection"]["chosen"] == list(wanted) and "selection" in report.figures


@pytest.mark.parametrize("method", ["forward", "backward"])
def test_stepwise_drops_what_r_step_drops(method):
    # R's example(step) keeps all of swiss but Examination.
    report = regreport.fit(
        SWISS, "Fertility ~ Agriculture + Examination + Education + Catholic + Infant", select=method
    )
    assert list(report.coefficients.index[1:]) == ["Agriculture", "Education", "Catholic", "Infant"]


@pytest.mark.parametrize("method", ["best", "forward", "backward"])
def test_an_interaction_enters_only_with_its_parts(method):
    a, b, noise = np.random.default_rng(2).normal(size=(3, 100))
    path = regreport.fit(
        {"a": a, "b": b, "y": a * b + noise}, "y ~ a * b", select=method, criterion="cv"
    ).selection
    assert ["a:b" in terms for terms in path.terms] == [False, False, False, True]


def test_the_error_after_selection_is_not_flattered():
    noise = pd.DataFrame(np.random.default_rng(4).normal(size=(40, 19))).add_prefix("v")
    report = regreport.fit(noise, "v0 ~ .", select="best")
    assert (
        held_out_error(report)["rmse"]
        > noise.v0.std()
        > held_out_error(regreport.fit(noise, report.formula))["rmse"]
    )


def test_selection_by_least_squares_uses_every_row():
    rows = pd.DataFrame(np.random.default_rng(5).normal(size=(25_000, 3)), columns=list("yab"))
    path = regreport.fit(rows, "y ~ a + b", select="best").selection
    assert path.deviance.iloc[-1] == pytest.approx(smf.ols("y ~ a + b", rows).fit().ssr)


@pytest.mark.parametrize(
    ("rows", "columns", "options"),
    [
        (60, 24, {"select": "best"}),
        (20_001, 2, {"bootstrap": 50}),
        (5_001, 2, {"folds": "loo", "family": "gamma"}),
    ],
)
def test_work_past_a_limit_is_refused(rows, columns, options):
    with pytest.raises(regreport.OptionError, match=r"22|20,000|5,000"):
        regreport.fit(
            pd.DataFrame(np.random.default_rng(0).random((rows, columns))).add_prefix("v"),
            "v0 ~ .",
            **options,
        )


def test_a_polynomial_through_every_point():
    x = np.linspace(0, 1, 12)
    rows = {"x": x, "t": np.sin(6 * x) + np.random.default_rng(0).normal(0, 0.3, 12)}
    report = regreport.fit(rows, "t ~ poly(x, 11)", audience="student")
    assert report.predict(rows).prediction.tolist() == pytest.approx(rows["t"].tolist())
    assert (
        report.coefficients.std_error.isna().all()
        and report.failed == ["sample_size"]
        and "curve" in report.figures
    )
    comparison = regreport.compare(rows, "t ~ poly(x, {1,3,11})")
    assert list(comparison.unfit) == ["t ~ poly(x, 11)"] and len(comparison.candidates) == 2


def test_each_lambda_is_a_candidate():
    found = regreport.compare(
        CARS, "dist ~ poly(speed, 5)", penalty="ridge", lambda_=[0.01, 1, 100], split="100/0"
    )
    alone = regreport.fit(CARS, "dist ~ poly(speed, 5)", penalty="ridge", lambda_=1)
    assert found.coefficients.iloc[:, 1].tolist() == pytest.approx(alone.coefficients.estimate.tolist())


def test_added_variable_plots_draw_residuals_on_the_other_terms():
    chart = next(
        p
        for p in regreport.fit(BIRTH, "bwt ~ lwt + age")._parts()
        if getattr(p, "key", "") == "added_variable"
    )
    points = chart.panels[0].marks[0]
    for drawn, name in ((points.x, "lwt"), (points.y, "bwt")):
        np.testing.assert_allclose(
            np.sort(drawn), np.sort(smf.ols(f"{name} ~ age", BIRTH).fit().resid), atol=1e-8
        )


def test_formulas_fit_a_phone():
    reports = [
        regreport.fit(CARS, "dist ~ speed", solver="gd", audience="student"),
        regreport.fit(BIRTH, "low ~ lwt + age", audience="student"),
    ]
    assert "descent_path" in reports[0].figures
    with browser_page() as page:
        page.set_viewport_size({"width": 390, "height": 800})
        for report in reports:
            page.set_content(report.to_html())
            page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
            assert (
                page.evaluate(
                    "[...document.querySelectorAll('.rr-equation .rr-scroll')].filter(e => e.scrollWidth "
                    "> e.clientWidth + 2).map(e => e.textContent)"
                )
                == []
            )


def test_a_factor_of_over_a_thousand_levels_is_tested_and_searched():
    random = np.random.default_rng(7)
    rows = pd.DataFrame({"g": np.arange(3030) % 1010, "x": random.normal(size=3030)})
    rows["y"] = rows.x**2 + random.normal(size=3030)
    report = regreport.fit(rows, "y ~ x + C(g)", folds=2)
    within = rows[["x", "y"]] - rows.groupby("g")[["x", "y"]].transform("mean")
    left, pooled = smf.ols("y ~ x", within).fit().ssr, smf.ols("y ~ x", rows).fit().ssr
    assert report.term_tests.statistic["C(g)"] == pytest.approx((pooled - left) / 1009 / (left / 2019))
    assert report.checks["linearity"].terms == ("x",) and report.tests.statistic.isna().all()


def test_folds_of_a_very_wide_model_are_true_refits():
    random = np.random.default_rng(6)
    rows = pd.DataFrame(
        {"g": np.arange(1860) % 620, "x": random.normal(size=1860), "y": random.normal(size=1860)}
    )
    fit = regreport.fit(rows, "y ~ x + C(g)", folds=2)._analysis.fit
    sample = fit.problem.sample
    train = sample.fold == 1
    np.testing.assert_allclose(
        sample.x[train] @ fit.solution.fold_coefficients[0, :, 0],
        sample.x[train] @ np.linalg.lstsq(sample.x[train], sample.y[train])[0],
        atol=1e-7,
    )
