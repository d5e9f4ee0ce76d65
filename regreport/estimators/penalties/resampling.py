"""How a penalized fit changes on bootstrap resamples, with λ held fixed."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats
from regreport.estimators.penalties.optimum import Solver
from regreport.estimators.problem import Problem

RESAMPLES, FEWER_RESAMPLES = 100, 40


@dataclass(frozen=True)
class Resamples:
    coefficients: Floats  # resamples × columns × linear predictors
    unit: str  # what is drawn with replacement: "rows", "clusters", "stretches" or "folds"

    def selected(self, columns: range) -> float:
        """The share of resamples in which any of these columns has a nonzero coefficient."""
        return float(self.coefficients[:, columns].any(axis=(1, 2)).mean())

    def agreeing(self, coefficients: Floats) -> Floats:
        """For each coefficient, the share of resamples with its sign; for a zero, the share of zeros."""
        return np.asarray((np.sign(self.coefficients) == np.sign(coefficients)).mean(axis=0))


def resample(problem: Problem, solver: Solver, lambdas: Floats) -> Resamples:
    generator, sample = np.random.default_rng(problem.options.seed), problem.sample
    repeats = range(FEWER_RESAMPLES if solver.costly else RESAMPLES)
    if problem.dataset.sampled and solver.is_quadratic:
        # λ suits all the rows, not the sample, and the folds' summaries hold them all.
        folds = [k for k in range(problem.dataset.folds.count) if solver.fold_weight(k)]
        draws = (tuple(generator.choice(folds, len(folds)).tolist()) for _ in repeats)
        return Resamples(np.array([solver.path(train, lambdas)[-1] for train in draws]), "folds")
    unit, groups = "rows", np.arange(len(sample))
    if sample.cluster is not None:
        unit, groups = "clusters", pd.factorize(sample.cluster)[0]
    elif problem.options.time:
        unit, groups = "stretches", groups // round(len(sample) ** (1 / 3))
    size, found = int(groups.max()) + 1, []
    for _ in repeats:
        times = np.bincount(generator.integers(size, size=size), minlength=size)[groups]
        found.append(solver.refit(replace(sample, weight=sample.weight * times).take(times > 0), lambdas))
    return Resamples(np.array(found), unit)
