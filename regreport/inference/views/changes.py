"""An effect in the response column's own units, the shape of its curve, and whether adjusting reverses it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from regreport.core.arrays import Floats
from regreport.design.expressions import Variable
from regreport.families.links import LARGEST_LOG
from regreport.inference.bands import bands_of, jumps
from regreport.inference.effects import Effect, mean_moves, moving_with, partial_curve, term_values
from regreport.inference.fit import Fit
from regreport.inference.margins import Setting, term_margins, terms_with
from regreport.inference.smearing import is_curved

# A curve is said to turn when it goes back by this share of its whole rise or fall.
TURN = 0.1
STRAIGHT = 1e-7  # of a curve's range: the most by which a line strays from its chord
CLEAR = 2.0  # standard errors of a raw correlation


@dataclass(frozen=True)
class Change:
    """In the response's own units or, where `relative`, as a share of it."""

    estimate: float
    low: float
    high: float
    relative: bool

    @property
    def has_range(self) -> bool:
        return self.low < self.high

    @property
    def unclear(self) -> bool:
        return self.has_range and self.low <= 0 <= self.high


def varies_by_row(fit: Fit) -> bool:
    """Whether one step on the model's scale is neither a fixed amount nor a fixed share of the response."""
    scale, link = fit.outcome.scale, fit.family.link
    is_even = (link.adds or link.multiplies) and not fit.family.parts
    return bool(scale and scale.curved and scale.log_slope is None) or not is_even


def change_of(fit: Fit, effect: Effect, share: float = 1.0) -> Change:
    """For this share of the effect's move. Where it varies by row: the average or, after a transform, a
    typical row's."""
    scale, link = fit.outcome.scale, fit.family.link
    moves = share * np.array([effect.estimate, effect.low, effect.high])
    log_slope = 1.0 if link.multiplies else scale.log_slope if scale and link.adds else None
    if log_slope:
        moves = np.expm1(np.minimum(moves / log_slope, LARGEST_LOG))
    else:
        start = np.zeros(1)
        if not link.adds:
            (move,) = mean_moves(fit, [effect])
            moves = (move.change[0] + np.array([0, -1, 1]) * np.nan_to_num(move.margin[0])) * (
                move.defined or np.nan
            )
        elif scale and scale.curved:
            means = fit.problem.sample.x.mean(axis=0) * fit.solution.coefficients[:, 0]
            own = [column for term in terms_with(fit.design, effect.variable) for column in term.columns]
            start = (
                term_margins(fit, [Setting(effect.variable, effect.start)]).value[0]
                + np.delete(means, own).sum()
            )
        moves = fit.outcome.original(start + moves) - fit.outcome.original(start)
    return Change(float(moves[0]), float(moves[1:].min()), float(moves[1:].max()), bool(log_slope))


def is_even(fit: Fit, variable: str) -> bool:
    """Whether each unit of a number adds the same to the mean, in every row."""
    is_straight = [term.factors for term in terms_with(fit.design, variable)] == [(Variable(variable),)]
    return is_straight and fit.family.link.adds and not is_curved(fit) and not moving_with(fit, variable)


def shape_of(fit: Fit, effect: Effect) -> Literal["line", "logarithm", "curve"]:
    if effect.straight:
        return "line"
    grid, curve = partial_curve(fit, effect.variable)
    if _is_line(grid, curve):
        return "line"
    return "logarithm" if grid[0] > 0 and effect.start > 0 and _is_line(np.log(grid), curve) else "curve"


def _is_line(x: Floats, y: Floats) -> bool:
    chord = y[0] + (y[-1] - y[0]) * (x - x[0]) / (x[-1] - x[0])
    return bool(np.abs(y - chord).max() <= STRAIGHT * np.ptp(y))


def turning_points(fit: Fit, variable: str) -> dict[str, float]:
    """Where the fitted curve is "highest" or "lowest", if that is not at an end."""
    if jumps(fit, variable) and not bands_of(fit, variable):  # the far side of a step is no turn
        return {}
    if fit.design.factors_of(variable) == [Variable(variable)] and not moving_with(fit, variable):
        return {}  # two straight parts may pull apart, but no turn was fitted
    grid, curve = partial_curve(fit, variable)
    return {
        word: float(grid[np.argmax(sign * curve)])
        for word, sign in (("highest", 1), ("lowest", -1))
        if (sign * curve).max() - max(sign * curve[0], sign * curve[-1]) > TURN * np.ptp(curve)
    }


@dataclass(frozen=True)
class Reversal:
    effect: Effect
    cause: str  # the other predictor that does most to turn the sign


def find_reversal(fit: Fit, effects: Sequence[Effect]) -> Reversal | None:
    """The first predictor whose raw and adjusted associations are both clear, and opposite."""
    frame, design = fit.dataset.sample, fit.design
    if fit.outcome.width > 1 or design.groups or design.offsets or len(design.formula.predictors) < 2:
        return None
    if fit.family.kind == "events":  # censored times have no plain correlation
        return None
    for effect in sorted(effects, key=lambda effect: effect.variable != fit.options.focus):
        name, sign = effect.variable, int(effect.low > 0) - int(effect.high < 0)
        if not sign or effect.interacts or not (effect.levels or effect.straight) or bands_of(fit, name):
            continue
        rows = frame[name].isin([effect.start, effect.end]).to_numpy() | (not effect.levels)
        x = (frame[name] == effect.end if effect.levels else frame[name]).to_numpy(float)[rows]
        x, y = x - x.mean(), fit.problem.sample.y[rows]
        if sign * (x @ y) < -CLEAR * np.linalg.norm(x) * y.std():
            pulls = {
                other: sign * x @ term_values(fit, other)[rows, 0]
                for other in design.formula.predictors
                if other != name
            }
            return Reversal(effect, min(pulls, key=pulls.__getitem__))
    return None
