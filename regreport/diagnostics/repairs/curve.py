"""A curve in one predictor."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from regreport.core.arrays import Floats
from regreport.design.bases import BASES
from regreport.design.expressions import Call, Expression, parse_expression, spell, variables_of
from regreport.design.formula import Formula
from regreport.diagnostics.repairs.base import MeanRepair, Shape, State, price, spelled
from regreport.diagnostics.repairs.bend import Bend
from regreport.diagnostics.repairs.interaction import Interaction
from regreport.diagnostics.repairs.recipe import Plan, Recipe
from regreport.diagnostics.repairs.serial import Serial
from regreport.diagnostics.repairs.spread import Spread
from regreport.diagnostics.repairs.terms import LEADERS, Proposal, priced, row_pulls, worthwhile
from regreport.diagnostics.repairs.transform import Transform
from regreport.diagnostics.search.features import SIMPLE_CURVES, Feature
from regreport.diagnostics.search.sharp_curves import sharp_curves
from regreport.diagnostics.search.trial import Trial, Trials
from regreport.diagnostics.search.workspace import Workspace, orthonormal
from regreport.inference.fit import Fit

if TYPE_CHECKING:
    from regreport.diagnostics.evidence import Evidence

# Each shape's share of the chance that a correct model is accused.
CURVE_ALPHAS = {
    ("poly", 2): 0.006,
    ("log", 1): 0.003,
    ("poly", 3): 0.001,
    ("cr", 4): 0.002,
    ("cr", 8): 0.0005,
}


# In residual standard deviations, or log-odds. A weaker curve leaves too little for its shape to matter.
STRONG_CURVE = 0.5


# Per row. A shape that is harder to read must fit clearly better than the usual ones.
SHARP_LEAD = 0.02
SHARP_ALPHA = 0.001
SPLINES = ("cr", "knots")
SIMPLE_TERMS = {
    "log": ("a logarithmic", "log({})"),
    "inverse": ("an inverse", "I(1 / {})"),
    "sqrt": ("a square-root", "sqrt({})"),
}
KEPT_ALPHA, KEPT_SIZE = 0.05, 0.05  # a variable stays beside its curve if it adds this surely, and this much


@dataclass(frozen=True)
class Curve(MeanRepair):
    variable: str
    # "log", "inverse", "sqrt", "exp", "step", "poly", "cr", or "knots" for a spline that reaches into a tail
    shape: str
    size: int = 1  # the degree, or the spline's columns
    at: float = 0.0  # the exponential's rate, or the place of the step

    @property
    def slot(self) -> tuple[object, ...]:
        return ("Curve", self.variable)

    @classmethod
    def priced(cls, trials: Trials, trial: Trial) -> list[Proposal]:
        leaders = _curved_leaders(trial.space, *row_pulls(trial))
        return [found for feature in leaders for found in _curves(trials, trial, feature)]

    @classmethod
    def plans(cls, evidence: Evidence, failed: Sequence[str]) -> Iterator[Plan]:
        """Interactions come with the curves, since either can pass for the other."""
        if "linearity" in failed and not evidence.obstacle:
            plain = evidence.search.plain
            if not plain.state.all(MeanRepair):  # a variance model can soak up a curve's errors
                plain = evidence.search.without(Bend, Shape, Spread, Transform)
            repairs = worthwhile(evidence.search.trials, plain)
            # The first alone may do nearly as well, or be the only one that can be fitted.
            for some in (repairs, repairs[:1])[: len(repairs)]:
                kind = "interaction" if all(isinstance(repair, Interaction) for repair in some) else "curve"
                yield Plan(kind, ("linearity",), spelled(evidence, plain, some))

    def added(self, trials: Trials, state: State) -> Floats:
        return trials.space.features[self.variable].curve(self.shape, self.size, self.at)

    def spell(self, recipe: Recipe, fit: Fit, trial: Trial) -> Recipe:
        alone = self.shape in SIMPLE_CURVES and _suffices(trial, self)
        return recipe.rewritten(*_curved(recipe.formula, self, trial.space, alone))


def _curves(trials: Trials, trial: Trial, feature: Feature) -> list[Proposal]:
    """Each would take the place of any curve that the feature has, so it must gain more than that did."""
    earlier = [curve for curve in trial.state.all(Curve) if curve.variable == feature.name]
    without = trials(trial.state.minus(*earlier)) if earlier else trial
    tried = len(trial.space.bends[0])
    # A spline along time can follow errors that run on, so those must have been allowed for.
    may_wiggle = bool(trial.state.one(Serial)) or not (trial.space.ordered and feature.follows_rows)
    usual = [
        priced(trials, without, Curve(feature.name, shape, size), alpha, tried)
        for (shape, size), alpha in CURVE_ALPHAS.items()
        if feature.distinct > size and (shape != "log" or feature.is_loggable)
    ]
    shown = list(filter(None, usual))
    if any(found.is_real and found.addition.size > STRONG_CURVE for found in shown):
        bar = max(found.merit for found in shown) + SHARP_LEAD * trial.space.mass
        for shape, size, at, shapes in sharp_curves(without, feature):
            curve = Curve(feature.name, shape, size, at)
            found = priced(trials, without, curve, SHARP_ALPHA, tried * shapes)
            shown += [found] if found and (curve.shape in SIMPLE_CURVES or found.merit > bar) else []
    head_start = trial.score - without.score
    return [
        replace(found, addition=replace(found.addition, gain=found.addition.gain - head_start))
        for found in shown
        if found.repair not in earlier and (may_wiggle or getattr(found.repair, "shape", "") not in SPLINES)
    ]


def _curved_leaders(space: Workspace, scores: Floats, weights: Floats) -> list[Feature]:
    features, squares = space.bends
    if len(features) <= LEADERS:
        return features
    quadratic = np.sum((squares @ scores / np.sqrt(squares**2 @ weights + 1e-300)) ** 2, axis=1)
    stepwise = [
        sum(
            np.sum((np.bincount(f.bins, s) / np.sqrt(np.bincount(f.bins, w) + 1e-300)) ** 2)
            for s, w in zip(scores.T, weights.T, strict=True)
        )
        for f in features
    ]
    leaders = [*np.argsort(-quadratic)[:LEADERS], *np.argsort(np.negative(stepwise))[: LEADERS - 1]]
    return [features[i] for i in sorted(set(leaders))]


def _curved(formula: Formula, curve: Curve, space: Workspace, alone: bool) -> tuple[str, Formula]:
    carrier = space.features[curve.variable].expression
    inner, name = spell(carrier), curve.variable
    uses = [(factor, term) for term in formula.terms for factor in term if variables_of(factor) == (name,)]

    def spanned(factor: Expression) -> bool:
        """The carrier, or a power or basis of it, for which a wider basis stands in."""
        while (
            isinstance(factor, Call)
            and factor != carrier
            and factor.function in (*BASES, "I", "^", "scale", "center")
        ):
            factor = factor.arguments[0]
        return factor == carrier

    def replacing(text: str) -> Formula:
        new = parse_expression(text, str)
        terms = [tuple(dict.fromkeys(new if spanned(f) else f for f in term)) for term in formula.terms]
        return formula.with_terms([*terms, (new,)])

    def adding(*texts: str) -> Formula:
        return formula.with_terms([*formula.terms, *((parse_expression(text, str),) for text in texts)])

    if curve.shape in SIMPLE_TERMS:
        kind, text = SIMPLE_TERMS[curve.shape]
        if alone and all(factor == carrier for factor, _ in uses):
            return f"{kind} scale for {name}", replacing(text.format(inner))
        return f"{kind} curve in {name}", adding(text.format(inner))
    if curve.shape == "exp":
        origin = space.features[name].origin
        centred = f"({inner} {'-' if origin > 0 else '+'} {abs(origin):.15g})" if origin else inner
        return f"an exponential curve in {name}", adding(f"exp({curve.at:.15g} * {centred})")
    if curve.shape == "step":
        return f"a step in {name}", adding(f"I({inner} > {repr(curve.at).removesuffix('.0')})")
    if curve.shape == "knots":
        knots = ", ".join(f"{knot:.15g}" for knot in space.features[name].wide_knots(curve.size))
        return f"a spline in {name}", replacing(f"cr({inner}, knots=[{knots}])")
    if curve.shape == "cr":
        return f"a spline in {name}", replacing(f"cr({inner}, df={curve.size})")
    phrase = f"a {'quadratic' if curve.size == 2 else 'cubic'} curve in {name}"
    has_basis = any(getattr(factor, "function", "") in set(BASES) - {"poly"} for factor, _ in uses)
    if formula.intercept and not has_basis and all(len(term) == 1 for _, term in uses):
        return phrase, replacing(f"poly({inner}, {curve.size})")
    return phrase, adding(*(f"I({inner}^{power})" for power in range(2, curve.size + 1)))


def _suffices(trial: Trial, curve: Curve) -> bool:
    """Whether x adds nothing once its curve is in: the Wald statistic of its coefficient in the trial."""
    space = trial.space
    others = [f.columns for name, f in space.features.items() if name != curve.variable]
    others += [
        r.added(Trials(space), trial.state)
        for r in trial.state.all(MeanRepair)
        if isinstance(r, Curve | Interaction)
    ]
    weigh, basis, residuals = trial.local
    rest = orthonormal(weigh(np.hstack([np.ones((len(space), 1)), *others])))
    own = orthonormal(weigh(space.features[curve.variable].columns), rest)
    fitted = sum(weigh(trial.predictor[:, [k]]).reshape(len(residuals), -1)[:, k] for k in range(space.width))
    noise = residuals @ residuals / max(len(residuals) - basis.shape[1], 1) if trial.errors else 1.0
    gain = float(np.sum((own.T @ fitted) ** 2) / noise) / 2
    return gain < max(price(1, KEPT_ALPHA), len(residuals) * KEPT_SIZE**2 / 2)
