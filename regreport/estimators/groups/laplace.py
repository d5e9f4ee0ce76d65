"""The likelihood of a generalized mixed model, with the groups' effects integrated out.

A point holds the coefficients, then θ, then the family's own parameters. Each objective is −log L, and comes
with its gradient.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.special import logsumexp

from regreport.core.arrays import Floats
from regreport.estimators.blocks import Block
from regreport.estimators.groups.system import RandomDesign, System
from regreport.estimators.irls import Step, climb
from regreport.families.base import Family

DIFFERENCE = 1e-3  # in the linear predictor
SETTLED = 1e-7  # a step of the modes, in their standard errors
LEAST_EXCESS = 1e-4  # of a negative binomial's variance over the mean, at the mean count
LEAST_WEIGHT = 1e-12

Objective = Callable[[Floats], tuple[float, Floats]]


@dataclass(frozen=True)
class Conditional:
    """The rows, as functions of their linear predictors with the effects included."""

    rows: Block
    family: Family
    dispersion: float

    @cached_property
    def weight(self) -> Floats:
        return self.rows.weight / self.dispersion

    def losses(self, predictor: Floats) -> Floats:
        """−log L, short of what does not depend on the predictor."""
        return self.weight * self.family.deviances(self.rows.y, predictor[:, None]) / 2

    def constant(self, predictor: Floats) -> float:
        """The sum of that."""
        if self.family.classes:
            return 0.0
        densities = self.family.log_densities(
            self.rows.y, predictor[:, None], self.rows.weight, self.dispersion
        )
        return float(-densities.sum() - self.losses(predictor).sum())

    def scores(self, predictor: Floats) -> Floats:
        local = self.family.linearize(self.rows.y, self.weight, predictor[:, None])
        return np.asarray(local.mixing[0, 0] * local.residual)

    def local(self, predictor: Floats) -> tuple[Floats, Floats]:
        """Each row's score, and its observed information W."""
        local = self.family.linearize(self.rows.y, self.weight, predictor[:, None])
        root = local.mixing[0, 0]
        if self.family.link_name == self.family.canonical_link or self.family.threshold_names:
            return root * local.residual, root * root
        bend = (self.scores(predictor - DIFFERENCE) - self.scores(predictor + DIFFERENCE)) / (2 * DIFFERENCE)
        return root * local.residual, np.maximum(bend, LEAST_WEIGHT)

    def skews(self, predictor: Floats, scores: Floats) -> Floats:
        """dW/dη."""
        around = self.scores(predictor - DIFFERENCE) + self.scores(predictor + DIFFERENCE)
        return (2 * scores - around) / DIFFERENCE**2


@dataclass(frozen=True)
class Modes:
    """The likeliest effects at a point, and the rows there."""

    given: Conditional
    system: System
    u: Floats
    predictor: Floats
    scores: Floats
    weights: Floats

    @cached_property
    def own_parts(self) -> tuple[list[Floats], Floats]:
        return self.system.own_parts()

    @property
    def variances(self) -> Floats:
        """Of each row's linear predictor, given all the rows."""
        return self.own_parts[1]

    @cached_property
    def tilts(self) -> Floats:
        """The slope of ½ log det H in each row's linear predictor."""
        return self.variances * self.given.skews(self.predictor, self.scores) / 2

    @cached_property
    def lean(self) -> Floats:
        """To second order, how far the modes lie above the effects' means."""
        return self.system.solve(self.system.pulls(self.tilts))


