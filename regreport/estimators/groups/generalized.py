"""Mixed models of counts, classes and amounts, by maximum likelihood."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import linalg, optimize

from regreport.core.arrays import Floats
from regreport.core.errors import DataError
from regreport.core.rank import factorize
from regreport.core.triangle import triangle
from regreport.core.words import listing
from regreport.design.groups import GroupEffects
from regreport.estimators.groups.laplace import Marginal, Modes, Objective
from regreport.estimators.groups.mixed import components_of, refuse_unsuited, singular_remarks
from regreport.estimators.groups.posterior import SWEEPS, draws_of, held_out
from regreport.estimators.groups.rows import gathered, with_rows
from regreport.estimators.groups.system import RandomDesign
from regreport.estimators.irls import probe
from regreport.estimators.likelihood import rough_start
from regreport.estimators.problem import Problem
from regreport.estimators.separation import find_separation, separated_words, unbounded_names
from regreport.estimators.solution import Solution
from regreport.families.base import Family

MAX_CROSSED_CELLS = 30_000_000
START = 0.6  # each standard deviation, on the scale of the link
WIDEST = 10.0  # past it, the response hardly varies within the groups
# In standard errors: of the differences that give the curvature, and the last step of a fit that converged.
STEP, CONVERGED = 1e-3, 0.01
# Quadrature replaces Laplace's approximation where it moves an estimate this far: in standard errors, and as
# a share of the groups' standard deviation.
BIAS_IN_ERRORS, BIAS_SHARE = 0.5, 0.05
NODES, MOST_NODES = 21, 61
LATENT_VARIANCES = {"logit": np.pi**2 / 3, "probit": 1.0, "cloglog": np.pi**2 / 6}


@dataclass(frozen=True)
class Optimum:
    point: Floats
    loss: float
    root: Floats  # of the inverse curvature
    converged: bool
    iterations: int


def solve_generalized(problem: Problem) -> Solution:
    rows, given, places = gathered(problem, problem.design.formula.random)
    refuse_unsuited(problem, given)
    # On orthonormal columns the search is well scaled, whatever the units.
    span = factorize(triangle(rows.x))
    turns = [factorize(triangle(g.z)).root * len(rows) ** 0.5 for g in given]
    design = RandomDesign([replace(g, z=g.z @ turn) for g, turn in zip(given, turns, strict=True)])
    if design.first * (design.size - design.first) > MAX_CROSSED_CELLS:
        raise DataError(
            "The effects of the term with the most groups, times those of the others, may number "
            f"{MAX_CROSSED_CELLS:,} for this family. Leave a term out, or use --cluster."
        )
    marginal = Marginal(replace(rows, x=rows.x @ span.root), design)
    with np.errstate(all="ignore"):
        best, nodes, first = _maximum(problem, marginal, marginal.rows.x.T @ (rows.x @ _start(problem)))
    at, (fixed, theta, own) = marginal.modes(best.point), np.split(best.point, marginal.ends)
    family, dispersion, factors = at.given.family, at.given.dispersion, design.factors(theta)
    coefficients, carries = span.root @ fixed, [turn @ f for turn, f in zip(turns, factors, strict=True)]
    groups = tuple(
        GroupEffects(g.term, g.keys, u @ carry.T, carry @ carry.T, doubts=carry @ doubts @ carry.T)
        for g, u, carry, doubts in zip(given, design.by_term(at.u), carries, at.system.doubts(), strict=True)
    )
    taken, root = _information(at, marginal.rows.x)
    swept = rows.x - at.system.along(at.system.unwhitened(taken)) @ (marginal.rows.x.T @ rows.x)
    rows, leverage = replace(rows, family=family), np.minimum(at.variances * at.weights, 1)
    working = replace(
        rows, x=swept, offset=at.predictor - swept @ coefficients, group_leverage=leverage, observed=rows
    )
    draws = list(draws_of(at, problem.options.seed))[SWEEPS // 2 :]
    pearson = np.mean([family.pearson(rows.y, rows.weight, draw[:, None]) for draw in draws])
    between, counted = float(theta @ theta), len(best.point)
    latent = LATENT_VARIANCES.get(family.link_name, np.nan)
    integral = f"adaptive quadrature on {nodes} points" if nodes > 1 else "Laplace's approximation"
    record = components_of(problem, groups, factors)
    solution = Solution(
        coefficients=coefficients[:, None],
        estimable=span.kept,
        root=span.root @ root / dispersion**0.5,
        parameters=span.rank + len(own) * bool(family.threshold_names),
        fold_coefficients=np.zeros(0),
        method=f"maximum likelihood ({integral}), as a mixed model",
        iterations=best.iterations,
        remarks=singular_remarks(record),
        groups=groups,
        shape=family.shape,
        drawn=(draws[-1] - at.predictor)[places],
        figures={
            "log_likelihood": -best.loss,
            "aic": 2 * best.loss + 2 * counted,
            "bic": 2 * best.loss + np.log(len(rows)) * counted,
            "dispersion": dispersion if family.has_scale else pearson / (len(rows) - span.rank),
            "intraclass_correlation": between / (between + latent),
        }
        | dict.fromkeys(("deviance", "null_deviance", "pseudo_r_squared"), np.nan),
        bread=_carried(marginal, best.point, span.root, turns) @ best.root / dispersion**0.5,
        detail=replace(
            record,
            nodes=nodes,
            by_laplace=float(abs(first[span.rank] * turns[0][0, 0])),
            lean=float(np.sqrt(np.mean(at.system.along(at.lean) ** 2))),
        ),
    )
    return with_rows(solution, problem, working, places, held_out(at, swept @ span.root @ root))


def search_point(solution: Solution, family: Family, dispersion: float) -> Floats:
    """For another program to start from: the coefficients, each random term's Cholesky factor in full, and
    the logarithms of the gaps between thresholds, of θ or of the dispersion."""
    covariances = (np.asarray(found.covariance) for found in solution.groups)
    factors = (np.linalg.cholesky(own + np.diag(1e-9 * np.diag(own) + 1e-300)).ravel() for own in covariances)
    own = [dispersion] if family.has_scale else np.diff([0, *family.shape])
    return np.concatenate([solution.coefficients[solution.estimable, 0], *factors, np.log(own)])


def _start(problem: Problem) -> Floats:
    """The fit without groups. Terms that separate it separate the mixed model too."""
    attempt = probe(problem.sample, rough_start(problem), 0.1)
    sides = problem.family.sides(problem.sample.y)
    if (sides is None or not np.all(sides)) and (found := find_separation(problem, attempt)):
        raise DataError(
            f"{separated_words(problem)}, so {listing(unbounded_names(problem, found.infinite))} can have no "
            "finite estimate, and a mixed model cannot be fitted. Merge such levels with others, or leave "
            "out the term."
        )
    return attempt.coefficients[:, 0]


def _maximum(problem: Problem, marginal: Marginal, fixed: Floats) -> tuple[Optimum, int, Floats]:
    """The best point, the nodes that each integral had, and the best point by Laplace's approximation."""
    design, groups = marginal.design, listing(problem.design.formula.grouped_by)
    start = np.concatenate([fixed, START * design.identity, marginal.own_start])
    sizes = np.repeat([len(g.keys) for g in design.groupings], [w * (w + 1) // 2 for w in design.widths])
    try:
        root = _information(marginal.modes(start), marginal.rows.x)[1]
        units = linalg.block_diag(root, np.diag(np.append(START / np.sqrt(sizes), marginal.own_units)))
        first = best = _optimum(marginal.laplace, start, units)
        nodes, spread = 1, abs(first.point[len(fixed)])
        if design.widths == [1]:
            count = int(np.clip(8 * spread, NODES, MOST_NODES)) | 1
            if not first.converged or _is_biased(marginal, first, count):
                best, nodes = _optimum(partial(marginal.quadrature, count), first.point, units), count
    except np.linalg.LinAlgError:
        best = first = Optimum(start, np.nan, start, False, 0)
    if np.linalg.norm(np.split(best.point, marginal.ends)[1]) > WIDEST:
        raise DataError(
            f"{problem.outcome.name} hardly varies within the groups of {groups}, so their variance has no "
            "usable estimate. Leave the random term out and use --cluster, or fit one row for each group."
        )
    if not best.converged:
        raise DataError(
            "The mixed model did not converge, so it has no estimates to report. Simplify its random "
            f"terms, or leave them out and use --cluster {problem.design.formula.grouped_by[0]}."
        )
    return best, nodes, first.point


def _is_biased(marginal: Marginal, found: Optimum, count: int) -> bool:
    """By one Newton step of the quadrature's likelihood."""
    along = found.root.T @ marginal.quadrature(count, found.point)[1]
    fixed, spread, _ = np.split(found.root @ along, marginal.ends)
    move = max(np.linalg.norm(fixed) / len(marginal.rows) ** 0.5, abs(spread[0]))
    return bool(np.linalg.norm(along) > BIAS_IN_ERRORS and move > BIAS_SHARE * abs(found.point[len(fixed)]))


def _optimum(objective: Objective, start: Floats, units: Floats) -> Optimum:
    """BFGS, in `units` that are about standard errors, and then Newton's steps with the curvature there."""

    def scaled(at: Floats) -> tuple[float, Floats]:
        try:
            value, gradient = objective(start + units @ at)
        except np.linalg.LinAlgError:
            value = np.nan
        return (value, gradient @ units) if np.isfinite(value) else (np.inf, 0 * at)

    search = optimize.minimize(scaled, np.zeros(len(start)), jac=True, method="BFGS", options={"gtol": 1e-3})
    at, value, gradient = search.x, search.fun, search.jac
    for _ in range(3):
        curvature = np.array([scaled(at + step)[1] - gradient for step in STEP * np.eye(len(at))]) / STEP
        values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
        # A singular fit leaves some of θ without any effect.
        root, left = vectors[:, values > STEP**2] / np.sqrt(values[values > STEP**2]), at
        for _ in range(5):
            if (size := np.linalg.norm(gradient @ root)) < STEP:
                break
            at = at - root @ (gradient @ root) / max(size, 1)
            value, gradient = scaled(at)
        if np.linalg.norm(at - left) < CONVERGED:
            break
    converged = np.isfinite(value) and size < CONVERGED and values[0] > -CONVERGED
    return Optimum(start + units @ at, value, units @ root, bool(converged), int(search.nit))


def _information(at: Modes, x: Floats) -> tuple[Floats, Floats]:
    """L⁻¹ΛᵀZᵀWX, and a root of the inverse of what the effects leave of XᵀWX."""
    weighted = x * at.weights[:, None]
    taken = at.system.whitened(at.system.pulls(weighted))
    return taken, np.linalg.inv(np.linalg.cholesky(x.T @ weighted - taken.T @ taken)).T


def _carried(marginal: Marginal, point: Floats, span: Floats, turns: list[Floats]) -> Floats:
    """The slopes, in a point, of the coefficients, any thresholds, and each term's flattened covariance."""

    def stated(at: Floats) -> Floats:
        fixed, theta, own = np.split(at, marginal.ends)
        carries = (turn @ f for turn, f in zip(turns, marginal.design.factors(theta), strict=True))
        shape = marginal.given(own).family.shape if marginal.rows.family.is_joint else ()
        return np.concatenate([span @ fixed, shape, *((carry @ carry.T).ravel() for carry in carries)])

    steps = STEP * np.eye(len(point))
    return np.transpose([stated(point + step) - stated(point - step) for step in steps]) / (2 * STEP)
