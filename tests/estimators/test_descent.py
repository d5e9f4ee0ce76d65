"""Gradient descent against finite differences, statsmodels and SciPy, and each way that it can fail."""

import json

import numpy as np
import pytest
import statsmodels.formula.api as smf
from scipy.optimize import approx_fprime, curve_fit
from scipy.special import expit

from regreport.core.errors import OptionError
from regreport.estimators.descent.fit import loss_on
from regreport.estimators.descent.losses import standard_frame
from regreport.estimators.descent.steps import Goal, descend
from regreport.inference.fit import solve
from tests.classifiers import binary, column, fit_of, problem_of, quasi_separated, streamed, three_classes


@pytest.mark.parametrize(
    ("frame", "response", "name"),
    [
        (binary(), "z", "least squares"),
        *((frame, "y", name) for frame in (binary(), three_classes()) for name in ("cross-entropy", "mse")),
    ],
)
def test_gradients_match_finite_differences(frame, response, name):
    problem = problem_of(frame.assign(w=1 + frame.index % 3), f"{response} ~ x + g", weights="w")
    coordinates = standard_frame(problem, np.ones(4, bool))
    loss = loss_on(streamed(problem, lambda row: row > 0).blocks, coordinates, name)
    point = np.random.default_rng(0).normal(size=coordinates.zero.shape)
    expected = approx_fprime(point.ravel(), lambda v: loss(v.reshape(point.shape))[0])
    assert loss(point)[1].ravel() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("options", [{}, {"step": 0.5}, {"starts": 3}])
@pytest.mark.parametrize(("formula", "model"), [("y ~ g + x", smf.logit), ("z ~ g + x", smf.ols)])
def test_the_optimum_and_errors_of_statsmodels(formula, model, options):
    frame = binary().assign(x=lambda f: 5000 + 100 * f.x)
    fit, expected = fit_of(frame, formula, solver="gd", **options), model(formula, frame).fit()
    assert fit.solution.converged
    assert column(fit, "estimate") == pytest.approx(expected.params.to_numpy(), rel=1e-4)
    assert column(fit, "std_error") == pytest.approx(expected.bse.to_numpy(), rel=1e-5)


@pytest.mark.parametrize("formula", ["y ~ x + I(2 * x) + g", "z ~ 0 + g + x"])
def test_blocks_softmax_and_aliased_columns(formula):
    problem = streamed(problem_of(three_classes(900), formula, solver="gd"), lambda row: row % 3 == 0)
    solution, direct = solve(problem).solution, fit_of(three_classes(900), formula).solution
    assert solution.converged and solution.coefficients == pytest.approx(direct.coefficients, abs=1e-4)


def test_squared_error_matches_curve_fit_and_claims_no_errors():
    frame = binary()
    expected = curve_fit(lambda x, a, b: expit(a + b * x), frame.x, frame.y, xtol=1e-12, ftol=1e-14)[0]
    fit = fit_of(frame, "y ~ x", loss="mse")
    assert fit.solution.converged and column(fit, "estimate") == pytest.approx(expected, rel=1e-4)
    assert np.isnan(column(fit, "std_error")).all()
    parts = solve(streamed(fit.problem, lambda row: row % 4 > 0)).solution
    assert parts.converged and parts.coefficients.ravel() == pytest.approx(expected, rel=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("formula", "options", "ending"),
    [
        ("z ~ x", {"step": 3}, "diverged"),
        ("z ~ x", {"step": 1e300}, "diverged"),
        ("y ~ x", {"step": 50}, "diverged"),
        ("y ~ x", {"step": 1e6, "loss": "mse"}, "diverged"),
        ("z ~ x", {"step": 1e-4}, "iteration limit"),
        ("y ~ x", {"step": 1e-12}, "plateau"),
    ],
)
def test_failures_are_named(formula, options, ending):
    fit = fit_of(binary(), formula, solver="gd", **options)
    record = json.loads(json.dumps(fit.solution.detail.to_json(), allow_nan=False))
    assert record["ending"] == ending and ending in fit.solution.remarks[0]
    assert not fit.solution.converged and np.isfinite(column(fit, "estimate")).all()
    assert np.isnan([column(fit, "p_value"), column(fit, "std_error")]).all()


def test_a_vanishing_gradient_is_not_convergence():
    problem = problem_of(binary(), "y ~ x")
    loss = loss_on(problem.blocks, standard_frame(problem, np.ones(2, bool)), "mse")
    assert descend(loss, np.array([[30.0], [0]]), 1.0, Goal(1e-8, lambda _: False), 2000).ending == "plateau"
    # One stray row leaves a finite maximum likelihood, but squared error prefers an infinitely steep curve.
    frame = binary(60).assign(y=lambda f: (f.x > 0) != (f.x == f.x.max()))
    assert fit_of(frame, "y ~ x").solution.converged
    assert not fit_of(frame, "y ~ x", loss="mse").solution.converged


@pytest.mark.parametrize("loss", ["cross-entropy", "mse"])
def test_separated_data_never_converge(loss):
    solution = fit_of(quasi_separated(), "y ~ x + g", solver="gd", loss=loss).solution
    assert not solution.converged and solution.detail.ending == "no minimum"


def test_starts_follow_the_seed():
    def first_losses(seed):
        return [
            run.losses[0]
            for run in fit_of(binary(), "y ~ x", solver="gd", starts=3, seed=seed).solution.detail.runs
        ]

    assert first_losses(1) == first_losses(1) != first_losses(2)


@pytest.mark.parametrize("options", [{"solver": "irls"}, {"cov": "HC3"}])
def test_options_that_squared_error_cannot_honour(options):
    with pytest.raises(OptionError, match="leave out"):
        fit_of(binary(), "y ~ x", loss="mse", **options)
