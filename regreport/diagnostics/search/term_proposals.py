"""The curves and interactions worth trying on top of a trial, each charged for the search that found it."""

from dataclasses import dataclass, replace

import numpy as np

from regreport.core.arrays import Floats
from regreport.diagnostics.search.causes import Bend, Curve, Interaction, Intercept, MissedTerm, Serial, price
from regreport.diagnostics.search.features import SIMPLE_CURVES, Feature
from regreport.diagnostics.search.fitting import Trials
from regreport.diagnostics.search.sharp_curves import sharp_curves
from regreport.diagnostics.search.trial import Addition, Trial
from regreport.diagnostics.search.workspace import Workspace

LEADERS = 2  # of the predictors or pairs that a screen ranks, those that are scored exactly
ROWS_PER_ADDED_COLUMN = 4


# Each candidate's share of the chance that a correct model is accused. A cubic would turn where the data
# level off, so a natural spline takes its place.
CURVE_ALPHAS = {
    ("factor", 1): 0.004,
    ("poly", 2): 0.006,
    ("log", 1): 0.003,
    ("sqrt", 1): 0.002,
    ("cr", 3): 0.001,
    ("cr", 4): 0.002,
    ("cr", 8): 0.0005,
}
SHARP_ALPHA, INTERACTION_ALPHA, BEND_ALPHA, INTERCEPT_ALPHA = 0.001, 0.005, 0.002, 0.01
MOST_INTERACTION_LEVELS = 25
# In residual standard deviations, or log-odds. A weaker curve leaves too little for its shape to matter.
STRONG_CURVE = 0.5
# Per row. A shape that is harder to read must fit clearly better than the usual ones.
SHARP_LEAD = 0.02
SPLINES = ("cr", "knots")


@dataclass(frozen=True)
class Proposal:
    cause: MissedTerm
    addition: Addition
    bulk: float

    @property
    def is_real(self) -> bool:
        return self.addition.gain > self.cause.cost

    @property
    def merit(self) -> float:
        return self.addition.gain - self.cause.cost - self.bulk


def term_proposals(trials: Trials, trial: Trial) -> list[Proposal]:
    """The most deserving first."""
    space, state, pulls = trial.space, trial.state, row_pulls(trial)
    pairs, tried = _interacting_leaders(space, *pulls)
    found = [
        *(curve for feature in _curved_leaders(space, *pulls) for curve in _curves(trials, trial, feature)),
        *(priced(trials, trial, pair, INTERACTION_ALPHA, tried) for pair in pairs),
        priced(trials, trial, Bend(), BEND_ALPHA, 1) if space.bendable and not state.one(Bend) else None,
        None if space.has_constant else priced(trials, trial, Intercept(), INTERCEPT_ALPHA, 1),
    ]
    return sorted(filter(None, found), key=lambda proposal: -proposal.merit)


def best_of_each_kind(trials: Trials, trial: Trial) -> list[Proposal]:
    return list({type(found.cause): found for found in reversed(term_proposals(trials, trial))}.values())[
        ::-1
    ]


def priced(trials: Trials, trial: Trial, cause: MissedTerm, alpha: float, tried: int) -> Proposal | None:
    addition = trial.addition(trials.columns_of(cause, trial.state))
    spare = trial.space.information - (trial.x.shape[1] - trial.space.block.x.shape[1])
    if not 0 < addition.df * ROWS_PER_ADDED_COLUMN <= spare:
        return None
    cause = replace(cause, cost=price(addition.df, alpha, tried) * addition.dependence, columns=addition.df)
    return Proposal(cause, addition, cause.bulk(trial.space.mass))


def row_pulls(trial: Trial) -> tuple[Floats, Floats]:
    """Each row's pull on the linear predictors and its variance, both rows × predictors."""
    block = trial.space.block
    if trial.spread is None:
        local = block.family.linearize(block.y, block.weight * trial.kept, trial.predictor)
        return local.scores(np.ones((len(block), 1))), np.sum(local.mixing**2, axis=0).T
    z = trial.standardized * trial.kept
    if trial.errors and trial.errors.robust:
        z = z * trial.errors.robust.weights(z * trial.errors.scale)
    return (z / trial.spread)[:, None], (trial.kept / trial.spread**2)[:, None]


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
        if feature.takes(shape, size)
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
        if found.cause not in earlier and (may_wiggle or getattr(found.cause, "shape", "") not in SPLINES)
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


def _interacting_leaders(space: Workspace, scores: Floats, weights: Floats) -> tuple[list[Interaction], int]:
    features = [
        f for f in space.features.values() if not f.is_factor or f.distinct <= MOST_INTERACTION_LEVELS
    ]
    if len(features) < 2:
        return [], 0
    z = np.hstack([feature.columns for feature in features])
    squares = z * z
    chi = sum(
        ((z.T * s) @ z / np.sqrt((squares.T * w) @ squares + 1e-300)) ** 2
        for s, w in zip(scores.T, weights.T, strict=True)
    )
    sizes = np.array([feature.columns.shape[1] for feature in features])
    starts = np.cumsum(sizes) - sizes
    df = np.outer(sizes, sizes) * scores.shape[1]
    excess = (np.add.reduceat(np.add.reduceat(chi, starts, axis=0), starts, axis=1) - df) / np.sqrt(df)
    first, second = np.triu_indices(len(features), 1)
    leaders = np.argsort(-excess[first, second], kind="stable")[: LEADERS + 1]
    return [Interaction(features[first[i]].name, features[second[i]].name) for i in leaders], len(first)
