"""A power or the logarithm of the response."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from regreport.core.arrays import Floats
from regreport.core.words import listing
from regreport.design.expressions import Variable, name_of, parse_expression, quote, spell
from regreport.design.scales import Step
from regreport.diagnostics.measures.column_kinds import is_period
from regreport.diagnostics.measures.consequences import moments
from regreport.diagnostics.repairs.base import PROMISE, Repair, Shape, Sketch, price, spelled
from regreport.diagnostics.repairs.recipe import Plan, Recipe
from regreport.diagnostics.repairs.shape import Tails
from regreport.diagnostics.repairs.spread import Spread
from regreport.diagnostics.search.trial import Trial, Trials, bartlett
from regreport.inference.fit import Fit

if TYPE_CHECKING:
    from regreport.diagnostics.evidence import Evidence

ALPHA, MOST_UNLOGGED_VALUES = 0.002, 7
SHIFT_COST = 4.0  # for choosing a shift where the response is negative
SKEWED, WIDE_IN_LOGS = 1.0, 0.5  # a predictor's skewness, and the range of its logarithm
NEAR_ZERO, RARE = 2, 5
NAMED_POWERS = (0.0, 0.5, -1.0)


POWERS = np.array([-2, -1.5, -1, -0.75, -0.5, -0.25, 0, 0.25, 0.5, 0.75, 1])
MEDIAN_REMARK = "Its predictions, taken back to the original units, are medians rather than means."
NEARLY_STRAIGHT = 0.75  # a power


@dataclass(frozen=True)
class Transform(Repair):
    """(y + shift)^power, or its logarithm at power 0. It is aimed at linearity too."""

    check, also_cures = "constant_variance", ("linearity", "normality")
    power: float
    shift: float = 0.0

    @classmethod
    def proposals(cls, trials: Trials, trial: Trial) -> Sequence[Repair]:
        return transform_proposals(trials, trial) if trial.errors else ()

    @classmethod
    def plans(cls, evidence: Evidence, failed: Sequence[str]) -> Iterator[Plan]:
        if evidence.obstacle or not (search := evidence.search).start.errors:
            return
        state = search.best.state
        aims = tuple(name for name in ("linearity", "constant_variance") if name in failed)
        aims = aims or ("normality",) * ("normality" in failed and not state.one(Tails))
        if aims:
            for transform in state.all(cls) or transform_proposals(search.trials, search.start)[:1]:
                recipe = spelled(evidence, search.best, [transform])
                yield Plan("transform", aims, recipe, MEDIAN_REMARK, transform.is_advisable)
        if search.start.space.transformable and search.start.y.min() > 0:
            logged = cls(0.0).spell(Recipe(evidence.fit.design.formula), evidence.fit, search.start)
            both = with_logged_predictors(logged, evidence)
            # Among sizes that span orders of magnitude, the largest pass for outliers.
            if aims or ("outliers" in failed and both != logged):
                yield Plan("transform", aims or ("outliers",), both, MEDIAN_REMARK, follows=True)

    @property
    def is_advisable(self) -> bool:
        """An effect on log(y + c) depends on c and on the units, and a negative power has infinite limits."""
        return not self.shift and self.power >= 0

    def amend(self, sketch: Sketch) -> None:
        sketch.y, sketch.log_slopes = transformed(sketch.y, self)

    def spell(self, recipe: Recipe, fit: Fit, trial: Trial) -> Recipe:
        phrase, text = _transformed(spell(recipe.formula.response), self)
        return recipe.rewritten(phrase, recipe.formula.with_response(parse_expression(text, str)))


def transformed(y: Floats, transform: Transform | None) -> tuple[Floats, Floats]:
    """The response, rising with y, and the log of its slope."""
    if transform is None:
        return y, np.zeros(1)
    step = Step(transform.power, -1.0 if transform.power < 0 else 1.0)
    return step.forward(y + transform.shift), step.log_derivative(y + transform.shift)


def untransformed(z: Floats, transform: Transform) -> Floats:
    return Step(transform.power, -1.0 if transform.power < 0 else 1.0).inverse(z) - transform.shift


def shift_for(y: Floats) -> float:
    """What makes the response positive: nothing, its smallest usual step above zero, or more."""
    low = float(y.min())
    if low > 0:
        return 0.0
    above = y[y > low] - low
    margin = max(float(above.min()), float(np.median(above)) / (20 if low == 0 else 10))
    digits = 1 - int(np.floor(np.log10(margin)))
    return round(float(np.ceil((margin - low) * 10.0**digits - 1e-9) / 10.0**digits), max(digits, 0))


def transform_proposals(trials: Trials, trial: Trial) -> list[Transform]:
    """Box-Cox given the other repairs, rounded to a named power where its interval allows."""
    space = trial.space
    # No scale spreads out two values, or a pile of most rows; it would gain only by its slope there.
    is_stuck = len(space.tally[0]) <= 2 or (space.pile is not None and space.pile.mean() > 0.5)
    if not space.transformable or is_stuck:
        return []
    plain = trials(trial.state.minus(*trial.state.all(Spread), *trial.state.all(Shape)))
    weigh, basis, _ = plain.local
    y, shift = space.block.y, shift_for(space.block.y)
    cost = price(1, ALPHA) + (SHIFT_COST if y.min() < 0 else 0)
    unit = float(np.median(y + shift))
    versions = [transformed((y + shift) / unit, Transform(power)) for power in POWERS]
    responses = weigh(np.array([values for values, _ in versions]).T)
    residuals = responses - basis @ (basis.T @ responses)
    squares = np.maximum(np.einsum("ij,ij->j", residuals, residuals), 1e-300)
    slopes = np.array([log_slopes[plain.kept].sum() for _, log_slopes in versions])
    profile = dict(
        zip(POWERS.tolist(), bartlett(space) * (slopes - len(residuals) / 2 * np.log(squares)), strict=True)
    )
    best = max(profile, key=profile.__getitem__)
    if best > NEARLY_STRAIGHT or profile[best] - profile[1.0] < PROMISE * cost:
        return []
    # On many rows the interval excludes every named power; one that keeps most of the gain will do.
    allowance = max(price(1, 0.05), 0.1 * (profile[best] - profile[1.0]))
    named = [power for power in NAMED_POWERS if profile[best] - profile[power] < allowance]
    nearest = max(NAMED_POWERS, key=profile.__getitem__)
    if named:
        return [
            Transform(power, shift, cost=cost + (power != 0) * 0.5)
            for power in dict.fromkeys([named[0], nearest])
        ]
    return [
        Transform(nearest, shift, cost=cost + 0.5),
        Transform(best, shift, cost=cost + max(3, 1.5 * allowance)),
    ]


def _transformed(response: str, transform: Transform) -> tuple[str, str]:
    """A phrase and the new response, which rises with the old so that signs keep their meaning."""
    inner = f"{response} + {transform.shift:.12g}" if transform.shift else response
    base, name = (f"({inner})" if transform.shift else inner), inner.replace("`", "")
    if transform.power == 0:
        return f"the logarithm of {name}", f"log({inner})"
    if transform.power == 0.5:
        return f"the square root of {name}", f"sqrt({inner})"
    if transform.power == -1:
        return f"the (negated) inverse of {name}", f"I(-1 / {base})"
    return (
        f"the power {transform.power:g} of {name}",
        f"I({'-' * (transform.power < 0)}{base}^{transform.power:g})",
    )


def with_logged_predictors(recipe: Recipe, evidence: Evidence) -> Recipe:
    """Where the recipe's one step puts the response on a log scale, sizes that lean to the right usually
    belong on one too. Either alone may do harm, so the two are one move."""
    start, formula, logs = evidence.search.start, recipe.formula, {}
    response = np.log(start.y + (start.y.min() <= 0) * start.y.mean())
    for name, feature in start.space.features.items():
        is_plain = name in formula.predictors and evidence.fit.design.factors_of(name) == [Variable(name)]
        if (
            is_plain
            and feature.is_loggable
            and not is_period(evidence.fit, name)
            and not _may_be_zero(feature.values)
            and not feature.is_factor
            and feature.distinct > MOST_UNLOGGED_VALUES
            and evidence.fit.dataset.columns[name].kind == "number"
        ):
            plain, logged = (
                abs(np.corrcoef(values, response)[0, 1])
                for values in (feature.values, np.log(feature.values))
            )
            if moments(feature.values)[0] > SKEWED or (
                logged > plain and np.ptp(np.log(feature.values)) > WIDE_IN_LOGS
            ):
                logs[Variable(name)] = parse_expression(f"log({quote(name)})", str)
    if not logs:
        return recipe
    terms = (
        tuple(logs.get(factor, factor) if isinstance(factor, Variable) else factor for factor in term)
        for term in formula.terms
    )
    (step,), names = recipe.steps, [name_of(factor) for factor in logs]
    if step.options:
        phrase = f"{step.phrase} on the logarithm{'s' * bool(names[1:])} of {listing(names)}"
    else:
        phrase = f"the logarithms of {listing([evidence.fit.outcome.name, *names])}"
    return Recipe(formula.with_terms(terms), (replace(step, phrase=phrase),))


def _may_be_zero(values: Floats) -> bool:
    """Whole numbers that thin out toward zero may reach it in a new row, which would have no logarithm."""
    return not np.any(values % 1) and values.min() <= NEAR_ZERO and np.sum(values == values.min()) < RARE
