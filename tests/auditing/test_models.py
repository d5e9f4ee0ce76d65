from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PowerTransformer
from statsmodels.tools.eval_measures import rmse

import regreport
from regreport.auditing.adapters import adapt
from regreport.auditing.clusters import with_clusters
from regreport.auditing.fitting import check_coding
from regreport.core.words import number
from regreport.diagnostics.findings import Check
from tests.surface import table

DATA = table(300).assign(won=lambda t: (t.passed == "yes").astype(int))
OTHER, X = table(200, 1), DATA[["x", "z"]]
pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize(("fit", "formula"), [(smf.ols, "bent ~ x + g"), (smf.logit, "won ~ x + g")])
def test_the_verdicts_are_those_of_a_fit(fit, formula):
    audited, own = regreport.audit(fit(formula, DATA).fit()), regreport.fit(DATA, formula)
    assert {n: c.verdict for n, c in audited.checks.items()} == {n: c.verdict for n, c in own.checks.items()}
    assert getattr(audited.recommended, "formula", None) == getattr(own.recommended, "formula", None)


@pytest.mark.parametrize(
    ("check", "make"),
    [
        ("convergence", lambda: smf.logit("won ~ x", DATA).fit(maxiter=1)),
        ("convergence", lambda: smf.ols("y ~ x + t", DATA.assign(t=1.7e18 + 1e12 * DATA.t)).fit()),
        ("intercept", lambda: sm.OLS(DATA.y, X).fit()),
        ("intercept", lambda: smf.ols("y ~ x", DATA).fit_regularized(alpha=1, L1_wt=0)),
        ("coding", lambda: smf.glm("passed ~ x", DATA, family=sm.families.Binomial()).fit()),
        ("separation", lambda: smf.glm("I(1 * (x > 5)) ~ x", DATA, family=sm.families.Binomial()).fit()),
    ],
)
def test_what_statsmodels_lets_pass(check, make):
    with pytest.raises(AssertionError, match=f"{check}: "):
        regreport.audit(make()).assert_ok(check)


def test_class_weights_are_named_and_recalibrated():
    model = LogisticRegression(class_weight={0: 1, 1: 8}).fit(X, DATA.won)
    report = regreport.audit(model, X, DATA.won)
    assert report.failed == ["calibration"]
    assert "class weights" in report.checks["calibration"].summary
    assert report.recommended.rows["fitted"].mean() == pytest.approx(DATA.won.mean())
    assert "Recalibration" in report.to_html()


def test_other_rows_are_not_called_a_failed_fit():
    report = regreport.audit(Ridge().fit(X, DATA.y), OTHER[["x", "z"]], OTHER.y + 1)
    assert report.checks["convergence"].verdict == "note"
    assert report.checks["calibration"].verdict == "fail"


def test_only_the_formulas_columns_can_shift():
    report = regreport.audit(smf.ols("y ~ x + g", DATA).fit(), X_test=DATA[:99], y_test=DATA.y[:99])
    assert report.checks["shift"].verdict == "pass"  # though t, which it leaves out, has moved


def test_terms_are_tested_as_statsmodels_does_with_z():
    results = smf.ols("y ~ z", DATA).fit(cov_type="HC3")
    (test,) = regreport.audit(results).to_dict()["term_tests"]
    assert test["p_value"] == pytest.approx(results.pvalues["z"])


def test_a_forest_with_held_out_rows_that_have_shifted():
    model, held = RandomForestRegressor(10, random_state=0).fit(X, DATA.y), OTHER[["x", "z"]] + [0, 1.5]
    report = regreport.audit(model, X, DATA.y, held, OTHER.y)
    scores = report.to_dict()["audit"]["held_out"]["scores"]
    assert scores["rmse"] == pytest.approx(np.sqrt(np.mean((model.predict(held) - OTHER.y) ** 2)))
    assert report.checks["shift"].terms == ("z",)
    assert report.coefficients.empty


