"""Choosing λ, measuring accuracy, and what must not depend on how the rows arrive."""

import json
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from regreport.data.rows import MemoryRows
from regreport.inference.fit import solve
from tests.estimators.penalties.support import RESPONSES, fit_of, formula_of, simulated

FRAME = simulated()


@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
def test_the_curve_is_scikit_learns_with_scaling_inside_each_fold(penalty):
    fit = fit_of(FRAME, penalty=penalty)
    curve, rows = fit.solution.detail.tuning, fit.sample
    for place in (curve.best, curve.one_se):
        lambda_, errors = curve.lambdas[place], []
        for fold in range(10):
            train, test = rows.take(rows.fold != fold), rows.take(rows.fold == fold)
            model = Ridge(len(train) * lambda_) if penalty == "ridge" else Lasso(lambda_, tol=1e-10)
            pipeline = make_pipeline(StandardScaler(), model).fit(train.x[:, 1:], train.y)
            errors.append(np.mean((test.y - pipeline.predict(test.x[:, 1:])) ** 2))
        assert curve.error[place] == pytest.approx(np.mean(errors), rel=1e-4)
        assert curve.standard_error[place] == pytest.approx(np.std(errors, ddof=1) / 10**0.5, rel=1e-3)
    limit = curve.error.min() + curve.standard_error[curve.best]
    assert curve.error[curve.one_se] <= limit < curve.error[: curve.one_se].min()
    result = json.loads(json.dumps(fit.solution.detail.to_json(), allow_nan=False))
    assert result["lambda"] == result["validation"]["lambda_min"] < result["validation"]["lambda_1se"]
    again = fit_of(FRAME, penalty=penalty, lambda_=float(f"{result['lambda']:.3g}"))
    assert_allclose(again.solution.coefficients, fit.solution.coefficients)


def test_a_classifiers_curve_is_scikit_learns():
    fit = fit_of(FRAME, formula_of(FRAME, "multinomial"), penalty="ridge")
    curve, rows, chances = fit.solution.detail.tuning, fit.sample, np.empty((len(FRAME), 3))
    for fold in range(10):
        test = rows.fold == fold
        model = LogisticRegression(C=1 / (curve.lambdas[curve.best] * (~test).sum()), tol=1e-9)
        pipeline = make_pipeline(StandardScaler(), model).fit(rows.x[~test, 1:], rows.y[~test])
        chances[test] = pipeline.predict_proba(rows.x[test, 1:])
    assert curve.error[curve.best] == pytest.approx(log_loss(rows.y, chances), rel=1e-3)


@pytest.mark.parametrize("roles", [{}, {"time": "w"}, {"cluster": "group"}])
@pytest.mark.parametrize("penalty", ["ridge", "lasso", "bayes"])
def test_a_held_out_fold_cannot_change_the_fit_that_predicts_it(penalty, roles):
    fit = fit_of(FRAME.assign(group=np.arange(len(FRAME)) % 30), penalty=penalty, **roles)
    rows, split = fit.sample, fit.dataset.folds.splits[0]
    held_out = ~np.isin(rows.fold, split.train)
    changed = replace(rows, y=np.where(held_out, rows.y + 8 * rows.x[:, 5], rows.y))
    other = solve(replace(fit.problem, sample=changed, blocks=MemoryRows([changed])))
    assert other.solution.detail.lambda_ != fit.solution.detail.lambda_
    assert_allclose(other.solution.fold_coefficients[0], fit.solution.fold_coefficients[0], atol=1e-4)


@pytest.mark.parametrize("family", RESPONSES)
def test_block_size_and_row_order_change_nothing(family):
    formula, options = formula_of(FRAME, family), {"penalty": "lasso", "weights": "w", "folds": 4}
    fit = fit_of(FRAME, formula, **options)
    other = fit_of(FRAME.sample(frac=1, random_state=1), formula, {"block_rows": 17}, **options)
    assert len(list(other.blocks)) > 1
    assert other.solution.detail.lambda_ == fit.solution.detail.lambda_
    assert_allclose(other.solution.coefficients, fit.solution.coefficients, atol=1e-9)
    assert_allclose(other.solution.fold_coefficients, fit.solution.fold_coefficients, atol=1e-7)


@pytest.mark.parametrize("family", RESPONSES)
def test_estimates_use_every_row_when_the_search_uses_a_sample(family):
    frame = simulated(600)
    formula = formula_of(frame, family)
    fit = fit_of(frame, formula, {"sample_size": 150, "block_rows": 250}, penalty="elasticnet", folds=4)
    whole = fit_of(frame, formula, penalty="elasticnet", lambda_=fit.solution.detail.lambda_, folds=4)
    assert_allclose(fit.solution.coefficients, whole.solution.coefficients, atol=1e-8)
    assert any("sample of 150" in remark for remark in fit.solution.remarks) == (family != "gaussian")
    assert fit.solution.detail.resamples.selected(range(1, 2)) == 1


def test_resamples_tell_real_terms_from_noise():
    resamples = fit_of(simulated(300, 8), penalty="lasso", lambda_=0.4).solution.detail.resamples
    shares = [resamples.selected(range(column, column + 1)) for column in range(1, 9)]
    assert min(shares[:2]) > 0.95 and max(shares[3:]) < 0.5


def test_bayes_says_when_the_evidence_has_no_peak():
    frame = simulated(40)
    x = np.column_stack([np.ones(40), frame.filter(like="x")])
    unrelated = frame.y - x @ np.linalg.lstsq(x, frame.y)[0]
    assert "collapsed" in fit_of(frame.assign(y=unrelated), penalty="bayes").solution.remarks[0]
    exact = fit_of(frame.assign(y=frame.x0 + frame.x1), penalty="bayes").solution
    assert not exact.converged and "noise goes to zero" in exact.remarks[0]
