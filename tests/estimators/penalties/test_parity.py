"""Penalized fits against scikit-learn, statsmodels, glmnet and the textbook, at the equivalent settings."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.linalg import helmert
from scipy.optimize import minimize
from scipy.stats import norm
from sklearn import linear_model

from regreport.estimators.penalties.equivalents import equivalents, textbook_lambdas
from regreport.inference.predictor import predictor_of
from tests.estimators.penalties.support import (
    RESPONSES,
    columns_of,
    fit_of,
    formula_of,
    simulated,
    standardized,
)

FRAME = simulated()


def setting(fit, library):
    record = fit.solution.detail
    return next(found for found in equivalents(record, record.optimum) if found.library == library)


def elastic(family, ratio, weights, **options):
    formula = formula_of(FRAME, family)
    lambda_ = 0.3 if family == "gaussian" else 0.03
    return fit_of(
        FRAME, formula, penalty="elasticnet", l1_ratio=ratio, lambda_=lambda_, weights=weights, **options
    )


@pytest.mark.filterwarnings("ignore:l1_ratio parameter is only used")
@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("ratio", [0, 0.4, 1])
@pytest.mark.parametrize("family", RESPONSES)
def test_scikit_learn_agrees(family, ratio, weights):
    fit, weight = elastic(family, ratio, weights), FRAME.w.to_numpy() if weights else None
    z, mean, spread = standardized(FRAME, weight)
    found = setting(fit, "scikit-learn")
    model = getattr(linear_model, found.function)(**found.arguments, tol=1e-11, max_iter=100_000)
    if family != "gaussian" and ratio and model.get_params().get("penalty") == "l2":
        model.set_params(penalty="elasticnet")
    model.fit(z, FRAME[RESPONSES[family]], sample_weight=weight)
    slopes = np.atleast_2d(model.coef_) / spread
    expected = np.column_stack([model.intercept_ - slopes @ mean, slopes])
    expected = expected[1:] - expected[0] if family == "multinomial" else expected
    assert_allclose(fit.solution.coefficients, expected.T, atol=2e-6)
    assert ((fit.solution.coefficients == 0) == (expected.T == 0)).all()
    assert fit.solution.converged
    assert all(np.isnan([c.std_error, c.p_value]).all() for c in fit.coefficients)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("ratio", [0, 0.4, 1])
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_statsmodels_agrees(family, ratio, weights):
    fit, weight = elastic(family, ratio, weights), FRAME.w.to_numpy() if weights else np.ones(len(FRAME))
    z, mean, spread = standardized(FRAME, weight)
    found, x = setting(fit, "statsmodels"), sm.add_constant(z)
    model = {
        "OLS": sm.OLS(FRAME.y, x),
        "WLS": sm.WLS(FRAME.y, x, weights=weight),
        "GLM": sm.GLM(FRAME.event, x, sm.families.Binomial(), var_weights=weight),
    }[found.function.removesuffix(".fit_regularized")]
    alpha = np.r_[0, [found.arguments["alpha"]] * z.shape[1]]
    own = fit.solution.coefficients[:, 0]
    scaled = np.r_[own[0] + own[1:] @ mean, own[1:] * spread]
    # It gives up on a coefficient that touches zero on the way, so it starts from far out on our side.
    theirs = model.fit_regularized(alpha=alpha, L1_wt=found.arguments["L1_wt"], start_params=1.2 * scaled)
    assert_allclose(scaled, theirs.params, atol=2e-4)


def test_glmnet_agrees():
    # R: coef(glmnet(as.matrix(stackloss[1:3]), stackloss[[4]], lambda = 2, alpha = 0.3, thresh = 1e-20))
    frame = sm.datasets.stackloss.load_pandas().data
    lasso, ridge = 2 * 0.3, 2 * 0.7 / frame.STACKLOSS.std(ddof=0)
    lambda_, formula = lasso + ridge, "STACKLOSS ~ AIRFLOW + WATERTEMP + ACIDCONC"
    fit = fit_of(frame, formula, penalty="elasticnet", lambda_=lambda_, l1_ratio=lasso / lambda_)
    assert setting(fit, "glmnet").arguments == pytest.approx({"lambda": 2, "alpha": 0.3})
    assert_allclose(fit.solution.coefficients[:, 0], [-41.16584896, 0.5511979019, 1.203188918, 0], rtol=1e-7)


@pytest.mark.parametrize("columns", [5, 60])
def test_textbook_ridge_with_its_hat_matrix(columns):
    frame = simulated(30, columns).assign(x4=2.0)
    fit = fit_of(frame, penalty="ridge", lambda_=0.2, penalize_intercept=True, standardize=False)
    record, phi = fit.solution.detail, fit.sample.x
    assert textbook_lambdas(record, record.optimum) == pytest.approx({2: 6})
    inverse = np.linalg.inv(6 * np.eye(columns + 1) + phi.T @ phi)
    assert_allclose(fit.solution.coefficients[:, 0], inverse @ phi.T @ fit.sample.y, atol=1e-10)
    assert_allclose(fit.solution.root @ fit.solution.root.T, inverse, atol=1e-10)
    assert fit.solution.parameters == pytest.approx(np.trace(phi @ inverse @ phi.T))


@pytest.mark.parametrize(
    "options", [{"penalty": "lq", "q": q} for q in (1, 1.5, 3)] + [{"penalty": "elasticnet"}]
)
def test_textbook_objective_has_the_same_minimum(options):
    fit = fit_of(FRAME, lambda_=0.1, penalize_intercept=True, standardize=False, **options)
    record, phi, own = fit.solution.detail, fit.sample.x, fit.solution.coefficients[:, 0]
    lambdas = textbook_lambdas(record, record.optimum)

    def objective(w):
        penalties = sum(value * np.sum(np.abs(w) ** q) for q, value in lambdas.items())
        return (np.sum((fit.sample.y - phi @ w) ** 2) + penalties) / 2

    found = minimize(objective, np.linalg.lstsq(phi, fit.sample.y)[0], method="SLSQP", tol=1e-12)
    assert objective(own) <= found.fun + 1e-9
    assert_allclose(own, found.x, atol=1e-3)


@pytest.mark.parametrize("standardize", [False, True])
def test_no_intercept_scales_without_centring(standardize):
    x = columns_of(FRAME).to_numpy()
    spread = x.std(axis=0) if standardize else 1
    fit = fit_of(
        FRAME, formula_of(FRAME, intercept=False), penalty="lasso", lambda_=0.3, standardize=standardize
    )
    model = linear_model.Lasso(**setting(fit, "scikit-learn").arguments, tol=1e-12).fit(x / spread, FRAME.y)
    assert_allclose(fit.solution.coefficients[:, 0], model.coef_ / spread, atol=1e-8)


def bayesian_ridge():
    flat = dict.fromkeys(("alpha_1", "alpha_2", "lambda_1", "lambda_2"), 0)
    return linear_model.BayesianRidge(fit_intercept=False, tol=1e-13, max_iter=5000, **flat)


@pytest.mark.parametrize("weights", [None, "w"])
def test_bayes_is_bayesian_ridge(weights):
    fit = fit_of(FRAME, penalty="bayes", penalize_intercept=True, standardize=False, weights=weights)
    root, found = np.sqrt(fit.sample.weight), fit.solution.detail.precisions
    model = bayesian_ridge().fit(fit.sample.x * root[:, None], fit.sample.y * root)
    assert_allclose(fit.solution.coefficients[:, 0], model.coef_, rtol=1e-7)
    assert_allclose([found.alpha, found.beta], [model.lambda_, model.alpha_], rtol=1e-7)
    assert_allclose(fit.covariance.matrix, model.sigma_, rtol=1e-6)
    predictor, x = predictor_of(fit), fit.sample.x[:3]
    assert predictor.scale == pytest.approx(model.alpha_**-0.5)
    assert_allclose(
        np.hypot(predictor.scale, fit.covariance.error_of(x)), model.predict(x, return_std=True)[1]
    )
    slope = fit.coefficients[1]
    assert slope.conf_high == pytest.approx(norm.ppf(0.975, model.coef_[1], model.sigma_[1, 1] ** 0.5))
    assert np.isnan(slope.p_value)


def test_a_free_intercept_is_integrated_out():
    """A flat prior on it leaves the n − 1 contrasts among the rows."""
    fit, (z, _, spread), contrasts = fit_of(FRAME, penalty="bayes"), standardized(FRAME), helmert(len(FRAME))
    model = bayesian_ridge().fit(contrasts @ z, contrasts @ FRAME.y)
    assert_allclose(fit.solution.coefficients[1:, 0], model.coef_ / spread, rtol=1e-7)
    assert fit.statistics.sigma == pytest.approx(model.alpha_**-0.5)
    usual = linear_model.BayesianRidge().fit(z, FRAME.y)
    assert_allclose(fit.solution.coefficients[1:, 0], usual.coef_ / spread, atol=1e-3)
