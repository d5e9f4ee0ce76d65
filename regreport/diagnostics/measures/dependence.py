"""Columns that group or order the errors, though nobody declared them.

A coefficient is Σ aᵢeᵢ. If errors within a group correlate at ρ, or errors k rows apart at ρᵏ, its
variance gains the products of those pairs of a. That gain is the consequence; the correlation's test is the
evidence.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from regreport.core.arrays import Floats, Ints, is_constant_within
from regreport.core.rank import factorize
from regreport.core.triangle import triangle
from regreport.design.matrix import MANY_LEVELS
from regreport.diagnostics.measures.column_kinds import TIME_NAME, is_measurement, is_named_as_groups
from regreport.diagnostics.measures.consequences import NOTICED_RATIO
from regreport.diagnostics.measures.correlation import (
    MANY_GROUPS,
    Correlation,
    intraclass,
    lag_correlation,
    serial_gain,
    variance_seen,
)
from regreport.diagnostics.measures.slopes import SharedSlope, shared_slopes
from regreport.diagnostics.repairs.base import MeanRepair, State
from regreport.diagnostics.search.loop import Search
from regreport.diagnostics.search.trial import Trial
from regreport.diagnostics.search.workspace import MOST_TIED
from regreport.estimators.blocks import Block
from regreport.estimators.problem import driver_values
from regreport.inference.fit import Fit

# Over all the columns tried: for a finding to be sure, and to be worth a word.
SURE, SUGGESTIVE = 0.01, 0.1
SUGGESTIVE_SLOPE = 0.03  # lower, since a chance spread of slopes always looks large enough to matter
# By how much a standard error must be too small, or needlessly large, to matter.
TOO_SMALL, TOO_LARGE = NOTICED_RATIO, 1.4
# Fewer levels than this are categories that the model leaves out, rather than a sample of groups.
LEAST_GROUPS, LEAST_TIMES = 4, 12
MANY_CATEGORIES = 12
PLAIN_CORRELATION = 0.5  # that a number such as age needs, before it is taken to name groups
TRACKS_RESPONSE = 0.7  # the rank correlation past which such a number is another measure of the response
EVEN_SIZES = 0.4  # their standard deviation over their mean
TAMED = 3.5  # standard deviations, so that no one row makes a correlation
LEAST_KNOWN = 0.9  # of the rows, that must have a value in the column
MOST_GROUPS, MOST_GROUPS_SAMPLED = 0.6, 0.95  # to a row; a sample leaves many alone in their group
EVEN_GAP, MOSTLY_EVEN = 0.15, 0.7  # how far a gap in time may stray from the usual, and for what share
SORTED = 0.95  # the rank correlation with the response of a column that only numbers sorted rows


@dataclass(frozen=True)
class Tie:
    """How one column ties errors together."""

    column: str
    groups: int  # 0 for an order in time
    correlation: float
    p_value: float  # multiplied by the number of columns tried
    ratio: float  # the true standard error over the reported one, where they differ most
    label: str  # of that coefficient
    is_complete: bool = True
    curved: bool = False  # whether it vanishes with the repairs of the mean
    is_measure: bool = False  # a number whose name does not suggest groups
    slope: SharedSlope | None = None  # where the groups differ in a slope, rather than in their level
    # For columns added to the model: how far the tie that is left inflates their gain by chance.
    inflation: Callable[[Floats], float] = lambda _: 1.0

    @property
    def matters(self) -> bool:
        return self.ratio >= TOO_SMALL or self.ratio <= 1 / TOO_LARGE

    @property
    def is_sure(self) -> bool:
        return self.p_value < SURE

    @property
    def is_strong(self) -> bool:
        """Whatever it does to the standard errors."""
        return self.correlation >= PLAIN_CORRELATION and self.is_sure and not self.is_measure

    @property
    def fails(self) -> bool:
        # Groups that already have a random term are a sample, however few.
        are_few = 0 < self.groups < MANY_GROUPS and not self.slope
        return self.matters and self.is_sure and not self.curved and not are_few

    @property
    def rank(self) -> tuple[float, ...]:
        """The gravest first. A measurement that is constant within groups only stands in for their name."""
        return (
            not self.fails,
            not self.matters,
            not (self.matters or self.is_strong),
            self.is_measure,
            -self.ratio if self.ratio > 1 else self.ratio - 1,
        )


@dataclass(frozen=True)
class Dependence:
    tried: tuple[str, ...]
    found: tuple[Tie, ...]  # those that are at least suggestive, the gravest first


def find_dependence(fit: Fit, search: Search) -> Dependence:
    space, roles = search.start.space, fit.dataset.roles
    declared = set(replace(roles, predictors=()).required)
    columns = {
        name: driver_values(column, space.frame)
        for name, column in fit.dataset.columns.items()
        if name not in declared and name in space.frame
    }
    groupings = [name for name, values in columns.items() if _may_group(fit, name, values, space.block)]
    orders = [
        name
        for name, values in columns.items()
        if not roles.time and _may_order(fit, name, values, space.block.y)
    ]
    fixed = [
        name
        for name in (*fit.options.absorb, *fit.design.formula.predictors)
        if _has_fixed_effects(fit, name)
    ]
    tried, slopes = (*groupings, *orders, *fixed), list(shared_slopes(fit, space))
    if not (tried or slopes) or roles.freq:
        return Dependence((), ())
    finder = TieFinder(fit, search, len(tried))
    found = [
        *(finder.in_slopes(slope, len(slopes)) for slope in slopes),
        *map(finder.beyond_fixed_effects, fixed),
        *(finder.within_groups(name, columns[name]) for name in groupings if name not in orders),
        *(finder.along(name, columns[name]) for name in orders),
    ]
    return Dependence(tried, tuple(sorted(filter(None, found), key=lambda tie: tie.rank)))


class TieFinder:
    """Each method gives a column's tie, if the evidence for one is at least suggestive."""

    def __init__(self, fit: Fit, search: Search, tried: int) -> None:
        self.fit, self.space, self.tried = fit, search.start.space, tried
        repaired = search.trials(State((*search.given.repairs, *search.best.state.all(MeanRepair))))
        self.errors = tamed_errors(search.start), tamed_errors(repaired)
        self.basis, self.shares, self.labels, self.reported = _shares(fit, search.start)

    def beyond_fixed_effects(self, name: str) -> Tie | None:
        """Their mean errors are zero by construction, so only the scores can show what ties them."""
        codes, scores = pd.factorize(self.space.frame[name])[0], self.shares * self.errors[0][:, None]
        groups = int(codes.max()) + 1
        ratios = np.sqrt(_squared_sums(scores, codes) / (np.sum(scores**2, axis=0) + 1e-300))
        statistic = (groups - 1) * ratios.max() ** 2 * (1 - groups / len(codes))
        chance = float(chdtrc(groups - 1, statistic)) * len(ratios)
        tie = Tie(
            name, groups, np.nan, chance * self.tried, float(ratios.max()), self.labels[ratios.argmax()]
        )
        return tie if chance < SUGGESTIVE else None

    def in_slopes(self, slope: SharedSlope, tried: int) -> Tie | None:
        (p, inflation), (after, _) = map(slope.test, self.errors)
        fit, column = self.fit, slope.column
        # Only the part of the estimate that comes from within the groups is inflated.
        squares = slope.squares.sum() * fit.dataset.rows_used / len(self.space)
        within = np.fmin(squares * (fit.covariance.errors[column] / fit.scale) ** 2, 1)
        tie = Tie(
            ":".join(slope.random.by),
            slope.groups,
            np.nan,
            p * tried,
            float(np.sqrt(1 + within * max(inflation - 1, 0))),
            fit.design.labels[column],
            curved=after > 2 * SUGGESTIVE,
            slope=slope,
        )
        return tie if tie.p_value < SUGGESTIVE_SLOPE else None

    def along(self, name: str, values: Floats) -> Tie | None:
        order = np.argsort(values, kind="stable")[: np.isfinite(values).sum()]

        def gain(shares: Floats, rho: float) -> Floats:
            return serial_gain(shares[order], rho)

        own, after = (lag_correlation(errors[order]) for errors in self.errors)
        if own[1] * self.tried >= SUGGESTIVE:
            return None
        return self._tie(name, 0, own, after, gain, variance_seen(self.basis[order], own[0]))

    def within_groups(self, name: str, values: Floats) -> Tie | None:
        known, block, is_measure = (
            np.flatnonzero(np.isfinite(values)),
            self.space.block,
            is_measurement(self.fit, name),
        )
        codes = np.unique(values[known], return_inverse=True)[1]
        groups = int(codes.max()) + 1
        # A number that the errors follow smoothly is a predictor that was left out.
        own, after = (intraclass(e[known], codes, values[known] if is_measure else None) for e in self.errors)
        is_laid_out = _is_laid_out(values[known], block.row[known])
        is_amount = is_measure and not _is_numbered(values[known])
        if is_amount and abs(_rank_correlation(values, block.y)) > TRACKS_RESPONSE:
            return None
        if is_amount and not is_laid_out:
            # Small groups with a wide spread inflate the intraclass correlation, but not that of pairs.
            errors = self.errors[0][known, None]
            pairs = np.sum(np.bincount(codes) ** 2) - len(codes)
            if min(own[0], (_squared_sums(errors, codes)[0] - np.sum(errors**2)) / pairs) < PLAIN_CORRELATION:
                return None
        within = np.arange(len(known)) if block.cluster is None else pd.factorize(block.cluster[known])[0]

        def gain(shares: Floats, rho: float) -> Floats:
            return rho * (
                _squared_sums(shares[known], codes) - _squared_sums(shares[known], within * groups + codes)
            )

        # A predictor that is the same throughout each group is a reason to look, whatever else was tried.
        by_design = any(
            is_constant_within(feature.values[known], codes)
            for other, feature in self.space.features.items()
            if other != name
        )
        # A few uneven levels, mixed through the file, describe the rows, as marital status does. They were
        # not sampled, and leaving such a column out does not tie the errors.
        if groups < MANY_CATEGORIES and not (by_design or is_laid_out or is_named_as_groups(self.fit, name)):
            return None
        tie, chance = self._tie(name, groups, own, after, gain), own[1] * (1 if by_design else self.tried)
        return replace(tie, p_value=chance, is_measure=is_measure) if chance < SUGGESTIVE else None

    def _tie(
        self,
        name: str,
        groups: int,
        own: Correlation,
        after: Correlation,
        gain: Callable[[Floats, float], Floats],
        seen: float = 1.0,
    ) -> Tie:
        (rho, p), dataset = own, self.fit.dataset
        # A sample holds this many times fewer of a row's fellows.
        thinned = dataset.rows_used / len(self.space) if groups else 1
        least = max(1 - abs(rho), 0.01)
        ratios = np.sqrt(np.maximum((1 + thinned * gain(self.shares, rho) / self.reported) / seen, least**2))
        worst = int(ratios.argmax() if ratios.max() >= TOO_SMALL else np.abs(np.log(ratios)).argmax())
        return Tie(
            name,
            groups,
            rho,
            p * self.tried,
            float(ratios[worst]),
            self.labels[worst],
            is_complete=not (
                dataset.sample[name].hasnans or (dataset.sampled and dataset.columns[name].missing)
            ),
            curved=after[1] > 2 * SUGGESTIVE,
            inflation=lambda added: max(1 + float(gain(added, after[0]).sum() / np.sum(added**2)), 1),
        )


