"""Efron's partial likelihood as running sums over the event times, so that all is linear in the rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats, Ints
from regreport.families.events.curves import Spells

MOST_NODES = 2_000  # where frequencies stand for more tied events than this, the midpoint rule sums them
KEPT_BITS = 36


def snapped(times: Floats | float) -> Floats:
    """So that times which differ only by rounding, as 0.3 − 0.1 and 0.2 do, are tied."""
    fraction, power = np.frexp(times)
    return np.asarray(np.ldexp(np.round(np.ldexp(fraction, KEPT_BITS)), power - KEPT_BITS))


class RiskSets:
    """A moment is an event time within a stratum. A spell is at risk at those after its `before`, up to its
    `last`; either is one past the final moment where there is none."""

    def __init__(self, spells: Spells, stratum: Ints, counts: Floats) -> None:
        self.spells, self.stratum = spells, stratum
        stop, event = snapped(spells.stop), spells.event
        times = np.unique(stop[event])
        base = stratum * (len(times) + 1)
        own = base + np.searchsorted(times, stop, "right")
        keys = np.unique(own[event])
        self.size = size = len(keys)
        self.strata, self.times = keys // (len(times) + 1), times[keys % (len(times) + 1) - 1]
        homes = np.append(self.strata, -1)

        def latest(key: Ints) -> Ints:
            place = np.searchsorted(keys, key, "right") - 1
            return np.where(homes[place] == stratum, place, size)

        self.last = latest(own)
        self.before = (
            None
            if spells.start is None
            else latest(base + np.searchsorted(times, snapped(spells.start), "right"))
        )
        self._exits = 2 * self.last + event
        rows, tied, self.events = (
            np.bincount(self.last[event], values[event], size)
            for values in (np.ones(len(event)), counts, spells.weight)
        )
        nodes = np.maximum(rows, np.minimum(tied, MOST_NODES)).astype(int)
        self._moment = moment = np.repeat(np.arange(size), nodes)
        place = np.arange(len(moment)) - (np.cumsum(nodes) - nodes)[moment]
        self._gone = (place + 0.5) / nodes[moment] - 0.5 / tied[moment]
        self._share = (self.events / np.maximum(nodes, 1))[moment]

    def running(self, values: Floats, backward: bool = False) -> Floats:
        """Cumulative sums over the moments, started afresh in each stratum."""
        order = slice(None, None, -1 if backward else 1)
        if not values.size or self.strata[0] == self.strata[-1]:
            return np.asarray(np.cumsum(values[order], axis=0)[order])
        sums = pd.DataFrame(values[order]).groupby(self.strata[order]).cumsum().to_numpy()
        return np.asarray(sums.reshape(values.shape)[order])

    def sums(self, risk: Floats, columns: Floats) -> tuple[Floats, Floats]:
        """Moments × columns, weighted by risk: over the spells at risk, and over those with an event."""
        leaving, ending = np.zeros((2, self.size, columns.shape[1]))
        for place, column in enumerate(columns.T):
            values = risk * column
            exits = np.bincount(self._exits, values, 2 * self.size + 2).reshape(-1, 2)[:-1]
            leaving[:, place], ending[:, place] = exits.sum(axis=1), exits[:, 1]
            if self.before is not None:
                leaving[:, place] -= np.bincount(self.before, values, self.size + 1)[:-1]
        return self.running(leaving, backward=True), ending

    def at_last(self, values: Floats) -> Floats:
        """Each spell's, if it ends in an event, and otherwise zero."""
        padded = np.concatenate([values, np.zeros((1, *values.shape[1:]))])
        return np.asarray(padded[np.where(self.spells.event, self.last, self.size)])

    def accrued(self, values: Floats, spared: Floats) -> Floats:
        """For each spell, the sum over its moments, less what Efron's rule spares it at its own event."""
        totals = np.concatenate([self.running(values), np.zeros((1, *values.shape[1:]))])
        found = totals[self.last] - self.at_last(spared)
        return np.asarray(found if self.before is None else found - totals[self.before])

    def efron(self, at_risk: Floats, ending: Floats) -> tuple[float, Floats]:
        """Tied events leave the risk set R a share f at a time. With D = R − f·(their risk): Σ log D over all
        events, and for each moment the sums of 1/D, f/D, 1/D², f/D² and f²/D²."""
        gone, moment = self._gone, self._moment
        left = np.maximum(at_risk, ending)[moment] - gone * ending[moment]
        first = self._share / left
        second = first / left
        parts = (first, first * gone, second, second * gone, second * gone * gone)
        return float(self._share @ np.log(left)), np.array([np.bincount(moment, p, self.size) for p in parts])


