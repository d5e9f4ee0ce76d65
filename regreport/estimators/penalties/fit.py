"""From a problem with a penalty to its fit."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from regreport.core.arrays import Floats, Mask
from regreport.core.errors import DataError
from regreport.core.words import count, listing, number
from regreport.estimators.penalties.bayes import maximize_evidence
from regreport.estimators.penalties.classifier import ClassifierSolver
from regreport.estimators.penalties.linear import LinearSolver, fold_factors
from regreport.estimators.penalties.optimum import CONVERGED_GAP, Optimum, Solver
from regreport.estimators.penalties.penalty import Penalty, penalty_of
from regreport.estimators.penalties.record import PenaltyRecord, approach, without_penalty
from regreport.estimators.penalties.scaling import Scaler, repeated_columns
from regreport.estimators.penalties.tuning import Tuner
from regreport.estimators.problem import Problem
from regreport.estimators.solution import Solution

STILL_FALLING = 0.99  # of the error three steps back


def solve_penalized(problem: Problem, solve_plain: Callable[[Problem], Solution]) -> Solution:
    options, folds, penalty = problem.options, problem.dataset.folds, penalty_of(problem.options)
    solver = _solver(problem, penalty)
    if options.lambda_ == 0:
        return _with_no_penalty(problem, solver, penalty, solve_plain)
    if options.penalty == "bayes" and isinstance(solver, LinearSolver):
        return _bayesian(problem, solver)
    tuning, lambda_ = None, options.lambda_
    if lambda_ is None:
        tuner = Tuner(solver, folds, solver.grid)
        if (tuning := tuner.validate(folds.splits)) is None:
            raise DataError("There are too few rows to choose λ by cross-validation. Give it with --lambda.")
        lambda_ = float(tuning.lambdas[tuning.best])
        held_out = [tuner.nested(split) for split in folds.splits]
    else:
        held_out = [solver.path(split.train, approach(solver, lambda_))[-1] for split in folds.splits]
    optimum = solver.optimum(approach(solver, lambda_))
    record = PenaltyRecord(problem, solver, penalty, lambda_, optimum.degrees, optimum, tuning)
    return _solution(record, optimum, held_out, solver.scaler.excluded)


def _solver(problem: Problem, penalty: Penalty) -> LinearSolver | ClassifierSolver:
    options, none = problem.options, np.zeros(len(problem.design.names), bool)
    scaler = Scaler(problem.design.formula.intercept, options.standardize, options.penalize_intercept, none)
    if not problem.family.least_squares:
        if not penalty.shares and not problem.dataset.sampled:
            root_weight = np.sqrt(problem.sample.weight)
            x = problem.sample.x * root_weight[:, None]
            scaling = scaler.of_factor(x, root_weight)
            scaler = replace(scaler, excluded=repeated_columns(scaling, scaling.apply(x, root_weight)))
        return ClassifierSolver(penalty, scaler, problem)
    solver = LinearSolver(penalty, scaler, fold_factors(problem), problem.dataset.rows_used)
    if penalty.shares:
        return solver
    # Any split between identical columns is optimal, and rounding must not be what picks one.
    rows = solver.whole
    scaled = np.column_stack([rows.constant[:, None][:, : rows.scaling.free], rows.z])
    repeated = repeated_columns(rows.scaling, scaled)
    return replace(solver, scaler=replace(scaler, excluded=repeated)) if repeated.any() else solver


def _with_no_penalty(
    problem: Problem, solver: Solver, penalty: Penalty, solve_plain: Callable[[Problem], Solution]
) -> Solution:
    rows, columns = problem.dataset.rows_used, len(problem.design.names)
    if rows <= columns and rows <= problem.span.rank:
        raise DataError(
            f"--lambda 0 is no penalty, and {count(rows, 'row')} cannot estimate "
            f"{count(columns, 'coefficient')} without one. Leave out --lambda, or give a larger one."
        )
    plain = solve_plain(without_penalty(problem))
    remark = (
        "λ is 0, so this is the unpenalized fit. Leave out --penalty to get standard errors and p-values."
    )
    record = PenaltyRecord(problem, solver, penalty, 0.0, plain.parameters)
    return replace(plain, inference=False, remarks=(*plain.remarks, remark), detail=record)


def _bayesian(problem: Problem, solver: LinearSolver) -> Solution:
    folds = problem.dataset.folds
    size = folds.count
    counts = problem.blocks.reduce(lambda block: np.bincount(block.fold, minlength=size), lambda a, b: a + b)
    held_out = []
    for split in folds.splits:
        rows = solver.training(split.train)
        own = maximize_evidence(rows, int(counts[list(split.train)].sum()))
        held_out.append(rows.restore(rows.spectrum.ridge(np.array([own.lambda_])))[0])
    found = maximize_evidence(solver.whole, problem.dataset.rows_used)
    optimum = solver.optimum(np.array([found.lambda_]))
    record = PenaltyRecord(
        problem, solver, solver.penalty, found.lambda_, optimum.degrees, optimum, None, found
    )
    # At the evidence's maximum 1/β is RSS / (rows − effective df), the σ² that every fit reports.
    solution = _solution(record, optimum, held_out, solver.scaler.excluded)
    return replace(solution, posterior=optimum.root / np.sqrt(found.beta))


def _solution(record: PenaltyRecord, optimum: Optimum, held_out: list[Floats], repeated: Mask) -> Solution:
    unbounded = record.precisions is not None and record.precisions.at_limit == "noise"
    return Solution(
        coefficients=optimum.coefficients + 0.0,  # turns −0 into 0
        estimable=optimum.scaling.used | repeated,
        root=optimum.root,
        parameters=optimum.degrees,
        fold_coefficients=np.array(held_out),
        method=_method(record),
        converged=optimum.gap <= CONVERGED_GAP and not unbounded,
        iterations=optimum.iterations,
        inference=False,
        remarks=(*_solver_remarks(record, optimum, repeated), *_choice_remarks(record)),
        detail=record,
    )


def penalty_name(record: PenaltyRecord) -> str:
    options = record.problem.options
    names = {"elasticnet": "elastic-net", "lq": f"L{record.penalty.q if options.q != 1 else 1:g}"}
    return names.get(str(options.penalty), str(options.penalty))


def _method(record: PenaltyRecord) -> str:
    if record.precisions:
        return "Bayesian linear regression, with the prior and the noise set by maximum evidence"
    loss = record.problem.family.method
    weighted = "weighted " if record.problem.options.weights else ""
    return f"{weighted}{loss} with the {penalty_name(record)} penalty"


def _solver_remarks(record: PenaltyRecord, optimum: Optimum, repeated: Mask) -> list[str]:
    remarks = []
    if not optimum.gap <= CONVERGED_GAP:
        remarks.append(
            f"The solver could not confirm the optimum (its relative gap is {number(optimum.gap, 2)}), so "
            "the estimates may be inexact. A larger --lambda, or columns that overlap less, make it easier."
        )
    if not record.penalty.is_convex:
        remarks.append(
            "With q below 1 the penalty is not convex, so this optimum is local: another set of terms "
            "may have a lower objective."
        )
    if repeated.any():
        names = [name for name, twin in zip(record.problem.design.labels, repeated, strict=True) if twin]
        remarks.append(
            "This penalty cannot choose between identical columns, so it keeps the first. That is why "
            f"{listing(names)} {'is' if len(names) == 1 else 'are'} zero."
        )
    return remarks


def _choice_remarks(record: PenaltyRecord) -> list[str]:
    remarks, curve, dataset = [], record.tuning, record.problem.dataset
    if curve and record.on_sample:
        remarks.append(
            f"λ was chosen, and cross-validation's fits were made, on a sample of {len(dataset.sample):,} "
            f"rows. The estimates use all {dataset.rows_used:,}, which may do better with a smaller λ."
        )
    if (
        curve
        and 3 < curve.best == len(curve.lambdas) - 1
        and curve.error[-1] < STILL_FALLING * curve.error[-4]
    ):
        remarks.append(
            f"The validation error was still falling at the smallest λ tried, {number(record.lambda_)}. "
            "A smaller --lambda may predict better."
        )
    if not (found := record.precisions):
        return remarks
    if found.at_limit == "prior" and record.optimum and len(record.optimum.w):
        remarks.append(
            "The evidence favours no effect at all, so the prior has collapsed onto zero. The narrow "
            "credible intervals reflect that prior: they do not show that the effects are zero."
        )
    if found.at_limit == "noise":
        remarks.append(
            "The evidence keeps rising as the noise goes to zero, because the columns can match every row. "
            "Do not trust the intervals; --penalty ridge measures its error on held-out rows."
        )
    if record.problem.options.cluster:
        remarks.append(
            "The credible intervals assume independent rows: --cluster shapes only the cross-validation."
        )
    return remarks