def grouped(effect=1.0, groups=30, seed=0):
    random, c = np.random.default_rng(seed), np.repeat(np.arange(groups), 40)
    x, y = (effect * random.normal(size=groups)[c] + 0.5 * random.normal(size=len(c)) for _ in "xy")
    return pd.DataFrame({"c": c, "x": x, "y": y, "other": np.arange(len(c)) % 40})


def clustered(rows, by="c"):
    return smf.ols("y ~ x", rows).fit(cov_type="cluster", cov_kwds={"groups": rows[by]})


@pytest.mark.parametrize("make", [lambda t: smf.ols("y ~ x", t).fit(), lambda t: clustered(t, "other")])
def test_ignored_clusters_are_sized_by_statsmodels_clustered_error(make):
    rows = grouped()
    report = regreport.audit(make(rows), cluster="c")
    check = report.checks["independence"]
    assert (check.verdict, check.harms) == ("fail", ("uncertainty",))
    assert (
        f"x is {number(make(rows).bse.x)}, and clustered it is {number(clustered(rows).bse.x)}"
        in check.summary
    )
    assert "cov_type" in report.to_html()


def test_clusters_that_are_allowed_for_or_idle_are_no_finding():
    assert "independence" not in regreport.audit(clustered(grouped()), cluster="c").failed
    for seed in range(20):
        fit = regreport.audit(smf.ols("y ~ x", grouped(0, 4, seed)).fit(), cluster="c")._analysis.fit
        assert with_clusters(Check("independence", "skipped", ""), fit).verdict != "fail"


@pytest.mark.parametrize("rows", [slice(None), slice(200), slice(None, None, -2)])
def test_data_lends_clusters_that_give_statsmodels_errors(rows):
    whole = grouped(groups=10)
    part = whole.iloc[rows]
    for x, data in ((part[["x"]], whole), (part[["x"]].to_numpy(), {"c": part.c.to_numpy()})):
        report = regreport.audit(LinearRegression().fit(x, part.y), x, part.y, data=data, cluster="c")
        np.testing.assert_allclose(report.coefficients["std_error"], clustered(part).bse)


def test_a_borrowed_time_reaches_held_out_rows_and_is_no_predictor():
    model = RandomForestRegressor(5, random_state=0).fit(X[:200], DATA.y[:200])
    report = regreport.audit(model, X[:200], DATA.y[:200], X[200:], DATA.y[200:], data=DATA, time="t")
    assert report.checks["independence"].verdict != "skipped"
    assert report.checks["shift"].verdict == "pass"


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"y": DATA.y[::-1]}, "y has the same row labels in another order"),
        ({"sample_weight": DATA.w[::-1]}, "another order"),
        ({"X_test": X, "y_test": DATA[["y"]][::-1]}, "another order"),
        ({"cluster": "site", "data": DATA[["site"]][::-1]}, "another order"),
        ({"cluster": "site"}, "as data"),
        ({"cluster": "site", "data": table(400, 2)}, "400 rows for the model's 300"),
        ({"time": "t", "data": DATA.assign(t=DATA.t.mask(DATA.t < 2))}, "missing in 2"),
        ({"data": DATA}, "Name one"),
    ],
)
def test_rows_that_may_not_match_are_refused(changes, words):
    with pytest.raises(regreport.RegreportError, match=words):
        regreport.audit(Ridge().fit(X, DATA.y), **{"X": X, "y": DATA.y} | changes)


def test_an_array_has_no_labels_to_disagree_with():
    x, y = X[::-1].to_numpy(), DATA.y[::-1]
    assert "convergence" not in regreport.audit(Ridge().fit(x, y), x, y).checks