@dataclass(frozen=True)
class Hazards:
    """The partial likelihood at some coefficients. `by` multiplies each moment's part, as a column that is a
    function of time would."""

    sets: RiskSets
    z: Floats  # spells × columns, centred
    offset: Floats | float
    coefficients: Floats

    @cached_property
    def linear(self) -> Floats:
        return np.asarray(self.z @ self.coefficients + self.offset)

    @cached_property
    def shift(self) -> float:
        """Taken from every linear predictor, so that no risk overflows."""
        return float(self.linear.max(initial=-1e300))

    @cached_property
    def risk(self) -> Floats:
        return np.asarray(np.exp(self.linear - self.shift))

    @cached_property
    def _efron(self) -> tuple[float, Floats]:
        at_risk, ending = self.sets.sums(self.risk, self.sets.spells.weight[:, None])
        with np.errstate(all="ignore"):
            return self.sets.efron(at_risk[:, 0], ending[:, 0])

    @cached_property
    def _sums(self) -> tuple[Floats, Floats]:
        return self.sets.sums(self.risk * self.sets.spells.weight, self.z)

    @cached_property
    def log_likelihood(self) -> float:
        """−∞ where a risk set has vanished in rounding."""
        spells, (logs, terms) = self.sets.spells, self._efron
        found = float((spells.weight * spells.event) @ (self.linear - self.shift)) - logs
        return found if np.isfinite(found) and np.isfinite(terms).all() else -np.inf

    @property
    def steps(self) -> Floats:
        """Of the cumulative hazard at a risk of 1."""
        return np.asarray(self._efron[1][0])

    @property
    def step_variances(self) -> Floats:
        """With the coefficients known."""
        return np.asarray(self._efron[1][2])

    @cached_property
    def step_slopes(self) -> Floats:
        """Minus the gradient of each step in the coefficients."""
        (at_risk, ending), terms = self._sums, self._efron[1][..., None]
        return np.asarray(terms[2] * at_risk - terms[3] * ending)

    @cached_property
    def means(self) -> Floats:
        """Of the columns among those at risk at each moment. An event's Schoenfeld residual is its own less
        these."""
        (at_risk, ending), terms = self._sums, self._efron[1][..., None]
        return np.asarray((terms[0] * at_risk - terms[1] * ending) / self.sets.events[:, None])

    def expected(self, by: Floats | float = 1.0) -> Floats:
        """Each spell's events, at weight 1."""
        terms = self._efron[1]
        return np.asarray(self.risk * self.sets.accrued(by * terms[0], by * terms[1]))

    def _observed(self, by: Floats | float) -> Floats:
        return self.sets.at_last(by * np.ones(self.sets.size))

    def score(self, by: Floats | float = 1.0) -> Floats:
        return np.asarray((self.sets.spells.weight * (self._observed(by) - self.expected(by))) @ self.z)

    def information(self, by: Floats | float = 1.0) -> Floats:
        (at_risk, ending), (_, _, whole, mixed, own) = self._sums, self._efron[1] * by
        crossed = (at_risk.T * mixed) @ ending
        between = (at_risk.T * whole) @ at_risk - crossed - crossed.T + (ending.T * own) @ ending
        return np.asarray((self.z.T * (self.sets.spells.weight * self.expected(by))) @ self.z - between)

    def scores(self, by: Floats | float = 1.0) -> Floats:
        """Each spell's score residuals, at weight 1."""
        (at_risk, ending), terms, factor = self._sums, self._efron[1][..., None], np.reshape(by, (-1, 1))
        drawn = self.sets.accrued(
            factor * self.step_slopes, factor * (terms[3] * at_risk - terms[4] * ending)
        )
        found = self.z * (self._observed(by) - self.expected(by))[:, None] + self.risk[:, None] * drawn
        return np.asarray(found - self.sets.at_last(factor * self.means))

    def step_scores(self, by: Floats) -> Floats:
        """What each spell adds to the error of Σ by·steps, at weight 1 and with the coefficients known."""
        terms = self._efron[1] * by
        return np.asarray(
            self.sets.at_last(terms[0] / self.sets.events) - self.risk * self.sets.accrued(terms[2], terms[3])
        )
