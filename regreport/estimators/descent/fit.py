"""Fitting by gradient descent: least squares, cross-entropy, or the squared error of probabilities."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from regreport.core.arrays import Floats
from regreport.core.errors import OptionError
from regreport.core.options import Options
from regreport.core.words import count, number
from regreport.data.rows import MemoryRows, Rows
from regreport.estimators.blocks import Block
from regreport.estimators.descent.losses import (
    Frame,
    Loss,
    classifier_loss,
    gauss_newton_step,
    least_squares_loss,
    standard_frame,
)
from regreport.estimators.descent.steps import Goal, Run, descend
from regreport.estimators.irls import reach
from regreport.estimators.least_squares import solve_least_squares
from regreport.estimators.likelihood import solve_likelihood
from regreport.estimators.problem import Problem
from regreport.estimators.solution import Solution

MAX_ITERATIONS, MAX_PASSES = 10_000, 300
# Cells of the design × iterations, which lowers a classifier's limit on a large sample.
ITERATION_BUDGET = 2e9
START_SPREAD = 2.0
NEGLIGIBLE = 1e-3  # a further step: in log-odds, or in standard errors


@dataclass(frozen=True)
class Descent:
    key: ClassVar[str] = "optimizer"

    loss: str  # "least squares", "cross-entropy" or "mse"
    step: float | None
    frame: Frame
    runs: tuple[Run, ...]  # one for each start, the first from zero; for a classifier, on the sample
    best: int
    final: Run  # the best one, or for a sample its continuation on every row
    separated: bool

    @property
    def ending(self) -> str:
        return "no minimum" if self.separated and self.final.ending != "diverged" else self.final.ending

    def to_json(self) -> dict[str, Any]:
        def told(run: Run) -> dict[str, Any]:
            figures = {"loss": float(run.losses[-1]), "gradient": float(run.gradients[-1])}
            return {"ending": run.ending, "iterations": run.iterations, **figures}

        return {
            **told(self.final),
            "ending": self.ending,
            "objective": self.loss,
            "step": self.step,
            "best_start": self.best + 1,
            "starts": [told(run) for run in self.runs],
        }


def wants_descent(options: Options) -> bool:
    if options.loss == "mse" and options.solver == "irls":
        raise OptionError("--loss mse is fitted by gradient descent, so leave out --solver irls.")
    if options.solver == "qr" and (options.step or options.starts):
        raise OptionError("--step and --starts belong to gradient descent, so leave out --solver qr.")
    return options.solver == "gd" or (options.loss == "mse" and options.solver is None)


def loss_name(problem: Problem) -> str:
    return "least squares" if problem.family.least_squares else problem.options.loss or "cross-entropy"


def by_squared_error(problem: Problem) -> bool:
    """Whether probabilities are fitted by their squared error, which is not their likelihood."""
    return wants_descent(problem.options) and loss_name(problem) == "mse"


def loss_on(blocks: Rows[Block], frame: Frame, name: str) -> Loss:
    if name == "least squares":
        return least_squares_loss(blocks, frame)
    return classifier_loss(blocks, frame, squared=name == "mse")


def solve_descent(problem: Problem) -> Solution:
    """The direct solver supplies the rank, the curvature, and proof that flat ground is the minimum."""
    options, name = problem.options, loss_name(problem)
    if name == "mse" and options.cov:
        raise OptionError("A fit by --loss mse has no standard errors, so leave out --cov.")
    direct = (solve_least_squares if name == "least squares" else solve_likelihood)(problem)
    record = _search(problem, name, direct)
    converged, final = record.ending == "converged", record.final
    method = f"gradient descent on {'squared error' if name == 'mse' else name}"
    iterations = final.iterations + (record.runs[record.best].iterations if _continued(record) else 0)
    if record.ending == "no minimum" and name == "cross-entropy":
        limit = "Gradient descent cannot settle on such data, so the figures shown are those of IRLS."
        return replace(direct, remarks=(*direct.remarks, limit), detail=record)
    remarks = [] if converged else [ending_remark(record)]
    folds = direct.fold_coefficients
    if not converged and name == "least squares":
        folds = problem.refit_folds(lambda rows: _stop_alike(rows, record))
    elif not converged:
        folds = np.full_like(folds, np.nan)
    elif name == "mse":
        remarks.append(
            "A fit by squared error does not maximize the likelihood, so it has no standard errors."
        )
        folds = problem.refit_folds(lambda rows: _refit_squared(rows, record))
    return replace(
        direct,
        coefficients=record.frame.coefficients(final.point),
        fold_coefficients=folds,
        method=method,
        converged=converged,
        iterations=iterations,
        inference=converged and name != "mse",
        infinite=None,
        remarks=tuple(remarks),
        detail=record,
    )


def ending_remark(record: Descent) -> str:
    steps, step = count(record.final.iterations, "iteration"), number(record.step or np.nan)
    larger = "Try a larger --step, or leave it out." if record.step else "Leave out --solver gd."
    if record.loss == "mse" and not record.step:
        larger = "Try more --starts, or leave out --loss mse."
    cause, advice = {
        "diverged": (
            f"diverged: a step of {step} overshoots the minimum",
            "Use a smaller --step, or leave it out.",
        ),
        "plateau": (
            f"stalled on a plateau after {steps}: the loss stopped falling short of a minimum",
            larger,
        ),
        "iteration limit": (f"reached its iteration limit, {steps}, before it converged", larger),
        "no minimum": ("has no minimum to find, because the classes are separated", "Use --firth instead."),
    }[record.ending]
    return f"Gradient descent {cause}. The coefficients are only where it stopped. {advice}"


def _continued(record: Descent) -> bool:
    return record.final is not record.runs[record.best]


def _search(problem: Problem, name: str, direct: Solution) -> Descent:
    options, frame = problem.options, standard_frame(problem, direct.estimable, name == "least squares")
    on_sample = problem.dataset.sampled and name != "least squares"
    loss = loss_on(MemoryRows([problem.sample]) if on_sample else problem.blocks, frame, name)
    goal, limit = _goal(problem, name, frame, direct), MAX_ITERATIONS
    if name != "least squares":
        limit = int(np.clip(ITERATION_BUDGET / (len(problem.sample) * frame.zero.size), 1000, limit))
    if direct.infinite is not None:
        goal, limit = replace(goal, reached=lambda _: False), 500
    draws = np.random.default_rng(options.seed).normal(size=((options.starts or 1) - 1, *frame.zero.shape))
    first = replace(goal, reached=lambda _: direct.infinite is None) if on_sample else goal
    runs = [
        descend(loss, start, options.step, first, limit)
        for start in (frame.zero, *START_SPREAD * frame.unit * draws)
    ]
    lowest = min(run.losses[-1] for run in runs) + 1e-9 * frame.unit**2
    best = min(range(len(runs)), key=lambda i: (runs[i].losses[-1] > lowest, runs[i].ending != "converged"))
    final = runs[best]
    if on_sample and final.ending != "diverged" and direct.infinite is None:
        final = descend(loss_on(problem.blocks, frame, name), final.point, options.step, goal, MAX_PASSES)
    return Descent(name, options.step, frame, tuple(runs), best, final, direct.infinite is not None)


def _goal(problem: Problem, name: str, frame: Frame, direct: Solution) -> Goal:
    sample = problem.sample

    def at_least_squared_error(point: Floats) -> bool:
        step, rank = gauss_newton_step(sample, frame.coefficients(point))
        if problem.dataset.sampled:  # the sample's own minimum is a little way off
            return bool(np.median(reach(sample.x, step)) < 0.5 and rank >= problem.span.rank * step.shape[1])
        return bool(rank == point.size and reach(sample.x, step).max() < NEGLIGIBLE)

    def at_optimum(point: Floats) -> bool:
        """Within a thousandth of a standard error, or as near as rounding allows."""
        gap = frame.coefficients(point) - direct.coefficients
        noise = 1.0
        if name == "least squares":
            residuals = sample.y - sample.x @ direct.coefficients[:, 0]
            noise = float(np.sqrt(np.average(residuals**2, weights=sample.weight)))
        moved = np.sqrt(np.average(reach(sample.x, gap) ** 2, weights=sample.weight))
        return bool(moved < NEGLIGIBLE * noise / np.sqrt(problem.dataset.rows_used) + 1e-11 * frame.unit)

    return Goal(1e-8, at_least_squared_error if name == "mse" else at_optimum, frame.unit)


def _stop_alike(rows: Block, record: Descent) -> Floats:
    """The same unfinished descent on a fold, so that its prediction ranges show how far off it is."""
    loss = least_squares_loss(MemoryRows([rows]), record.frame)
    goal = Goal(0, lambda _: False, record.frame.unit)
    run = descend(loss, record.frame.zero, record.step, goal, record.final.iterations)
    return record.frame.coefficients(run.point)


def _refit_squared(rows: Block, record: Descent) -> Floats:
    loss = classifier_loss(MemoryRows([rows]), record.frame, squared=True)
    return record.frame.coefficients(
        descend(loss, record.final.point, None, Goal(1e-6, lambda _: True), 200).point
    )