@pytest.mark.parametrize("y_test", [OTHER.y, np.log(OTHER.y)])
@pytest.mark.parametrize("terms", ["x + z", "x + C(g, Sum)"])
def test_held_out_outcomes_on_either_scale_give_statsmodels_error(terms, y_test):
    results = smf.ols(f"np.log(y) ~ {terms}", DATA).fit()
    found = regreport.audit(results, X_test=OTHER, y_test=y_test)._case.held_out
    assert found.scores.rmse == pytest.approx(rmse(np.log(OTHER.y), results.predict(OTHER)))


@pytest.mark.parametrize(
    ("response", "held", "words"),
    [("np.log(y)", OTHER[["x"]], "Keep y in X_test"), ("np.arcsinh(y)", OTHER, "Pass y_test on that scale")],
)
def test_a_scale_that_cannot_be_settled_is_named(response, held, words):
    with pytest.raises(regreport.DataError, match=words):
        regreport.audit(smf.ols(f"{response} ~ x", DATA).fit(), X_test=held, y_test=OTHER.y)


def test_frequency_weights_are_repeated_rows_by_scikit_learns_auc():
    raw = DATA[["x", "won"]].round()
    counted = raw.value_counts().rename("n").reset_index()
    results = smf.glm("won ~ x", counted, family=sm.families.Binomial(), freq_weights=counted.n).fit()
    report = regreport.audit(results)
    result = report.to_dict()
    assert result["data"]["rows_used"] == len(raw)
    assert result["accuracy"]["all_rows"]["auc"] == pytest.approx(roc_auc_score(raw.won, raw.x))
    np.testing.assert_allclose(report.coefficients["std_error"], results.bse)
    assert report.checks == regreport.audit(smf.logit("won ~ x", raw).fit(disp=0)).checks


@pytest.mark.parametrize(
    ("classes", "verdict"),
    [("1 2", "pass"), ("2 1", "note"), ("1 0", "fail"), ("1.0 -1.0", "fail"), ("yes no", "fail")],
)
def test_one_is_the_event_only_beside_zero_or_minus_one(classes, verdict):
    foreign = replace(adapt(smf.logit("won ~ x", DATA).fit(disp=0)), classes=tuple(classes.split()))
    assert check_coding(foreign, None).verdict == verdict


def test_predict_says_what_to_do_where_the_model_makes_its_own_columns():
    pipeline = make_pipeline(PowerTransformer(), LinearRegression()).fit(X, DATA.y)
    contrasts = regreport.audit(smf.ols("bent ~ x + C(g, Sum)", DATA).fit())
    for report in (regreport.audit(pipeline, X, DATA.y), contrasts, contrasts.recommended):
        with pytest.raises(regreport.DataError, match="model's own predict"):
            report.predict(DATA)


@pytest.mark.parametrize(
    "edit",
    [
        lambda t: t.update(t.x * 10),
        lambda t: t.update(t.x + 1),
        lambda t: t.sort_values("z", inplace=True, ignore_index=True),
        lambda t: t.drop(index=5, inplace=True),
        lambda t: t.insert(0, "z", t.pop("z").astype(str)),
    ],
)
def test_a_table_edited_after_the_fit_still_gives_statsmodels_predictions(edit):
    rows = DATA.copy()
    results = smf.ols("y ~ x + z", rows).fit()
    edit(rows)
    np.testing.assert_allclose(regreport.audit(results).predict(OTHER)["prediction"], results.predict(OTHER))
    assert adapt(results).departures


@pytest.mark.parametrize("formula", ["y ~ I(x - x.mean()) + g", "y ~ 1", "y ~ bs(x, 4) + z"])
def test_gaps_and_repeated_labels_are_not_taken_for_edits(formula):
    rows = DATA.assign(y=DATA.y.mask(DATA.t < 3), z=DATA.z.mask(DATA.t > 295))
    for index in (rows.index, rows.index[::-1], rows.index // 2):
        assert not adapt(smf.ols(formula, rows.set_axis(index)).fit()).departures


def test_a_dropped_column_is_not_taken_for_an_edit():
    assert not adapt(smf.ols("y ~ x + g", DATA, drop_cols=["g[T.b]"]).fit()).departures
