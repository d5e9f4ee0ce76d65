"""The linear mixed model y = Xβ + Zb + e with b ~ N(0, σ²ΛΛᵀ), by REML, as in Bates and others (2015).

The criterion needs only cross-products.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np
from scipy import linalg, optimize

from regreport.core.arrays import Floats
from regreport.core.errors import DataError, OptionError
from regreport.core.options import ERROR_MODELS, flag
from regreport.core.rank import factorize, regress
from regreport.core.triangle import triangle
from regreport.core.words import count, listing
from regreport.design.groups import GroupEffects
from regreport.estimators.groups.rows import Grouping, gathered, with_rows
from regreport.estimators.groups.system import RandomDesign, System, eliminating
from regreport.estimators.least_squares import weighted_triangle
from regreport.estimators.problem import Problem
from regreport.estimators.solution import Solution

MAX_DENSE_EFFECTS = 3_000
SINGULAR = 1e-3  # a standard deviation under this share of the residual's, in any direction, is zero
UNSUITED = (
    "cluster",
    "cov",
    "absorb",
    "freq",
    "sampling_weights",
    "penalty",
    "solver",
    "loss",
    "firth",
    *ERROR_MODELS,
)
STEP = 1e-3  # of the differences that give the criterion's curvature
FLAT = 0.1  # the gradient of the criterion, in about standard errors


@dataclass(frozen=True)
class Component:
    group: str
    term: str
    std_dev: float
    correlation: float  # with the group's first term
    groups: int


@dataclass(frozen=True)
class Components:
    key: ClassVar[str] = "variance_components"
    rows: tuple[Component, ...]
    singular: tuple[str, ...]  # the groups for which a variance is zero, or a correlation ±1
    # Of a generalized model.
    nodes: int = 0  # of each group's integral; 1 for Laplace's approximation
    by_laplace: float = np.nan  # the first standard deviation, as that gives it
    lean: float = 0.0  # the root mean square between the effects' modes and their means, which it ignores

    def to_json(self) -> tuple[Component, ...]:
        return self.rows


class Criterion:
    """`columns` are X, orthonormal, and y."""

    def __init__(self, design: RandomDesign, columns: Floats) -> None:
        self.design, self.spare = design, len(columns) - columns.shape[1] + 1
        self.products = design.products(np.ones(len(columns)))
        self.pulls, self.gram = design.z.T @ columns, columns.T @ columns

    def decompose(self, theta: Floats) -> tuple[Floats, float, Callable[[], Floats]]:
        """The R factor of [X y] under V⁻¹, log det V, and a way to the effects on each column."""
        system = System(self.design, self.products, self.design.factors(theta))
        taken = system.whitened(system.scaling.T @ self.pulls)
        upper = linalg.cholesky(self.gram - taken.T @ taken)
        return upper, system.log_determinant, lambda: system.scaling @ system.unwhitened(taken)

    def __call__(self, theta: Floats, sigma: float | None = None) -> float:
        """−2 × the restricted log-likelihood, by default at the best σ."""
        try:
            upper, determinant, _ = self.decompose(theta)
        except np.linalg.LinAlgError:
            return 1e300
        variance = upper[-1, -1] ** 2 / self.spare if sigma is None else sigma**2
        fixed = 2 * np.log(np.diag(upper)[:-1]).sum()
        return float(
            determinant + fixed + upper[-1, -1] ** 2 / variance + self.spare * np.log(2 * np.pi * variance)
        )


def solve_mixed(problem: Problem) -> Solution:
    rows, given, places = gathered(problem, problem.design.formula.random)
    root_weight, plain = np.sqrt(rows.weight)[:, None], regress(weighted_triangle(rows))
    refuse_unsuited(problem, given)
    if len(rows) <= plain.rank + 1 or not plain.residual_ss > 1e-26 * np.sum(plain.effects**2):
        raise DataError("The fixed terms leave no errors for random effects to share. Use fewer terms.")
    # On orthonormal columns the search is well scaled, whatever the units.
    turns = [factorize(triangle(g.z * root_weight)).root * np.sqrt(len(rows)) for g in given]
    groupings = [replace(g, z=g.z @ turn * root_weight) for g, turn in zip(given, turns, strict=True)]
    unit, design = np.sqrt(plain.residual_ss), RandomDesign(groupings)
    criterion = Criterion(
        design,
        np.column_stack([rows.x @ plain.root, (rows.y - rows.x @ plain.coefficients) / unit]) * root_weight,
    )
    scale = np.sqrt(len(groupings[0].keys))
    search = optimize.minimize(
        lambda at: criterion(at / scale),
        design.identity * scale,
        method="BFGS",
        jac="3-point",
        options={"gtol": 1e-4, "finite_diff_rel_step": 1e-5},
    )
    theta = search.x / scale
    upper, _, effects = criterion.decompose(theta)
    fit, found = regress(upper), effects()
    sigma = abs(upper[-1, -1]) / np.sqrt(criterion.spare)
    coefficients = plain.coefficients + unit * plain.root @ fit.coefficients
    factors = design.factors(theta)
    explained = design.z @ found / root_weight
    swept = rows.x - explained[:, :-1] @ (plain.root.T @ (rows.x.T * rows.weight) @ rows.x)
    errors = rows.y - rows.x @ coefficients - unit * explained @ np.append(-fit.coefficients, 1)
    ones = np.ones(len(rows))
    alone = [
        np.sum(np.einsum("nij,nj->ni", eliminating(design.blocks(t, ones), f)[g.codes], g.z @ f) ** 2, axis=1)
        for t, (g, f) in enumerate(zip(groupings, factors, strict=True))
    ]
    working = replace(
        rows,
        x=swept,
        y=swept @ coefficients + errors,
        group_leverage=1 - np.prod(1 - np.array(alone), axis=0),
        observed=rows.original,
    )
    groups = tuple(
        GroupEffects(
            g.term,
            g.keys,
            unit * part @ np.append(-fit.coefficients, 1) @ turn.T,
            (unit * sigma) ** 2 * turn @ f @ f.T @ turn.T,
        )
        for g, part, turn, f in zip(given, design.by_term(found), turns, factors, strict=True)
    )
    between, variance = sum(float(np.sum(f * f)) for f in factors), float(unit * sigma) ** 2
    constant = (
        2 * criterion.spare * np.log(unit)
        - 2 * np.log(np.abs(np.diag(plain.root[plain.kept]))).sum()
        - np.log(rows.weight).sum()
    )
    solution = Solution(
        coefficients=coefficients[:, None],
        estimable=plain.kept,
        root=plain.root @ fit.root,
        parameters=plain.rank,
        fold_coefficients=np.zeros(0),
        method="restricted maximum likelihood (REML), as a linear mixed model",
        converged=bool(np.abs(search.jac).max() < FLAT),
        iterations=int(search.nit),
        remarks=singular_remarks(record := components_of(problem, groups, factors)),
        groups=groups,
        figures={
            "sigma": variance**0.5,
            "dispersion": variance,
            "log_likelihood": -(search.fun + constant) / 2,
            "intraclass_correlation": between / (1 + between),
        }
        | dict.fromkeys(("aic", "bic", "noise_variance", "noise_precision", "adj_r_squared"), np.nan),
        satterthwaite=_satterthwaite(criterion, np.append(theta, np.log(sigma)), plain.root),
        detail=record,
    )
    return with_rows(solution, problem, working, places)


def refuse_unsuited(problem: Problem, groupings: Sequence[Grouping]) -> None:
    rows, given = problem.dataset.rows_used, problem.options.given()
    if other := next((name for name in UNSUITED if name in given), None):
        raise OptionError(f"{flag(other)} does not go with random effects. Leave one or the other out.")
    # Where the mean fixes the variance of a count, an effect of each row can be told from its error.
    most = rows + (not (problem.family.estimates_spread or problem.outcome.classes))
    for grouping in groupings:
        if not 1 < len(grouping.keys) < most / grouping.z.shape[1]:
            raise DataError(
                f"{grouping.term.text} has {count(len(grouping.keys), 'group')} in {rows:,} rows. It needs "
                "at least two groups, and more rows than effects."
            )
    if sum(len(grouping.keys) * grouping.z.shape[1] for grouping in groupings[1:]) > MAX_DENSE_EFFECTS:
        raise DataError(
            f"Beside the term with the most groups, the others may have {MAX_DENSE_EFFECTS:,} effects in "
            "all. Use --absorb, or --cluster."
        )


def singular_remarks(record: Components) -> tuple[str, ...]:
    flat = record.singular
    remark = (
        f"The fit is singular: for {listing(flat)}, a variance is estimated as zero or a "
        "correlation as ±1. The coefficients still hold, but the data do not support that much random "
        "structure."
    )
    return (remark,) if flat else ()


def _is_singular(factor: Floats) -> bool:
    return bool(np.linalg.svd(factor, compute_uv=False).min() < SINGULAR)


def components_of(problem: Problem, groups: Sequence[GroupEffects], factors: Sequence[Floats]) -> Components:
    flat = (":".join(g.term.by) for g, f in zip(groups, factors, strict=True) if _is_singular(f))
    rows = tuple(row for effects in groups for row in _components(problem, effects))
    return Components(rows, tuple(dict.fromkeys(flat)))


def _satterthwaite(criterion: Criterion, at: Floats, span: Floats) -> Callable[[Floats], Floats]:
    """2·v² / Var(v) for a contrast's variance v, by the delta method in θ and log σ, as in lmerTest."""

    def deviance(shift: Floats) -> float:
        return criterion((at + shift)[:-1], float(np.exp((at + shift)[-1])))

    def root(shift: Floats) -> Floats:
        return (
            span @ regress(criterion.decompose((at + shift)[:-1])[0]).root * float(np.exp((at + shift)[-1]))
        )

    steps = np.diag(STEP * np.maximum(np.abs(at), 1) ** (np.arange(len(at)) < len(at) - 1))
    curvature = np.zeros((len(at), len(at)))
    for i, j in zip(*np.tril_indices(len(at)), strict=True):
        a, b = steps[i], steps[j]
        curvature[i, j] = curvature[j, i] = (
            deviance(a + b) - deviance(a - b) - deviance(b - a) + deviance(-a - b)
        ) / (4 * a[i] * b[j])
    values, vectors = np.linalg.eigh(curvature / 2)
    spread = vectors[:, values > 1e-6] / np.sqrt(values[values > 1e-6])
    roots = np.array([[root(step), root(-step)] for step in steps])
    return partial(_degrees, root(0 * at), roots, spread / (2 * np.diag(steps))[:, None], criterion.spare)


def _degrees(root: Floats, roots: Floats, spread: Floats, most: float, contrasts: Floats) -> Floats:
    variances = np.sum((contrasts @ roots) ** 2, axis=-1)
    noise = np.sum(((variances[:, 0] - variances[:, 1]).T @ spread) ** 2, axis=1)
    return np.asarray(
        np.clip(2 * np.sum((contrasts @ root) ** 2, axis=1) ** 2 / np.maximum(noise, 1e-300), 1, most)
    )


def _components(problem: Problem, effects: GroupEffects) -> Iterator[Component]:
    assert effects.covariance is not None
    spreads, by = np.sqrt(np.diag(effects.covariance)), ":".join(reversed(effects.term.by))
    for place, name in enumerate(problem.design.within(effects.term).names):
        correlation = (
            effects.covariance[0, place] / (spreads[0] * spreads[place] or np.nan) if place else np.nan
        )
        yield Component(by, name, float(spreads[place]), float(correlation), len(effects.keys))
