"""Curves and interactions worth fitting: screened all at once, then the leaders scored exactly."""

from dataclasses import dataclass, replace

import numpy as np

from regreport.core.arrays import Floats
from regreport.diagnostics.search.features import SIMPLE_CURVES, Feature
from regreport.diagnostics.search.repairs import Bend, Constant, Curve, Interaction, MeanRepair, State, price
from regreport.diagnostics.search.sharp_curves import sharp_curves
from regreport.diagnostics.search.trial import Addition, Trial, Trials
from regreport.diagnostics.search.workspace import Workspace
from regreport.families.softmax import indicators, probabilities

# Each shape's share of the chance that a correct model is accused.
CURVE_ALPHAS = {
    ("poly", 2): 0.006,
    ("log", 1): 0.003,
    ("poly", 3): 0.001,
    ("cr", 4): 0.002,
    ("cr", 8): 0.0005,
}
INTERACTION_ALPHA, BEND_ALPHA, CONSTANT_ALPHA, SHARP_ALPHA = 0.005, 0.002, 0.01, 0.001
# In residual standard deviations, or log-odds. A weaker curve leaves too little for its shape to matter.
STRONG_CURVE = 0.5
# Per row. A shape that is harder to read must fit clearly better than the usual ones.
SHARP_LEAD = 0.02
LEADERS = 2
MOST_INTERACTION_LEVELS = 25
ROWS_PER_ADDED_COLUMN = 4


@dataclass(frozen=True)
class Proposal:
    repair: MeanRepair
    addition: Addition
    bulk: float

    @property
    def is_real(self) -> bool:
        return self.addition.gain > self.repair.cost

    @property
    def merit(self) -> float:
        return self.addition.gain - self.repair.cost - self.bulk


def mean_proposals(trials: Trials, trial: Trial) -> list[Proposal]:
    """The best curve and interaction, the bend and an intercept, each priced for the search that found it."""
    space, state = trial.space, trial.state
    scores, weights = _row_scores(trial)
    leaders = _curved_leaders(space, scores, weights, state)
    groups = [[found for feature in leaders for found in _curves(trials, trial, feature)], [], [], []]
    pairs, tried = _interacting_leaders(space, scores, weights)
    groups[1] += filter(None, (_priced(trials, trial, pair, INTERACTION_ALPHA, tried) for pair in pairs))
    if space.bendable and not state.one(Bend):
        groups[2] += filter(None, [_priced(trials, trial, Bend(), BEND_ALPHA, 1)])
    if not space.has_constant and not state.one(Constant):
        groups[3] += filter(None, [_priced(trials, trial, Constant(), CONSTANT_ALPHA, 1)])
    return [max(group, key=lambda proposal: proposal.merit) for group in groups if group]


def _priced(trials: Trials, trial: Trial, repair: MeanRepair, alpha: float, tried: int) -> Proposal | None:
    addition = trial.addition(trials.columns_of(repair, trial.state))
    spare = trial.space.information - (trial.x.shape[1] - trial.space.block.x.shape[1])
    if not 0 < addition.df * ROWS_PER_ADDED_COLUMN <= spare:
        return None
    repair = replace(repair, cost=price(addition.df, alpha, tried) * addition.dependence, columns=addition.df)
    return Proposal(repair, addition, repair.bulk(trial.space.mass))


def _curves(trials: Trials, trial: Trial, feature: Feature) -> list[Proposal]:
    """Each would take the place of any curve that the feature has, so it must gain more than that did."""
    earlier = [curve for curve in trial.state.all(Curve) if curve.variable == feature.name]
    without = trials(trial.state.minus(*earlier)) if earlier else trial
    tried = len(trial.space.bends[0])
    usual = [
        _priced(trials, without, Curve(feature.name, shape, size), alpha, tried)
        for (shape, size), alpha in CURVE_ALPHAS.items()
        if feature.distinct > size and (shape != "log" or feature.is_positive)
    ]
    priced = list(filter(None, usual))
    if any(found.is_real and found.addition.size > STRONG_CURVE for found in priced):
        bar = max(found.merit for found in priced) + SHARP_LEAD * trial.space.mass
        for curve, shapes in sharp_curves(without, feature):
            found = _priced(trials, without, curve, SHARP_ALPHA, tried * shapes)
            priced += [found] if found and (curve.shape in SIMPLE_CURVES or found.merit > bar) else []
    head_start = trial.score - without.score
    return [
        replace(found, addition=replace(found.addition, gain=found.addition.gain - head_start))
        for found in priced
        if found.repair not in earlier
    ]


def _row_scores(trial: Trial) -> tuple[Floats, Floats]:
    """Each row's pull on the linear predictors and its variance, both rows × predictors, roughly."""
    block = trial.space.block
    if trial.spread is None:
        chances = probabilities(trial.predictor)[:, 1:]
        weight = (block.weight * trial.kept)[:, None]
        return weight * (indicators(block.y, chances.shape[1] + 1)[:, 1:] - chances), weight * chances * (
            1 - chances
        )
    z = trial.standardized * trial.kept
    if trial.errors and trial.errors.robust:
        z = z * trial.errors.robust.weights(z * trial.errors.scale)
    return (z / trial.spread)[:, None], (trial.kept / trial.spread**2)[:, None]


def _curved_leaders(space: Workspace, scores: Floats, weights: Floats, state: State) -> list[Feature]:
    features, squares = space.bends
    if len(features) <= LEADERS:
        return features
    quadratic = np.sum((squares @ scores) ** 2 / (squares**2 @ weights + 1e-300), axis=1)
    stepwise = [
        sum(
            np.sum(np.bincount(f.bins, s) ** 2 / (np.bincount(f.bins, w) + 1e-300))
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
        ((z.T * s) @ z) ** 2 / ((squares.T * w) @ squares + 1e-300)
        for s, w in zip(scores.T, weights.T, strict=True)
    )
    sizes = np.array([feature.columns.shape[1] for feature in features])
    starts = np.cumsum(sizes) - sizes
    df = np.outer(sizes, sizes) * scores.shape[1]
    excess = (np.add.reduceat(np.add.reduceat(chi, starts, axis=0), starts, axis=1) - df) / np.sqrt(df)
    first, second = np.triu_indices(len(features), 1)
    leaders = np.argsort(-excess[first, second], kind="stable")[: LEADERS + 1]
    return [Interaction(features[first[i]].name, features[second[i]].name) for i in leaders], len(first)
