"""The settings that give the same fit under other conventions."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from regreport.estimators.penalties.linear import LinearSolver
from regreport.estimators.penalties.optimum import Optimum
from regreport.estimators.penalties.record import PenaltyRecord


@dataclass(frozen=True)
class Equivalent:
    library: str
    function: str
    arguments: Mapping[str, float | bool | str]


def equivalents(record: PenaltyRecord, optimum: Optimum) -> list[Equivalent]:
    """For each library that can fit this model. scikit-learn and statsmodels take the scaled columns."""
    if record.penalty.q != 2 or not (record.solver.is_quadratic or record.problem.family.is_softmax):
        return []
    found = (_scikit_learn(record, optimum), _glmnet(record), _statsmodels(record, optimum))
    return [equivalent for equivalent in found if equivalent]


def textbook_lambdas(record: PenaltyRecord, optimum: Optimum) -> dict[float, float]:
    """For each power q, the λ of ½RSS + (λ/2)·Σ|w|^q; a classifier has −log L in place of ½RSS."""
    penalty, total = record.penalty, 2 * optimum.weight * record.lambda_
    parts = {1.0: total * penalty.r, penalty.q: total * (1 - penalty.r) / penalty.q}
    return {q: value for q, value in parts.items() if value}


def _scikit_learn(record: PenaltyRecord, optimum: Optimum) -> Equivalent:
    r, lambda_ = record.penalty.r, record.lambda_
    arguments: dict[str, float | bool | str]
    if not record.solver.is_quadratic:
        function, arguments = "LogisticRegression", {"C": 1 / (optimum.weight * lambda_)}
        if r:
            arguments |= {"l1_ratio": r, "solver": "saga"}
    elif r == 0:
        function, arguments = "Ridge", {"alpha": optimum.weight * lambda_}
    elif r == 1:
        function, arguments = "Lasso", {"alpha": lambda_}
    else:
        function, arguments = "ElasticNet", {"alpha": lambda_, "l1_ratio": r}
    if not optimum.scaling.free:
        arguments["fit_intercept"] = False
    return Equivalent("scikit-learn", function, arguments)


def _glmnet(record: PenaltyRecord) -> Equivalent | None:
    """glmnet scales a numeric response to unit spread, which divides its ridge part by that spread."""
    problem, r = record.problem, record.penalty.r
    intercept = problem.design.formula.intercept
    if intercept and problem.options.penalize_intercept:
        return None
    spread = np.sqrt(record.solver.whole.quadratic.total) if isinstance(record.solver, LinearSolver) else 1
    both = float(r + (1 - r) * spread)
    arguments: dict[str, float | bool | str] = {"lambda": record.lambda_ * both, "alpha": r / both}
    if not record.solver.is_quadratic:
        arguments["family"] = problem.family.name
    if not problem.options.standardize:
        arguments["standardize"] = False
    if not intercept:
        arguments["intercept"] = False
    return Equivalent("glmnet", "glmnet", arguments)


def _statsmodels(record: PenaltyRecord, optimum: Optimum) -> Equivalent | None:
    """Its GLM divides by the rows, not their weight. Its multinomial model penalizes other quantities."""
    problem, alpha = record.problem, record.lambda_
    if not problem.family.statsmodels_weighs:
        return None
    model = "WLS" if problem.options.weights else "OLS"
    if not record.solver.is_quadratic:
        model, alpha = "GLM", alpha * optimum.weight / problem.dataset.rows_used
    return Equivalent("statsmodels", f"{model}.fit_regularized", {"alpha": alpha, "L1_wt": record.penalty.r})
