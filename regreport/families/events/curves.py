"""Statistics of censored times that need no model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from regreport.core.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class Spells:
    """Each is at risk after its start, up to and at its stop."""

    start: Floats | None
    stop: Floats
    event: Mask
    weight: Floats

    def take(self, rows: Mask | Ints) -> "Spells":
        start = None if self.start is None else self.start[rows]
        return Spells(start, self.stop[rows], self.event[rows], self.weight[rows])

    def at_risk(self, times: Floats) -> Floats:
        def from_on(ends: Floats) -> Floats:
            order = np.argsort(ends)
            tail = np.append(np.cumsum(self.weight[order][::-1])[::-1], 0)
            return np.asarray(tail[np.searchsorted(ends[order], times)])

        return from_on(self.stop) - (0 if self.start is None else from_on(self.start))


@dataclass(frozen=True)
class KaplanMeier:
    times: Floats  # of the events
    survival: Floats  # from each on

    def __call__(self, times: Floats | float) -> Floats:
        return np.asarray(np.append(1.0, self.survival)[np.searchsorted(self.times, times, "right")])

    def before(self, times: Floats) -> Floats:
        return np.asarray(np.append(1.0, self.survival)[np.searchsorted(self.times, times)])

    @property
    def median(self) -> float:
        """Infinite if the curve stays above a half."""
        return float(self.times[self.survival <= 0.5 + 1e-12].min(initial=np.inf))


def kaplan_meier(spells: Spells) -> KaplanMeier:
    """Π (1 − events / at risk)."""
    times, place = np.unique(spells.stop[spells.event], return_inverse=True)
    events = np.bincount(place, spells.weight[spells.event], len(times))
    return KaplanMeier(times, np.cumprod(1 - events / np.maximum(spells.at_risk(times), events)))


def greenwood(spells: Spells, time: float) -> float:
    """The variance of Kaplan-Meier's estimate: S² Σ events / (at risk × those left)."""
    curve = kaplan_meier(spells)
    passed = curve.times[(curve.times <= time) & (curve.survival > 0)]
    return float(
        curve(time) ** 2 * np.sum((curve.before(passed) / curve(passed) - 1) / spells.at_risk(passed))
    )


def nelson_aalen(spells: Spells) -> Callable[[Floats], Floats]:
    """The cumulative hazard by any time: Σ events / at risk."""
    times, place = np.unique(spells.stop[spells.event], return_inverse=True)
    events = np.bincount(place, spells.weight[spells.event], len(times))
    totals = np.append(0.0, np.cumsum(events / np.maximum(spells.at_risk(times), events)))
    return lambda until: totals[np.searchsorted(times, until, "right")]


def censoring_weights(spells: Spells, horizon: float) -> Floats:
    """One over the chance of having been followed until the event or the horizon, whichever came first; 0 for
    a spell that was lost before both. An event comes before a loss at the same time."""
    stop = np.where(spells.event, spells.stop, np.nextafter(spells.stop, np.inf))
    followed = kaplan_meier(Spells(None, stop, ~spells.event, spells.weight))
    is_known = spells.event | (spells.stop >= horizon)
    return np.where(is_known, 1 / np.maximum(followed(np.minimum(spells.stop, horizon)), 1e-12), 0.0)


def concordance(spells: Spells, risk: Floats, stratum: Ints | None = None) -> float:
    """Harrell's C: the chance that a spell with an event has a higher risk than one of its stratum that was
    at risk then and outlasted it. Equal risks count half."""
    size, event = len(risk), spells.event
    rank = np.unique(np.round(risk, 11), return_inverse=True)[1]
    ends = spells.stop if spells.start is None else np.append(spells.stop, spells.start)
    moment, copies = np.unique(ends, return_inverse=True)[1], len(ends) // max(size, 1)
    span = 2 * (int(moment.max(initial=0)) + 1)
    base = np.zeros(size, int) if stratum is None else stratum * span
    # A late start takes a spell out again, with the opposite weight, for the events up to that start.
    keys = np.tile(base, copies) + 2 * moment + np.append(~event, np.ones(len(ends) - size, int))
    order = np.argsort(keys)
    weights, ordered = np.append(spells.weight, -spells.weight)[order], keys[order]
    low = np.searchsorted(ordered, keys[:size][event], "right")
    high = np.searchsorted(ordered, base[event] + span)
    totals = np.append(0, np.cumsum(weights))
    pairs = spells.weight[event] @ (totals[high] - totals[low])
    below = _weight_below(np.tile(rank, copies)[order], weights, low, high, rank[event])
    return float(spells.weight[event] @ below / pairs) if pairs > 0 else np.nan


def _weight_below(ranks: Ints, weights: Floats, low: Ints, high: Ints, asked: Ints) -> Floats:
    """In each stretch from `low` to `high`, the weight of the ranks below the one asked, and half that of its
    equals. A wavelet matrix answers all of them together, a bit at a time."""
    below = np.zeros(len(asked))
    for bit in reversed(range(int(ranks.max(initial=0)).bit_length())):
        is_zero, is_one = (ranks >> bit) & 1 == 0, (asked >> bit) & 1 == 1
        zeros, mass = np.append(0, np.cumsum(is_zero)), np.append(0, np.cumsum(weights * is_zero))
        below += is_one * (mass[high] - mass[low])
        low, high = (np.where(is_one, zeros[-1] + end - zeros[end], zeros[end]) for end in (low, high))
        order = np.append(np.flatnonzero(is_zero), np.flatnonzero(~is_zero))
        ranks, weights = ranks[order], weights[order]
    mass = np.append(0, np.cumsum(weights))
    return np.asarray(below + (mass[high] - mass[low]) / 2)
