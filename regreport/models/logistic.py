"""The maximum-likelihood classifier."""

import numpy as np

from regreport.models.families import unflatten
from regreport.models.irls import irls, irls_in_memory
from regreport.models.problem import Problem, too_few_rows
from regreport.models.solution import Solution


def solve_logistic(problem: Problem) -> Solution:
    columns = len(problem.design.names)
    if problem.dataset.rows_used <= problem.span.rank:
        raise too_few_rows(problem.dataset, columns)
    start = np.zeros((columns, problem.outcome.width))
    if problem.dataset.sampled:
        fit = irls(problem.blocks, irls_in_memory(problem.sample, start).coefficients, tolerance=1e-4)
    else:
        fit = irls(problem.blocks, start)
    return Solution(
        coefficients=fit.coefficients,
        estimable=unflatten(fit.kept, columns).any(axis=1),
        root=fit.root,
        parameters=fit.root.shape[1],
        fold_coefficients=problem.refit_folds(
            lambda rows: irls_in_memory(rows, fit.coefficients).coefficients
        ),
        method="maximum likelihood, by iteratively reweighted least squares",
        converged=fit.converged,
        iterations=len(fit.deviances),
    )
