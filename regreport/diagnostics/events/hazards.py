"""Whether each hazard ratio stays the same over time.

The test is Grambsch and Therneau's score test of a term's product with g(t), which is one less the
Kaplan-Meier curve. Its score is the sum of the Schoenfeld residuals times g.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from regreport.core.arrays import Floats
from regreport.design.baselines import Factors, is_period
from regreport.design.expressions import parse_expression
from regreport.design.formula import Formula
from regreport.design.matrix import Term
from regreport.diagnostics.thresholds import DOUBTED
from regreport.estimators.cox.fit import CoxFit
from regreport.families.events.curves import kaplan_meier
from regreport.families.events.reading import round_times
from regreport.inference.fit import Fit, refit_on_sample

CHANGE_WINDOW = (0.15, 0.75)  # the shares of the events between which a later period may start
EARLY_EVENTS = 100  # are enough for a period of their own, whatever their share
MOST_CHANGES, MOST_RESIDUALS = 16, 20_000
Scored = tuple[Floats, Floats, Floats]  # a score, its information and its variance


@dataclass(frozen=True)
class Drift:
    term: Term  # without any period
    places: tuple[int, ...]  # of its columns, among those that have a hazard ratio
    statistic: float
    df: int
    p_value: float
    # How far the logarithm of the ratio moves from the earlier half of the events to the later, or
    # surely at one step: for two standard deviations of what the term adds, or between its two values.
    size: float
    is_split: bool  # whether it has a ratio for each period already


@dataclass(frozen=True)
class Schoenfeld:
    """The events in order. Where a ratio is constant, `scaled` has a mean of zero throughout."""

    times: Floats
    scaled: Floats  # events × columns, in the units of the coefficients
    columns: Sequence[int]  # of the design


class Proportionality:
    def __init__(self, fit: Fit) -> None:
        assert isinstance(fit.solution.detail, CoxFit)
        self.fit, self.found = fit, fit.solution.detail
        self.hazards, self.sets = self.found.hazards, self.found.hazards.sets
        self.columns: list[int] = self.found.layout.slopes[self.found.kept].tolist()
        self._back = np.linalg.inv(self.found.basis[self.found.kept])

    @cached_property
    def _clock(self) -> Floats:
        passed = 1 - kaplan_meier(self.sets.spells).before(self.sets.times * (1 - 1e-9))
        return np.asarray(passed - np.average(passed, weights=self.sets.events))

    def _score(self, by: Floats, as_fitted: bool = True) -> Scored:
        """Of each column's product with `by`: the score, and its information and variance given the rest.
        That variance is of the fit's own kind, or else classical."""
        hazards, crossed, root = self.hazards, self.hazards.information(by), self.found.root
        leaning = root @ (root.T @ crossed)
        information = variance = hazards.information(by * by) - crossed @ leaning
        if as_fitted and self.fit.covariance.kind != "classical":
            parts = (hazards.scores(by) - hazards.scores() @ leaning) * self.sets.spells.weight[:, None]
            blocks, sums = list(self.fit.blocks), self.found.by_row(parts)
            if blocks[0].cluster is None:
                sums = sums / np.sqrt(np.concatenate([block.counts for block in blocks]))[:, None]
            else:
                sums = (
                    pd.DataFrame(sums).groupby(np.concatenate([b.cluster for b in blocks])).sum().to_numpy()
                )
            variance = sums.T @ sums
        back = self._back
        return hazards.score(by) @ back, back.T @ information @ back, back.T @ variance @ back

    @cached_property
    def _along_clock(self) -> Scored:
        return self._score(self._clock)

    def steady_p(self, drift: Drift) -> float:
        """With the variance that the events' own residuals show. One event at a far value of a skewed
        predictor can make the usual p small, and not this one."""
        (score, information, _), root, event = self._along_clock, self.found.root, self.sets.spells.event
        moments, leaning = self.sets.last[event], root @ (root.T @ self.hazards.information(self._clock))
        residuals = self.hazards.z[event] - self.hazards.means[moments]
        parts = (residuals * self._clock[moments, None] - residuals @ leaning) @ self._back
        weight = self.sets.spells.weight[event]
        variance = (parts.T * weight) @ parts
        is_classical = self.fit.covariance.kind == "classical"  # other errors have such a variance already
        return _tested((score, information, variance), drift.places)[2] if is_classical else drift.p_value

    @property
    def overall(self) -> tuple[float, int, float]:
        """χ², its degrees of freedom and p, of all the terms together."""
        return _tested(self._along_clock, range(len(self.columns)))

    @cached_property
    def drifts(self) -> list[Drift]:
        """The surest first."""
        design, places = self.fit.design, dict[Factors, list[int]]()
        for place, column in enumerate(self.columns):
            places.setdefault(_timeless(design.factors[column]), []).append(place)
        found = (self._drift(tuple(own)) for own in places.values())
        return sorted((drift for drift in found if drift.df), key=lambda drift: drift.p_value)

    def _drift(self, places: tuple[int, ...]) -> Drift:
        columns = [self.columns[place] for place in places]
        is_split = bool(set(columns) & set(self.found.layout.family.late))
        statistic, df, chance = _tested(self._along_clock, places)
        halves = 2 * float(np.average(np.abs(self._clock), weights=self.sets.events))
        size = halves * self._size(self._along_clock, places)
        if chance < DOUBTED and not is_split and self._steps:
            # A short first period can differ much, and leave the two halves alike.
            step = max(self._steps.values(), key=lambda scored: _tested(scored, places)[0])
            beyond_chance = 1 - 2 * np.sqrt(df / max(_tested(step, places)[0], 1e-9))
            size = max(size, beyond_chance * self._size(step, places))
        return Drift(self.fit.design.term_of(columns[0]), places, statistic, df, chance, size, is_split)

    def _size(self, scored: Scored, places: tuple[int, ...]) -> float:
        """Of the product's coefficients, by one Newton step."""
        own, x = list(places), self.fit.problem.sample.x[:, [self.columns[place] for place in places]]
        slopes = np.linalg.lstsq(scored[1][np.ix_(own, own)], scored[0][own])[0]
        if not own[1:] and len(np.unique(x)) == 2:
            return float(np.ptp(x) * abs(slopes[0]))
        return float(2 * np.std(self.hazards.z @ (self._back[:, own] @ slopes)))

    @cached_property
    def _steps(self) -> dict[float, Scored]:
        """Of a step at each round time at which a later period could start."""
        family, times = self.found.layout.family, self.sets.spells.stop[self.sets.spells.event]
        if family.change is not None:
            return {}
        window = (min(CHANGE_WINDOW[0], EARLY_EVENTS / len(times)), CHANGE_WINDOW[1])
        low, high = np.quantile(times, window, method="lower").tolist()
        tried = round_times(low, high, family.unit) if high > 1e-200 else np.zeros(0)
        tried = tried[tried < times.max()][:: len(tried) // MOST_CHANGES + 1]
        return {at: self._score(1.0 * (self.sets.times > at * (1 + 1e-9)), False) for at in tried.tolist()}

    def change(self, drifts: Sequence[Drift]) -> float | None:
        """The time at which a step in these terms' ratios gains most, unless the model has one."""
        places = [place for drift in drifts for place in drift.places]
        return max(
            self._steps, key=lambda at: _tested(self._steps[at], places)[0], default=self.fit.design.change
        )

    def residuals(self) -> Schoenfeld:
        """An event's columns less their mean among those at risk, times the events and the covariance."""
        spells, root = self.sets.spells, self.found.root
        rows = np.flatnonzero(spells.event)
        factor = len(rows) * spells.weight[rows]
        chosen = np.random.default_rng(self.fit.options.seed).permutation(len(rows))[:MOST_RESIDUALS]
        chosen = chosen[np.argsort(spells.stop[rows[chosen]], kind="stable")]
        own = (self.hazards.z[rows[chosen]] - self.hazards.means[self.sets.last[rows[chosen]]]) @ root
        scaled = own @ (self.found.basis[self.found.kept] @ root).T * factor[chosen, None]
        return Schoenfeld(spells.stop[rows[chosen]], scaled, self.columns)


def _timeless(factors: Factors) -> Factors:
    return tuple(factor for factor in factors if not is_period(factor))


def _tested(scored: Scored, places: Sequence[int]) -> tuple[float, int, float]:
    """A column that varies at one event time only can show no change, and has no degree of freedom."""
    score, variance = scored[0][list(places)], scored[2][np.ix_(places, places)]
    lengths = np.sqrt(
        np.where(np.diag(variance) > 1e-12 * np.abs(score).max(initial=0) ** 2, np.diag(variance), np.inf)
    )
    lengths[lengths == 0] = np.inf
    values, vectors = np.linalg.eigh(variance / np.outer(lengths, lengths))
    kept = values > 1e-8
    statistic = float(np.sum(((score / lengths) @ vectors[:, kept]) ** 2 / values[kept]))
    return statistic, int(kept.sum()), float(chdtrc(kept.sum(), statistic))


def with_periods(formula: Formula, terms: Sequence[Term], change: float) -> Formula:
    """With a further ratio for each of these terms after that time."""
    known = (factor for term in formula.terms for factor in term if is_period(factor))
    period = next(known, None) or parse_expression(f"after({change:.12g})", str)
    return formula.with_terms([*formula.terms, *((*term.factors, period) for term in terms)])


def clock_slopes(fit: Fit) -> Floats:
    """For each of the sample's events, the logarithm of its hazard then over its cumulative hazard. Added to
    the densities on a baseline's own clock, it makes those of two baselines comparable."""
    fit = refit_on_sample(fit)
    found = fit.solution.detail
    assert isinstance(found, CoxFit)
    hazards = found.hazards
    then, so_far = found.by_row(
        np.column_stack([hazards.risk * hazards.sets.at_last(hazards.steps), hazards.expected()])
    ).T
    slopes = np.log(np.where(then > 0, then, 1) / np.where(then > 0, so_far, 1))
    return np.asarray(
        pd.Series(slopes, np.concatenate([block.row for block in fit.blocks]))
        .groupby(level=0)
        .first()[fit.sample.row]
    )
