import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge

import regreport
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
