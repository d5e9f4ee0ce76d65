"""Firth's fit against its closed form in saturated models, and a general optimizer elsewhere."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.special import log_softmax

from regreport.estimators.firth import adjusted_score, penalized_deviance
from regreport.families.linear import flatten, unflatten
from regreport.inference.fit import solve
from tests.classifiers import binary, fit_of, problem_of, quasi_separated, streamed, three_classes


def objective(vector, block):
    """−ℓ − ½ log det I, written from the definition."""
    scores = block.x @ unflatten(vector, block.x.shape[1])
    logs = log_softmax(np.column_stack([np.zeros(len(block)), scores]), axis=1)
    p = np.exp(logs[:, 1:])
    spread = p[:, :, None] * (np.eye(p.shape[1]) - p[:, None, :])
    information = np.einsum("n,nrs,ni,nj->risj", block.weight, spread, block.x, block.x)
    likelihood = block.weight @ logs[np.arange(len(block)), block.y.astype(int)]
    return -likelihood - np.linalg.slogdet(information.reshape(len(vector), -1))[1] / 2


@pytest.mark.parametrize("table", [[[7, 3], [0, 5]], [[4, 0, 2], [1, 6, 0]]])
def test_a_saturated_model_adds_half_to_each_cell(table):
    rows = [("ab"[g], "pqr"[k]) for (g, k), size in np.ndenumerate(table) for _ in range(size)]
    fit = fit_of(pd.DataFrame(rows, columns=["g", "y"]), "y ~ 0 + g", firth=True)
    cells = np.array(table) + 0.5
    assert fit.solution.coefficients == pytest.approx(np.log(cells[:, 1:] / cells[:, :1]), abs=1e-6)


@pytest.mark.parametrize(
    "frame", [quasi_separated(), three_classes(80), binary(60).assign(y=lambda f: f.x > 0)]
)
def test_optimum_and_gradient(frame):
    problem = problem_of(frame.assign(w=1 + frame.index % 3), "y ~ x + g", firth=True, weights="w")
    solution, block = solve(problem).solution, problem.sample
    best = minimize(objective, np.zeros(solution.coefficients.size), (block,), jac="3-point")
    assert solution.converged and flatten(solution.coefficients) == pytest.approx(best.x, rel=1e-3, abs=1e-4)
    away = solution.coefficients / 2
    score, _ = adjusted_score(away, penalized_deviance(problem.blocks, away)[1].root, block)
    assert -score == pytest.approx(approx_fprime(flatten(away), objective, 1e-7, block), abs=1e-4)


def test_blocks_give_the_same_fit():
    problem = problem_of(quasi_separated(400), "y ~ x + g", firth=True)
    parts = solve(streamed(problem, lambda row: row % 3 == 0)).solution
    assert parts.coefficients == pytest.approx(solve(problem).solution.coefficients, abs=2e-3)