class Marginal:
    def __init__(self, rows: Block, design: RandomDesign) -> None:
        self.rows, self.design = rows, design
        self._u: Floats = np.zeros(design.size)
        self.ends = np.cumsum([rows.x.shape[1], len(design.identity)])
        self.own_start, self.own_units = self._own_parameters()

    def _own_parameters(self) -> tuple[Floats, Floats]:
        """Where to start them, and about their standard errors."""
        rows, family, unit = self.rows, self.rows.family, len(self.rows) ** -0.5
        if family.threshold_names:
            return np.log(np.diff([0, *family.shape])), np.full(len(family.shape), 2 * unit)
        if family.has_scale:
            return np.log([np.mean(rows.weight) * np.var(np.log(rows.y)) / 2]), np.array([1.5 * unit])
        if family.shape:
            start = np.sqrt([0.5 / family.shape[0] + 0.1 / rows.y.mean()])
            return start, np.hypot(start, rows.y.mean() ** -0.5) * unit
        return np.zeros(0), np.zeros(0)

    def given(self, own: Floats) -> Conditional:
        """Thresholds and a dispersion are held as logarithms. So that a Poisson limit is no edge, a
        negative binomial holds the root of 1/θ."""
        family = self.rows.family
        if family.threshold_names:
            family = replace(family, shape=tuple(np.cumsum(np.exp(own)).tolist()))
        elif family.shape:
            family = replace(family, shape=(float(1 / (own[0] ** 2 + LEAST_EXCESS / self.rows.y.mean())),))
        return Conditional(self.rows, family, float(np.exp(own[0])) if family.has_scale else 1.0)

    def modes(self, point: Floats) -> Modes:
        """By IRLS, with the penalized system for its step."""
        coefficients, theta, own = np.split(point, self.ends)
        design, given, factors = self.design, self.given(own), self.design.factors(theta)
        fixed, scaling = self.rows.predictor(coefficients[:, None])[:, 0], design.scaling(factors)

        def step_from(u: Floats, predictor: Floats) -> Step[Modes]:
            scores, weights = given.local(predictor)
            system = System(design, design.products(weights), factors)
            pull = system.whitened(system.pulls(scores) - u)
            found = Modes(given, system, u, predictor, scores, weights)
            return Step(system.unwhitened(pull), float(np.abs(pull).max()), found)

        def at(u: Floats) -> tuple[float, Callable[[], Step[Modes]]]:
            predictor = fixed + design.z @ (scaling @ u)
            return float(2 * given.losses(predictor).sum() + u @ u), partial(step_from, u, predictor)

        found = climb(at, self._u, SETTLED)
        if not found.last.size < 1e3 * SETTLED:
            raise np.linalg.LinAlgError("the modes were not found")
        self._u = found.point
        return found.last.local

    def laplace(self, point: Floats) -> tuple[float, Floats]:
        """Σ loss + ½uᵀu + ½ log det H at the modes. The gradient follows them as they move."""
        at, design = self.modes(point), self.design
        leaning = at.system.along(at.lean)
        pulls = at.tilts - at.scores - at.weights * leaning
        slopes = [
            g.z.T
            @ (pulls[:, None] * u[g.codes] + at.scores[:, None] * v[g.codes] + at.weights[:, None] * part)
            for g, u, v, part in zip(
                design.groupings, design.by_term(at.u), design.by_term(at.lean), at.own_parts[0], strict=True
            )
        ]

        def loss(given: Conditional) -> float:
            return float(given.losses(at.predictor).sum()) + given.constant(at.predictor)

        def moved(given: Conditional) -> float:
            scores, weights = given.local(at.predictor)
            return loss(given) + float(at.variances @ weights / 2 + leaning @ scores)

        value = loss(at.given) + (float(at.u @ at.u) + at.system.log_determinant) / 2
        return value, np.concatenate(
            [pulls @ self.rows.x, design.theta(slopes), self._own_slopes(point, moved)]
        )

    def quadrature(self, count: int, point: Floats) -> tuple[float, Floats]:
        """Gauss and Hermite's, about each group's mode, for one effect a group. The gradient is the mean
        score over each group's nodes."""
        at, (grouping,) = self.modes(point), self.design.groupings
        nodes, shares = np.polynomial.hermite_e.hermegauss(count)
        codes, spreads = grouping.codes, at.system.inverses[:, 0, 0]
        reach, u = at.system.along(spreads), at.u + nodes[:, None] * spreads
        prior = (np.log(shares / shares.sum()) + nodes**2 / 2)[:, None] - u * u / 2 + np.log(spreads)

        def joint(given: Conditional) -> Floats:
            losses = [np.bincount(codes, given.losses(at.predictor + node * reach)) for node in nodes]
            return np.asarray(prior - losses)

        def loss(given: Conditional, logs: Floats | None = None) -> float:
            total = logsumexp(joint(given) if logs is None else logs, axis=0).sum()
            return given.constant(at.predictor) - float(total)

        logs, pulls, slope = joint(at.given), np.zeros(len(codes)), 0.0
        for node, chances, own in zip(nodes, np.exp(logs - logsumexp(logs, axis=0)), u, strict=True):
            scores = chances[codes] * at.given.scores(at.predictor + node * reach)
            pulls, slope = pulls - scores, slope - (scores * own[codes]) @ grouping.z[:, 0]
        return loss(at.given, logs), np.concatenate(
            [pulls @ self.rows.x, [slope], self._own_slopes(point, loss)]
        )

    def _own_slopes(self, point: Floats, loss: Callable[[Conditional], float]) -> Floats:
        own, steps = point[self.ends[1] :], np.diag(self.own_units / 100)
        return np.array(
            [(loss(self.given(own + s)) - loss(self.given(own - s))) / (2 * s.sum()) for s in steps]
        )