def _rank_correlation(values: Floats, y: Floats) -> float:
    return float(pd.Series(values).rank().corr(pd.Series(y).rank()))


def _is_laid_out(values: Floats, rows: Ints) -> bool:
    """Groups of about one size, or in runs."""
    sizes = np.unique(values, return_counts=True)[1]
    return bool(sizes.std() <= EVEN_SIZES * sizes.mean() or _is_in_runs(values, rows))


def _is_in_runs(values: Floats, rows: Ints) -> bool:
    """Each value fills one or two stretches of the file."""
    return bool(np.count_nonzero(np.diff(values[np.argsort(rows)])) < 2 * len(np.unique(values)))


def _is_numbered(values: Floats) -> bool:
    """From 0 or 1, without gaps."""
    distinct = np.unique(values)
    return bool(distinct[0] in (0, 1) and np.ptp(distinct) + 1 == len(distinct))


def tamed_errors(trial: Trial) -> Floats:
    block = trial.space.block
    errors = block.family.linearize(block.y, block.weight, trial.predictor).residual[: len(block)]
    return np.clip(errors / (errors.std() or 1), -TAMED, TAMED)


def _shares(fit: Fit, start: Trial) -> tuple[Floats, Floats, list[str], Floats]:
    """An orthonormal basis, each row's a for each slope, their labels, and each one's reported variance."""
    rows = fit.sample.take(start.space.places)
    x = rows.x * rows.linearize(fit.solution.coefficients).mixing[0, 0][:, None]
    varies = fit.solution.estimable & (np.ptp(rows.original.x, axis=0) > 0)
    # The levels of fixed effects are nobody's conclusion.
    few = np.array([len(fit.design.term_of(column).columns) < MANY_LEVELS for column in range(len(varies))])
    columns = np.flatnonzero(
        next(mask for mask in (varies & few, varies, fit.solution.estimable) if mask.any())
    )
    root = factorize(triangle(x)).root
    basis = x @ root
    shares = basis @ root[columns].T
    reported = np.sum(shares**2, axis=0) + 1e-300
    if fit.covariance.kind in ("cluster", "CR2", "HAC"):
        own, classical = (found.errors[columns] for found in (fit.covariance, fit.covariance_as("classical")))
        reported *= np.fmax(own / np.where(classical > 0, classical, np.nan), 1) ** 2
    return (
        basis,
        shares,
        [fit.design.labels[column].replace("Intercept", "the intercept") for column in columns],
        reported,
    )


