"""The gap between treated units and the rest, period by period, and what it means for the estimate."""

from dataclasses import dataclass, replace
from functools import cached_property
from operator import add
from typing import Any, Literal

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats, Ints, is_constant_within
from regreport.data.hashing import factorized
from regreport.data.subsets import sample_only
from regreport.design.formula import RandomTerm
from regreport.design.groups import group_keys
from regreport.estimators.blocks import Block, stack
from regreport.estimators.designs.differences import Untreated
from regreport.estimators.designs.panel import Panel, fixed_effects
from regreport.estimators.groups.dummies import Layout
from regreport.estimators.groups.rows import MAX_CELLS, Grouping
from regreport.inference.clusters import Reference
from regreport.inference.fit import Fit

MOST_BEFORE, MOST_AFTER = 12, 40  # periods that have a row each; the last takes in those beyond it
LEAST_CARRIERS = 2.5  # clusters, in effect, for a standard error
MOST_COHORTS = 200


@dataclass(frozen=True)
class Gap:
    """NaN where too few units carry it."""

    estimate: float = np.nan
    std_error: float = np.nan
    conf_low: float = np.nan
    conf_high: float = np.nan
    p_value: float = np.nan


@dataclass(frozen=True)
class Step:
    time: int  # in periods; 0 is the first that is treated
    is_pooled: bool  # with those further out
    units: int
    gap: Gap

    def to_json(self) -> dict[str, Any]:
        own = {"term": str(self.time), "time": self.time, "pooled": self.is_pooled, "units": self.units}
        return own | vars(self.gap)


@dataclass(frozen=True)
class Comparisons:
    """The two-by-two differences of one kind, of which two-way fixed effects are an average."""

    against: Literal["never", "later", "earlier"]  # when the units that serve as controls are treated
    weight: float
    estimate: float


