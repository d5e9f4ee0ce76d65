"""Every adapter keeps one contract. The expected values are each library's own."""

import pickle

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn import linear_model as lm
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler

import regreport
from regreport.auditing.adapters import adapt
from regreport.auditing.adapters.foreign import reproduction_gap
from tests.surface import table

DATA = table(200).assign(won=lambda t: (t.passed == "yes").astype(int)).rename(index=lambda i: f"r{i}")
GAPS = DATA.assign(x=DATA.x.mask(DATA.t < 3))
NUMBERS, MIXED = DATA[["x", "z"]], DATA[["x", "z", "g"]]
CLUSTERED = {"cov_type": "cluster", "cov_kwds": {"groups": DATA.site}}
RESULTS = {
    "gaps": lambda: smf.ols("y ~ x + g", GAPS).fit(cov_type="HC3"),
    "weights": lambda: smf.wls("np.log(y) ~ x * g", DATA, weights=DATA.w).fit(**CLUSTERED),
    "contrasts": lambda: smf.ols("y ~ x + C(g, Sum)", DATA).fit(),
    "arrays": lambda: sm.OLS(DATA.y, sm.add_constant(NUMBERS, prepend=False)).fit(
        "qr", "HAC", {"maxlags": 2}
    ),
    "logit": lambda: smf.logit("won ~ x + g", DATA).fit(disp=0),
    "glm": lambda: smf.glm("won ~ x", DATA, family=sm.families.Binomial(), var_weights=DATA.w).fit(),
    "multinomial": lambda: sm.MNLogit(DATA.grade, sm.add_constant(NUMBERS)).fit(disp=0),
}


def encoded(model):
    return make_pipeline(
        make_column_transformer((StandardScaler(), ["x", "z"]), (OneHotEncoder(), ["g"])), model
    )


ESTIMATORS = {
    "plain": (encoded(lm.LinearRegression()), MIXED, "y"),
    "ridge": (make_pipeline(PolynomialFeatures(2), lm.Ridge(30)), NUMBERS, "y"),
    "elastic": (encoded(lm.ElasticNet(0.1, l1_ratio=0.3)), MIXED, "y"),
    "logistic": (encoded(lm.LogisticRegression(C=0.1)), MIXED, "passed"),
    "softmax": (lm.LogisticRegression(), NUMBERS.to_numpy(), "grade"),
}


def holds(foreign, report):
    assert reproduction_gap(foreign.linear, foreign.predictions) < 1e-9
    assert report.rows.index.equals(foreign.table.index[foreign.used])
    assert "convergence" not in report.checks
    own = foreign.predictions
    if own.ndim == 2:
        own = own[:, 1] if own.shape[1] == 2 else own[np.arange(len(own)), foreign.y.astype(int)]
    np.testing.assert_allclose(report.rows["fitted"], own, rtol=1e-6)


@pytest.mark.parametrize("name", RESULTS)
def test_statsmodels(name):
    results = RESULTS[name]()
    report = regreport.audit(results)
    holds(adapt(results), report)
    table = report.coefficients
    assert list(table.index.get_level_values("term").unique()) == list(results.params.index)
    for ours, theirs in (
        ("estimate", results.params),
        ("std_error", results.bse),
        ("p_value", results.pvalues),
    ):
        np.testing.assert_allclose(table[ours], np.ravel(theirs, order="F"), rtol=1e-6, atol=1e-14)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_scikit_learn(name):
    model, x, response = ESTIMATORS[name]
    before = pickle.dumps(model.fit(x, DATA[response]))
    report = regreport.audit(model, x, DATA[response])
    holds(adapt(model, x, DATA[response]), report)
    slopes = np.atleast_2d((model[-1] if hasattr(model, "steps") else model).coef_)
    slopes = slopes[1:] - slopes[0] if len(slopes) > 1 else slopes
    np.testing.assert_allclose(report.coefficients.query("term != 'Intercept'")["estimate"], slopes.ravel())
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: smf.rlm("won ~ x", DATA).fit(), "RLM"),
        (lambda: smf.glm("won ~ x", DATA, family=sm.families.Tweedie()).fit(), "GLM"),
        (KMeans, "KMeans"),
        (object, "object"),
    ],
)
def test_an_unsupported_model_is_named_with_the_other_route(make, name):
    with pytest.raises(regreport.DataError, match=f"{name}.*observed="):
        regreport.audit(make())
