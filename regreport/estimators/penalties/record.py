"""What a penalized fit keeps for its report. Whatever only the page needs is computed when first read."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from regreport.core.arrays import Floats
from regreport.estimators.penalties.bayes import Precisions
from regreport.estimators.penalties.optimum import Optimum, Solver
from regreport.estimators.penalties.penalty import Penalty
from regreport.estimators.penalties.resampling import Resamples, resample
from regreport.estimators.penalties.tuning import Tuner, Validation
from regreport.estimators.problem import Problem


def without_penalty(problem: Problem) -> Problem:
    options = replace(
        problem.options,
        penalty=None,
        lambda_=None,
        l1_ratio=None,
        q=None,
        standardize=True,
        penalize_intercept=False,
    )
    return replace(problem, options=options)


def approach(solver: Solver, lambda_: float) -> Floats:
    """The warm starts that lead to λ, ending with it."""
    return np.append(solver.grid[solver.grid > lambda_][::3], lambda_)


@dataclass(frozen=True)
class PenaltyRecord:
    key: ClassVar[str] = "penalty"

    problem: Problem = field(repr=False)
    solver: Solver = field(repr=False)
    penalty: Penalty
    lambda_: float
    degrees: float  # effective, intercepts included
    optimum: Optimum | None = None  # None at λ = 0
    tuning: Validation | None = None  # where it chose λ
    precisions: Precisions | None = None  # of a Bayesian fit

    @property
    def chosen_by(self) -> str:
        return "evidence" if self.precisions else "cross-validation" if self.tuning else "user"

    @property
    def measure(self) -> tuple[str, str]:
        """The key and the name of the loss that chooses λ."""
        return self.problem.family.tuning_loss

    @property
    def on_sample(self) -> bool:
        """Whether the path and the validation curve rest on the sample, as the estimates never do."""
        return self.problem.dataset.sampled and not self.solver.is_quadratic

    @cached_property
    def lambdas(self) -> Floats:
        """Those of the path and the validation curve, falling; the fit's own is among them, unless 0."""
        return np.union1d(self.solver.grid, [self.lambda_] if self.lambda_ else [])[::-1]

    @cached_property
    def path(self) -> Floats:
        """λ × columns × linear predictors, in the original units."""
        return self.solver.path(tuple(range(self.problem.dataset.folds.count)), self.lambdas)

    @cached_property
    def validation(self) -> Validation | None:
        folds = self.problem.dataset.folds
        return self.tuning or Tuner(self.solver, folds, self.lambdas).validate(folds.splits)

    @cached_property
    def resamples(self) -> Resamples:
        return resample(self.problem, self.solver, approach(self.solver, self.lambda_))

    def to_json(self) -> dict[str, Any]:
        options, optimum = self.problem.options, self.optimum
        result: dict[str, Any] = {
            "kind": options.penalty,
            "lambda": self.lambda_,
            "chosen_by": self.chosen_by,
            "l1_ratio": self.penalty.r if options.penalty == "elasticnet" else None,
            "q": options.q,
            "standardize": options.standardize,
            "penalize_intercept": options.penalize_intercept,
            "effective_df": self.degrees,
            "optimum": "global" if self.penalty.is_convex or not optimum else "local",
            "optimality_gap": _finite(optimum.gap) if optimum else None,
        }
        if curve := self.tuning:
            result["validation"] = {
                "measure": self.measure[0],
                "on_sample": self.on_sample,
                "lambda_min": float(curve.lambdas[curve.best]),
                "lambda_1se": float(curve.lambdas[curve.one_se]),
                "lambda": curve.lambdas.tolist(),
                "error": [_finite(value) for value in curve.error],
                "std_error": [_finite(value) for value in curve.standard_error],
            }
        if found := self.precisions:
            result["prior_precision"], result["noise_precision"] = found.alpha, found.beta
        return result


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