class EventStudy:
    """On the scale of the linear predictor, by one Newton step where that is not least squares. Errors are
    clustered by unit, or by the fit's clusters if those hold whole units."""

    def __init__(self, fit: Fit, panel: Panel) -> None:
        effects = fixed_effects(fit.design, fit.options)
        names = [name for name, term in effects.items() if not term or name in (panel.unit, panel.time)]
        own = np.ones(len(fit.design.names), bool)
        for term in filter(None, map(effects.get, names)):
            own[term.columns] = False
        self.on_sample = fit.dataset.rows_used * (own.sum() + MOST_BEFORE) > MAX_CELLS
        dataset = sample_only(fit.dataset) if self.on_sample else fit.dataset
        maker, coefficients = fit.problem.block_of, fit.solution.coefficients

        def read(frame: pd.DataFrame) -> list[tuple[Any, ...]]:
            rows = maker(frame)
            local, x = rows.linearize(coefficients), rows.x[:, own]
            root = np.maximum(local.mixing[0, 0], 1e-100)
            working = replace(
                rows, x=x, y=x @ coefficients[own, 0] + local.residual / root, weight=root * root
            )
            return [(working, *(group_keys(frame, [name]) for name in names))]

        blocks, *keys = zip(*dataset.rows.reduce(read, add), strict=True)
        self.rows, self.panel, self.level = stack(blocks), panel, fit.options.level
        groupings = [
            Grouping(
                RandomTerm((name,)), *factorized(np.concatenate(parts))[::-1], np.ones((len(self.rows), 1))
            )
            for name, parts in zip(names, keys, strict=True)
        ]
        self.layout = Layout(sorted(groupings, key=lambda grouping: -len(grouping.keys)))
        self.column, self.timing = (
            int(own[: panel.column].sum()),
            panel.timing(fit.design, panel.frames(dataset)),
        )
        timing, declared = self.timing, self.rows.cluster
        is_coarser = declared is not None and is_constant_within(declared, timing.units)
        self.clusters: Ints = pd.factorize(declared)[0] if is_coarser else timing.units
        self.first = Untreated(self.rows, timing.untreated, self.layout)
        self.counted = timing.treated & ~timing.lapsed & self.first.is_known
        self.takers = np.bincount(timing.units, self.counted)[timing.units] > 0
        self.since = np.clip(timing.periods - timing.starts, -MOST_BEFORE, MOST_AFTER)

    @property
    def treated_units(self) -> int:
        return self.timing.count_units(self.takers)

    @property
    def control_units(self) -> int:
        """Those that are untreated in every row that is used."""
        return self.timing.count_units(self.timing.untreated & ~self.takers)

    @property
    def cohorts(self) -> int:
        return len(np.unique(self.timing.starts[self.takers]))

    @property
    def periods_before(self) -> int:
        """The most that any treated unit has."""
        before = pd.Series(self.timing.periods[self._is_before]).groupby(self.timing.units[self._is_before])
        return int(before.nunique().max()) if self._is_before.any() else 0

    @cached_property
    def shares(self) -> Floats | None:
        """Of each response in the mean effect; None where the untreated rows cannot give that."""
        if not self.counted.any():
            return None
        shares = self.first.shares_of_mean(self.rows.weight * self.counted)
        return shares if self.first.is_unbiased(shares, self.column) else None

    @cached_property
    def effect(self) -> Gap:
        return Gap() if self.shares is None else self._mean(self.rows.weight * self.counted)

    @cached_property
    def after(self) -> tuple[Step, ...]:
        """The treated rows' mean miss, by the time since treatment."""
        times = np.unique(self.since[self.counted]) if self.shares is not None else ()
        each = ((time, self.counted & (self.since == time)) for time in times)
        return tuple(self._step(time, rows, self._mean(self.rows.weight * rows)) for time, rows in each)

    @cached_property
    def before(self) -> tuple[Step, ...]:
        """From dummies for the time until treatment, fitted to the untreated rows. They are taken about their
        mean, which is the baseline that the later gaps have."""
        times = np.unique(self.since[self._is_before])
        if len(times) < 2 or self.shares is None:
            return ()
        dummies = self._is_before[:, None] & (self.since[:, None] == times)
        wider, size = self._with(dummies[:, :-1]), self.rows.x.shape[1]
        if not wider.fit.kept[size:].all():
            return ()
        sizes = self.rows.weight @ dummies
        contrasts = np.pad((np.eye(len(times)) - sizes / sizes.sum())[:, :-1], [(0, 0), (size, 0)])
        return tuple(
            self._step(time, rows, self._gap(wider.shares_of(contrast), wider.residuals))
            for time, rows, contrast in zip(times, dummies.T, contrasts, strict=True)
        )

    @property
    def steps(self) -> tuple[Step, ...]:
        return (*self.before, *self.after)

    @cached_property
    def drift(self) -> Gap:
        """The estimate with no effect, if a straight trend in the gap before treatment went on."""
        if self.shares is None:
            return Gap()
        trend = self.takers * (self.timing.times - self.timing.times.mean())
        wider = self._with(trend[:, None])
        if not wider.fit.kept[-1]:
            return Gap()
        return self._gap(
            wider.shares_of(np.eye(len(wider.fit.kept))[-1] * (self.shares @ trend)), wider.residuals
        )

    @cached_property
    def shift(self) -> Gap:
        """Two-way fixed effects less the mean effect."""
        if self.shares is None:
            return Gap()
        usual = Untreated(self.rows, np.ones(len(self.rows), bool), self.layout)
        shares = usual.shares_of(np.eye(len(usual.fit.kept))[self.column]) - self.shares
        # The noise alone, without how the effect changes.
        noise, kind = self.first.residuals, pd.factorize(np.where(self.timing.untreated, -1, self.since))[0]
        noise = (
            noise - (np.bincount(kind, self.rows.weight * noise) / np.bincount(kind, self.rows.weight))[kind]
        )
        return self._gap(shares, noise)

    @cached_property
    def comparisons(self) -> tuple[Comparisons, ...]:
        """Goodman-Bacon's decomposition, which is exact for a balanced panel with no other terms."""
        timing, weight = self.timing, self.rows.weight * ~self.timing.lapsed
        starts, cohort = np.unique(
            np.where(timing.has_untreated(timing.units), timing.starts, 0), return_inverse=True
        )
        if len(starts) > MOST_COHORTS:
            return ()
        periods = np.arange(timing.periods.max() + 1)
        sizes, totals = (
            np.bincount(cohort * len(periods) + timing.periods, values, len(starts) * len(periods)).reshape(
                len(starts), -1
            )
            for values in (weight, weight * self.first.residuals)
        )
        means, sums = totals / np.where(sizes > 0, sizes, np.nan), np.zeros((2, 3))
        kinds = np.where(np.isinf(starts), 0, 1)
        for own, start in enumerate(starts):
            is_earlier, gaps = starts < start, means[own] - means
            window = (is_earlier[:, None] == (periods >= starts[:, None])) & ~np.isnan(gaps)
            sides = window & (periods < start), window & (periods >= start)
            (earlier, later) = (side.sum(axis=1) for side in sides)
            pair = sizes[own].mean() * sizes.mean(axis=1)
            first, second = (np.sum(gaps, axis=1, where=side) for side in sides)
            for total, values in zip(sums, (earlier * later, earlier * second - later * first), strict=True):
                total += np.bincount(np.where(is_earlier, 2, kinds), pair * values, 3)
        names: tuple[Literal["never", "later", "earlier"], ...] = ("never", "later", "earlier")
        return tuple(
            Comparisons(name, float(size / sums[0].sum()), float(total / size))
            for name, size, total in zip(names, *sums, strict=True)
            if size > 0
        )

    @cached_property
    def heaviest(self) -> tuple[int, float, float]:
        """A row of the cluster that has most part in the estimate's variance, that share, and its pull."""
        shares = np.asarray(self.shares)
        residuals = self.first.residuals - self.effect.estimate * self.counted
        pulls = np.bincount(self.clusters, shares * residuals)
        most = int(np.abs(pulls).argmax())
        row = np.abs(shares * residuals * (self.clusters == most)).argmax()
        return (
            int(self.rows.row[row]),
            float(pulls[most] ** 2 / (pulls @ pulls or np.inf)),
            float(pulls[most]),
        )

    @property
    def carriers(self) -> float:
        return self._carriers(np.asarray(self.shares))

    @cached_property
    def _is_before(self) -> Any:
        return self.takers & self.timing.untreated

    def _with(self, columns: Floats) -> Untreated:
        rows: Block = replace(self.rows, x=np.hstack([self.rows.x, columns]))
        return Untreated(rows, self.timing.untreated, self.layout)

    def _step(self, time: float, rows: Any, gap: Gap) -> Step:
        is_pooled = bool(((self.timing.periods - self.timing.starts)[rows] != time).any())
        return Step(int(time), is_pooled, self.timing.count_units(rows), gap)

    def _mean(self, cases: Floats) -> Gap:
        mean = np.average(self.first.residuals, weights=cases)
        return self._gap(self.first.shares_of_mean(cases), self.first.residuals - mean * (cases > 0))

    def _carriers(self, shares: Floats) -> float:
        parts = np.bincount(self.clusters, shares**2 / self.rows.weight)
        return float(parts.sum() ** 2 / (parts @ parts or np.inf))

    def _gap(self, shares: Floats, residuals: Floats) -> Gap:
        """With m clusters in effect, the variance gains m/(m − 1), and has m − 1 degrees of freedom."""
        estimate, carriers = float(shares @ self.rows.y), self._carriers(shares)
        scores = np.bincount(self.clusters, shares * residuals)
        if carriers < LEAST_CARRIERS or not scores.any():
            return Gap(estimate)
        error = float(np.sqrt(scores @ scores * carriers / (carriers - 1)))
        reference = Reference(carriers - 1)
        margin = float(reference.critical(self.level)) * error
        return Gap(
            estimate, error, estimate - margin, estimate + margin, float(reference.p_value(estimate / error))
        )