def _squared_sums(shares: Floats, codes: Ints) -> Floats:
    return np.asarray((pd.DataFrame(shares).groupby(codes).sum().to_numpy() ** 2).sum(axis=0))


def _has_fixed_effects(fit: Fit, name: str) -> bool:
    is_factor = name in fit.options.absorb or fit.design.is_categorical(name)
    levels = (
        fit.dataset.sample[name].nunique()
        if is_factor and fit.covariance.kind in ("classical", "HC1", "HC2", "HC3")
        else 0
    )
    return bool(MANY_LEVELS <= levels <= len(fit.sample) / 3 and fit.estimator.has_sandwich)


def _may_group(fit: Fit, name: str, values: Floats, block: Block) -> bool:
    known = np.isfinite(values)
    if (
        known.mean() < LEAST_KNOWN
        or np.any(values[known] % 1)
        # What the errors make of a measurement in the formula is a matter of shape.
        or (
            name in fit.design.formula.predictors
            and (fit.design.is_categorical(name) or is_measurement(fit, name))
        )
    ):
        return False
    levels, codes = np.unique(values[known], return_inverse=True)
    is_label = not is_measurement(fit, name) or (
        _is_numbered(values[known]) and _is_in_runs(values[known], block.row[known])
    )
    if (
        not (LEAST_GROUPS if is_label else MANY_GROUPS)
        <= len(levels)
        <= known.sum() * (MOST_GROUPS_SAMPLED if fit.dataset.sampled else MOST_GROUPS)
    ):
        return False
    return not is_constant_within(block.y[known], codes)  # as a recoding of the response would be


def _may_order(fit: Fit, name: str, values: Floats, y: Floats) -> bool:
    kind, known = fit.dataset.columns[name].kind, np.isfinite(values)
    gaps = np.diff(np.sort(values[known]))
    if (
        kind == "text"
        or known.mean() < LEAST_KNOWN
        or len(gaps) < LEAST_TIMES
        or np.mean(gaps == 0) > MOST_TIED
    ):
        return False
    is_even = np.mean(np.abs(gaps / np.median(gaps) - 1) < EVEN_GAP) > MOSTLY_EVEN or fit.dataset.sampled
    if kind == "date" or (TIME_NAME.search(name) and is_even):
        return True
    is_sorted = abs(_rank_correlation(values, y)) > SORTED
    return bool(
        is_even
        and not (
            is_sorted
            or np.any(values[known] % 1)
            or name in fit.design.formula.predictors
            or fit.dataset.sampled
        )
    )
