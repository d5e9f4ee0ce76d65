"""The error of a mean that is taken back from a transformed response, in the terms of `smearing`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from regreport.core.arrays import Floats
from regreport.core.rank import factorize, regress
from regreport.core.triangle import merge_triangles, triangle
from regreport.estimators.blocks import Block
from regreport.estimators.least_squares import weighted_triangle
from regreport.estimators.left_out import LEVERAGE_SLACK
from regreport.estimators.solution import Solution
from regreport.families.gaussian import Gaussian
from regreport.inference.covariance import Covariance
from regreport.inference.fit import Fit
from regreport.inference.pooling import PooledFit
from regreport.inference.sandwiches import covariance
from regreport.inference.smearing import REPEATED, Residuals, Smearing, smearing_of, unshared

LEAST_DEGREES = 3.0
SKEW_COST = 4  # set by the simulation in benchmarks/means.py


def mean_covariance(fit: Fit, smearing: Smearing) -> Covariance:
    """Of the coefficients and the correction together, for the delta method on a mean taken back.

    It is the sandwich of h, with t in place of the residuals. Where rows share effects or errors, it is of
    the model's columns alone: the fit's own covariance plus the sandwich of t − e.
    """
    if isinstance(fit, PooledFit):
        each = fit.of_each(smearing_of) if any(smearing.correction) else [smearing] * len(fit.draws)
        kind = fit.covariance.kind  # which may be another than the draws' own
        draws = (
            d if d.covariance.kind == kind else replace(d, given_covariance=d.covariance_as(kind))
            for d in fit.draws
        )
        return fit.pooled(list(map(mean_covariance, draws, each)))
    own, residuals = fit.covariance, Residuals.of(fit)
    if own.kind == "none" or fit.statistics.perfect_fit:
        return own
    if not any(smearing.correction):
        return _with_level(fit, residuals, smearing)
    beyond = bool(fit.design.groups or fit.solution.noise.rho)
    kind, varies = own.kind, ~fit.wholly_absorbed
    if kind in ("classical", "bootstrap") or (beyond and kind == "CR2"):
        kind = "cluster" if fit.options.cluster else "HC3"

    def working(less_residuals: bool, block: Block) -> Block:
        rows = residuals.working(smearing, block, less_residuals)[0]
        return replace(rows, x=block.x * varies if beyond else rows.x, family=Gaussian())

    problem = replace(
        fit.problem.mapped(partial(working, beyond)),
        options=replace(fit.options, absorb=()),
        outcome=replace(fit.outcome, family=Gaussian()),
    )
    span = factorize(problem.blocks.reduce(weighted_triangle, merge_triangles)[:-1, :-1], REPEATED)
    if kind == "HC3":
        problem, kind = problem.mapped(partial(_left_out, span.root, fit.scale * (not beyond))), "HC0"
    solution = Solution(np.zeros((len(span.kept), 1)), span.kept, span.root, span.rank, np.zeros(0), "")
    found = covariance(kind, problem, problem.blocks, solution, fit.scale)
    if beyond:
        if own.kind == "classical" and fit.estimator.has_sandwich:  # which would assume an even spread
            own = fit.covariance_as("HC1")
        added = _restored(fit, residuals, np.nan_to_num(found.factor))
        found = replace(own, factor=np.column_stack([own.factor, added, _between(fit, residuals)]))
    tails = _tail_degrees(working(False, fit.problem.sample), span.root, fit.dataset.rows_used)
    return replace(found, satterthwaite=lambda rows: np.minimum(found.degrees_of(rows), tails(rows)))


def _restored(fit: Fit, residuals: Residuals, factor: Floats) -> Floats:
    """The correction's errors as `unshared` enlarges them: about the columns' means, as the correction is."""
    x = fit.within_groups(fit.dataset.sample, fit.problem.sample.x)
    moved = unshared(fit, residuals) @ factor - factor
    constant = regress(triangle(x, np.ones(len(x)))).coefficients
    return np.asarray(factor + moved - np.outer(constant, x.mean(axis=0) @ moved))


def _with_level(fit: Fit, residuals: Residuals, smearing: Smearing) -> Covariance:
    """Duan's average alone adds to the variance of the level, which is the next column of h."""
    own, sample = fit.covariance, fit.problem.sample
    working, ratios = residuals.working(smearing, sample, False)
    excess = np.var(working.y) - np.var(residuals(sample)[1])
    factor = np.pad(own.factor, (0, 1))
    if fit.design.formula.instruments:  # the residuals follow the columns, so their average moves with b
        x = fit.within_groups(fit.dataset.sample, sample.x)
        even, tilted = (np.average(x, 0, sample.cases * share) for share in (1, ratios))
        factor[-1, :-1] = (even - tilted) @ np.nan_to_num(own.factor)
    factor[-1, -1] = np.sqrt(np.maximum(excess, 0) / fit.dataset.rows_used)
    return Covariance(own.kind, factor, own.degrees)


def _left_out(root: Floats, sigma: float, block: Block) -> Block:
    """Residuals as HC3 has them. A row that is fitted exactly has none, and is given the typical one."""
    unit = block.weight / block.counts
    freedom = 1 - unit * np.sum((block.x @ root) ** 2, axis=1)
    exact = freedom < LEVERAGE_SLACK
    return replace(block, y=np.where(exact, sigma, block.y) / np.where(exact, np.sqrt(unit), freedom))


def _between(fit: Fit, residuals: Residuals) -> Floats:
    """A column of the factor for the error in the variance v between G groups, which is v·√(2 / (G − 1)) and
    moves every fitted value by s/2 times as much."""
    sample, frame, variance = fit.problem.sample, fit.dataset.sample, 0.0
    for found in fit.design.groups:
        between = found.between(fit.design.within(found.term).matrix(frame)).mean()
        variance += 2 * between**2 / max(len(found.keys) - 1, 1)
    ends = residuals.scale.inverse(sample.y.mean() + np.array([-1e-4, 1e-4]) * fit.scale)
    slope = np.log(ends[1] / ends[0]) / (2e-4 * fit.scale)
    return np.asarray(
        regress(triangle(sample.x, np.ones(len(sample)))).coefficients * slope * variance**0.5 / 2
    )


def _tail_degrees(sample: Block, root: Floats, rows_used: int) -> Callable[[Floats], Floats]:
    """For a contrast's upper limit; the lower is that of its negative.

    With ψ each row's part in it, scaled so that Σψ² = 1, their reciprocal is Σψ⁴ − 2/n, which is 1/n for
    normal parts. It is more where Σψ³ > 0, since a sample that lacks the largest values has both a low
    estimate and a low variance.
    """
    scores = (sample.x @ root) * (sample.weight * sample.y)[:, None]

    def degrees(contrast: Floats) -> float:
        parts = scores @ (contrast @ root)
        if not (length := np.linalg.norm(parts)) > 0:
            return np.inf
        parts, size = parts / length, len(parts)
        squares = parts * parts
        unevenness = (
            max(size * (squares @ squares) - 2, 1) + SKEW_COST * size * np.maximum(squares @ parts, 0) ** 2
        )
        return float(max(rows_used / unevenness, LEAST_DEGREES))

    return lambda contrasts: np.array([degrees(contrast) for contrast in contrasts])
