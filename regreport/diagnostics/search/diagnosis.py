"""From the winning causes to the faults of the model as the user wrote it."""

from dataclasses import dataclass, replace

import numpy as np

from regreport.core.arrays import Floats
from regreport.diagnostics.measures.consequences import ENDS, ShapeSize, SpreadSize, shape_size, spread_size
from regreport.diagnostics.search.causes import (
    Bend,
    Cause,
    Curve,
    MissedTerm,
    Outliers,
    Serial,
    Shape,
    Spread,
    State,
    Tails,
    Transform,
    price,
    transformed,
    untransformed,
)
from regreport.diagnostics.search.loop import Search
from regreport.diagnostics.search.term_proposals import best_of_each_kind
from regreport.diagnostics.search.trial import Trial
from regreport.diagnostics.search.workspace import orthonormal
from regreport.diagnostics.thresholds import BENT_TREND, CURVE_SIZE, IMPLIED_CURVE_SIZE, LOG_CURVE_SIZE
from regreport.estimators.noise.joint import leverages

# Once a transform has won, little more is needed to believe in the faults that it implies.
IMPLIED_ALPHA = 0.1
IMPLIED_SPREAD_RATIO = 1.3
FAR_IN_TAIL = 3.5  # in error scales
# A symptom is a repair that comes within this much log-likelihood of paying its way.
SYMPTOM_SLACK = 1.5
SYMPTOM_ALPHA = 0.01
OWN_DRIVER = 1.5  # by how much a variance model must outdo the transform for its column to be named
BORNE_OUT = 0.6  # of the curve that a transform implies


@dataclass(frozen=True)
class MeanFault:
    causes: tuple[MissedTerm, ...]  # the largest first; none where a transform of the response is all
    size: float  # of the missed pattern: in residual standard deviations, or in log-odds
    missed: Floats  # the pattern: each row's better linear predictors less the model's own
    least: float = CURVE_SIZE  # the size from which it matters

    @property
    def matters(self) -> bool:
        return self.size >= self.least


@dataclass(frozen=True)
class SpreadFault:
    driver: str | None  # None for the fitted value
    size: SpreadSize
    scales: Floats  # of each row's error, with the user's weights applied
    slight: bool = False

    @property
    def matters(self) -> bool:
        return self.size.matters and not self.slight


@dataclass(frozen=True)
class Diagnosis:
    search: Search
    best: Trial
    mean: MeanFault | None
    spread: SpreadFault | None
    shape: ShapeSize | None  # of the errors once all else is repaired; None for a classifier

    def cure_of(self, check: str) -> Cause | None:
        """The repair after which the model's symptom of this check goes away, if it has one that does."""
        search, state = self.search, self.search.given
        if not self._shows(search.start, check) or self._shows(self.best, check, slack=0):
            return None
        made = [cause for cause in self.best.state.causes if cause not in state.causes]
        for cause in made[:-1]:
            state = state.plus(cause)
            if not self._shows(search.trials(state), check):
                return cause
        return made[-1] if made else None

    def _shows(self, trial: Trial, check: str, slack: float = SYMPTOM_SLACK) -> bool:
        if (
            check == "normality"
            and trial.errors
            and slack
            and shape_size(trial.errors.residuals).p_value < SYMPTOM_ALPHA
        ):
            return not trial.state.one(Shape)
        return any(
            move.state.causes[-1].check == check
            and not isinstance(move.state.causes[-1], Transform)
            and move.score > trial.score - slack
            for move in self.search.round(trial).moves
        )


def diagnose(search: Search) -> Diagnosis:
    best = search.best
    shape = shape_size(best.errors.residuals) if best.errors else None
    if transform := best.state.one(Transform):
        return Diagnosis(search, best, *_implied_faults(search, best, transform), shape)
    return Diagnosis(
        search, best, _mean_fault(search, best), spread_fault(best) or _slight_spread(search), shape
    )


def _mean_fault(search: Search, best: Trial) -> MeanFault | None:
    trials, causes = search.trials, best.state.all(MissedTerm)
    if not causes and (bend := _bent_trend(search, best)):
        return bend
    if not causes:
        slight = search.round(best).slight
        return next(
            (MeanFault((p.cause,), p.addition.size, best.predictor * 0, np.inf) for p in slight), None
        )
    straight = trials(best.state.minus(*causes))
    columns = {cause: trials.columns_of(cause, best.state) for cause in causes}
    causes.sort(key=lambda cause: trials(best.state.minus(cause)).log_likelihood)
    size = added_size(straight, best, np.hstack(list(columns.values())))
    # A logarithm costs the reader no further coefficient.
    least = IMPLIED_CURVE_SIZE if all(getattr(c, "shape", "") == "log" for c in causes) else CURVE_SIZE
    return MeanFault(tuple(causes), size, best.predictor - straight.predictor, least)


def _bent_trend(search: Search, best: Trial) -> MeanFault | None:
    """Errors that run on can follow any bend in a trend. One this large misdescribes the period, whatever
    its cause."""
    if not best.state.one(Serial):
        return None
    plain = search.trials(State())
    for name, feature in plain.space.features.items():
        curve = Curve(name, "poly", 2)
        if feature.is_clock and (size := plain.addition(feature.curve("poly", 2)).size) >= BENT_TREND:
            return MeanFault((curve,), size, search.trials(State((curve,))).predictor - plain.predictor)
    return None


