"""The optimality conditions, worked out here from the rows, and what the fit says of its own leverage."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from regreport.core.errors import DataError
from regreport.diagnostics.measures.influence import measure_influence
from regreport.estimators.penalties.contours import leading_plane, region_edge
from regreport.families.softmax import probabilities
from tests.estimators.penalties.support import RESPONSES, fit_of, formula_of, simulated, standardized

PENALTIES = [
    {"penalty": "ridge"},
    {"penalty": "lasso"},
    {"penalty": "elasticnet", "l1_ratio": 0.7},
    *({"penalty": "lq", "q": q} for q in (0.3, 0.8, 1.2, 3)),
]


def name_of(options):
    return "-".join(map(str, options.values()))


@pytest.mark.parametrize("shape", [(90, 6), (24, 30)], ids=["tall", "wide"])
@pytest.mark.parametrize("options", PENALTIES, ids=name_of)
@pytest.mark.parametrize("family", RESPONSES)
def test_the_slope_of_the_loss_balances_the_penalty(family, options, shape):
    frame = simulated(*shape, seed=PENALTIES.index(options))
    lambda_ = 0.2 if family == "gaussian" else 0.01
    fit = fit_of(frame, formula_of(frame, family), lambda_=lambda_, weights="w", folds=2, **options)
    z, mean, spread = standardized(frame, frame.w)
    coefficients = fit.solution.coefficients
    predictor = coefficients[0] + (z * spread + mean) @ coefficients[1:]
    w = (coefficients[1:] * spread[:, None]).T
    if family == "gaussian":
        residuals = frame[["y"]].to_numpy() - predictor
    else:
        residuals = pd.get_dummies(frame[RESPONSES[family]]).to_numpy() - probabilities(predictor)
        residuals = residuals[:, 1:] if family == "binomial" else residuals
    if family == "multinomial":
        reported, w = w, fit.solution.detail.optimum.w.reshape(3, -1)
        assert_allclose(w[1:] - w[0], reported, atol=1e-12)
    weighted = residuals.T * (frame.w / frame.w.sum()).to_numpy()
    pull, kept = weighted @ z, w != 0
    r, q = options.get("l1_ratio", float(options["penalty"] == "lasso")), options.get("q", 2)
    assert_allclose(weighted.sum(axis=1), 0, atol=1e-8)
    assert_allclose(
        pull[kept], lambda_ * np.sign(w[kept]) * (r + (1 - r) * np.abs(w[kept]) ** (q - 1)), atol=1e-6
    )
    assert q < 1 or (np.abs(pull[~kept]) <= lambda_ * r + 1e-9).all()
    assert kept.any() and fit.solution.converged
    assert any("local" in remark for remark in fit.solution.remarks) == (q < 1)


@pytest.mark.parametrize("lambda_", [0.5, 2, 3, 6])
def test_one_column_below_q_of_one_reaches_the_global_optimum(lambda_):
    frame = simulated().filter(["x0", "y"])
    z, _, spread = standardized(frame)
    grid = np.linspace(0, 5, 50_001)
    objective = grid**2 / 2 - grid * np.mean(z[:, 0] * frame.y.to_numpy()) + lambda_ * np.sqrt(grid) / 0.5
    fit = fit_of(frame, penalty="lq", q=0.5, lambda_=lambda_)
    assert fit.solution.coefficients[1, 0] * spread[0] == pytest.approx(grid[objective.argmin()], abs=1e-4)


@pytest.mark.parametrize("options", [p for p in PENALTIES if p.get("q", 2) > 1], ids=name_of)
def test_leverage_is_how_far_a_fitted_value_follows_its_response(options):
    frame = simulated(40)
    fit = fit_of(frame, lambda_=0.4, weights="w", **options)
    nudged = fit_of(frame.assign(y=frame.y + 1e-4 * (frame.index == 6)), lambda_=0.4, weights="w", **options)
    measures, row = measure_influence(fit).sample, fit.sample.row == 7
    moved = fit.sample.x[row] @ (nudged.solution.coefficients - fit.solution.coefficients)
    assert measures.leverage[row] == pytest.approx(moved[0] / 1e-4, rel=1e-3)
    assert measures.leverage.sum() == pytest.approx(fit.solution.parameters)


@pytest.mark.parametrize("family", ["binomial", "multinomial"])
@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
def test_a_classifier_tends_to_the_unpenalized_fit_and_its_leverage(family, penalty):
    frame = simulated()
    plain = fit_of(frame, formula_of(frame, family))
    weak, strong = (
        fit_of(frame, formula_of(frame, family), penalty=penalty, lambda_=at) for at in (1e-9, 0.05)
    )
    assert_allclose(weak.solution.coefficients, plain.solution.coefficients, atol=1e-5)
    assert_allclose(*(measure_influence(fit).sample.leverage for fit in (weak, plain)), atol=1e-5)
    assert measure_influence(strong).sample.leverage.sum() == pytest.approx(strong.solution.parameters)
    assert strong.solution.parameters < plain.solution.parameters - 0.5


@pytest.mark.parametrize("family", RESPONSES)
def test_constant_and_identical_columns(family):
    frame = simulated()
    frame = frame.assign(x3=7.7, x4=1 - 2 * frame.x0)
    lasso, ridge = (
        fit_of(frame, formula_of(frame, family), penalty=penalty, lambda_=0.02)
        for penalty in ("lasso", "ridge")
    )
    without = fit_of(frame, f"{RESPONSES[family]} ~ x0 + x1 + x2", penalty="lasso", lambda_=0.02)
    assert_allclose(lasso.solution.coefficients[:4], without.solution.coefficients, atol=1e-8)
    assert np.isnan(lasso.coefficients[4].estimate) and lasso.coefficients[5].estimate == 0
    assert "x4" in lasso.solution.remarks[0]
    assert_allclose(ridge.solution.coefficients[1], -2 * ridge.solution.coefficients[5])


@pytest.mark.parametrize("family", RESPONSES)
def test_lambda_zero_is_the_unpenalized_fit(family):
    frame = simulated()
    fit, plain = (
        fit_of(frame, formula_of(frame, family), **o) for o in ({"penalty": "lasso", "lambda_": 0}, {})
    )
    assert_allclose(fit.solution.coefficients, plain.solution.coefficients)
    assert fit.solution.detail.to_json()["lambda"] == 0


def test_lambda_zero_is_refused_with_more_columns_than_rows():
    with pytest.raises(DataError, match="--lambda 0"):
        fit_of(simulated(10, 20), penalty="ridge", lambda_=0)


@pytest.mark.parametrize("options", [*PENALTIES[:2], *PENALTIES[4:6], {"penalty": "bayes"}], ids=name_of)
def test_a_model_with_nothing_to_penalize_is_the_mean(options):
    frame = simulated()
    assert fit_of(frame, "y ~ 1", **options).coefficients[0].estimate == pytest.approx(frame.y.mean())


@pytest.mark.parametrize("options", PENALTIES, ids=name_of)
def test_the_contour_touches_the_region_without_entering_it(options):
    record = fit_of(simulated(), lambda_=0.3, **options).solution.detail
    plane, penalty = leading_plane(record.optimum), record.penalty
    budget = penalty(plane.estimate)
    assert_allclose(penalty.each(region_edge(penalty, plane.estimate)).sum(axis=0), budget)
    assert penalty.each(plane.contour(plane.estimate)).sum(axis=0).min() == pytest.approx(budget)


def test_the_ridge_path_keeps_its_digits_on_raw_powers():
    frame = simulated().assign(x0=np.linspace(40, 230, 120))
    fit = fit_of(frame, "y ~ poly(x0, 9, raw=True)", penalty="ridge", lambda_=0.01, standardize=False)
    step = fit.solution.detail.solver.path(tuple(range(10)), np.array([0.01]))[0]
    assert_allclose(fit.sample.x @ step, fit.sample.x @ fit.solution.coefficients, atol=1e-5)


def test_convergence_is_claimed_only_when_the_gap_shows_it():
    frame = simulated()
    assert fit_of(frame, penalty="lasso", lambda_=1e-30).solution.converged
    frame = frame.assign(x0=np.linspace(40, 230, 120))
    hopeless = fit_of(frame, "y ~ poly(x0, 14, raw=True)", penalty="lasso", lambda_=1e-12).solution
    assert not hopeless.converged and "could not confirm" in hopeless.remarks[0]