def added_size(before: Trial, after: Trial, columns: Floats) -> float:
    added = before.addition(columns)
    if after.errors:
        return added.size
    # One step understates a curve in the log-odds; the likelihood ratio does not.
    excess = 2 * (after.log_likelihood - before.log_likelihood) - added.df
    return max(added.size, float(np.sqrt(max(excess, 0) / _least_mass(before))))


def _least_mass(trial: Trial) -> float:
    """Where effects are ratios, a curve is also sized in their logarithm: noisy counts can hide one that
    puts the mean out by a third."""
    if not trial.space.family.link.ratio:
        return trial.mass
    return min(trial.mass, trial.link_mass * (LOG_CURVE_SIZE / CURVE_SIZE) ** 2)


def spread_fault(best: Trial) -> SpreadFault | None:
    spread = best.state.one(Spread)
    return (
        None if spread is None or best.spread is None else _measure_spread(best, spread.driver, best.spread)
    )


def _slight_spread(search: Search) -> SpreadFault | None:
    trial = search.slight(Spread)
    fault = None if trial is None else spread_fault(trial)
    return fault and replace(fault, slight=True)


def _measure_spread(trial: Trial, driver: str | None, scales: Floats) -> SpreadFault:
    block = trial.space.block
    root_weight = np.sqrt(block.weight)
    size = spread_size((scales * root_weight)[trial.kept], (block.x * root_weight[:, None])[trial.kept])
    return SpreadFault(driver, size, scales * root_weight)


def _implied_faults(
    search: Search, best: Trial, transform: Transform
) -> tuple[MeanFault | None, SpreadFault | None]:
    """The transformed model implies a centre and a spread for each row in the response's own units.
    Each is a fault of the user's model only if the data bear it out on that scale."""
    assert best.spread is not None and best.errors is not None
    block, kept = best.space.block, best.kept.copy()
    if best.state.one(Tails):  # its far rows would drown both
        kept[best.kept] = np.abs(best.errors.residuals) < FAR_IN_TAIL * best.errors.scale
    low, high = best.y.min(), best.y.max()
    nodes = np.array([-1.28, -0.52, 0, 0.52, 1.28])[:, None]
    versions = untransformed(np.clip(best.fitted + nodes * best.spread, low, high), transform)
    centre = versions.mean(axis=0)
    slopes = np.exp(transformed(centre, transform)[1])
    scales = best.spread / slopes
    # Weighted least squares on the user's columns, with and without the implied centre.
    basis = orthonormal((block.x / scales[:, None])[kept])
    curve, y = (centre / scales)[kept], (block.y / scales)[kept]
    added = orthonormal(curve[:, None], basis)
    residuals = y - basis @ (basis.T @ y)
    effect = float(np.sum(added.T @ residuals))
    left = residuals - added @ (added.T @ residuals)
    error = np.linalg.norm(
        added * (left / np.maximum(1 - leverages(np.hstack([basis, added])), 0.05) ** 0.5)[:, None]
    )
    spread = best.state.one(Spread)
    # The transform makes the spread follow the prediction; a variance model may add more than that.
    driver = (
        spread.driver if spread and np.log(best.spread).std() > OWN_DRIVER * np.log(slopes).std() else None
    )
    fault = _measure_spread(best, driver, scales)
    is_uneven = _follows(np.abs(left * fault.scales[kept]), fault.scales[kept])
    implied = float(np.sum(added.T @ curve))
    is_sure = bool(error) and (effect / error) ** 2 / 2 > price(1, IMPLIED_ALPHA)
    # A transform that evens the spread, with no curve to undo it, implies one unless the data lean away.
    is_likely = is_uneven and not best.state.one(MissedTerm) and effect * implied > BORNE_OUT * implied**2
    mean = None
    if (is_sure or is_likely) and left.any():
        size = max(np.sqrt(max(effect**2 - error**2, 0)), abs(implied) * is_likely) / np.linalg.norm(left)
        missed = centre - block.x @ np.linalg.lstsq(block.x[kept], centre[kept], rcond=None)[0]
        if abs(effect) > abs(implied) > 0:  # the data bend more than the transformed model does
            missed *= effect / implied
        least = IMPLIED_CURVE_SIZE if is_likely else CURVE_SIZE
        mean = MeanFault(_curves_behind(search, best), float(size), missed[:, None], least)
    return mean, fault if is_uneven else None


def _follows(sizes: Floats, scales: Floats) -> bool:
    """Whether residuals are surely larger where the scales are, and by enough to see."""
    if not (np.ptp(scales) and np.ptp(sizes)):
        return False
    correlation, end = np.corrcoef(sizes, np.log(scales))[0, 1], max(int(ENDS * len(sizes)), 1)
    narrow, wide = np.quantile(scales, [end / len(sizes), 1 - end / len(sizes)])
    visible = (
        sizes[scales >= wide * (1 - 1e-9)].mean()
        > IMPLIED_SPREAD_RATIO * sizes[scales <= narrow * (1 + 1e-9)].mean()
    )
    return bool(visible and correlation > 0 and len(sizes) * correlation**2 / 2 > price(1, IMPLIED_ALPHA / 5))


def _curves_behind(search: Search, best: Trial) -> tuple[MissedTerm, ...]:
    """Where the missed pattern shows most on the user's own scale."""
    plain = search.trials(State((*best.state.all(Outliers), *best.state.all(Shape))))
    found = [
        p for p in best_of_each_kind(search.trials, plain) if p.merit > 0 and not isinstance(p.cause, Bend)
    ]
    return tuple(proposal.cause for proposal in sorted(found, key=lambda p: -p.merit)[:1])
