"""How far groups or an order tie the errors together.

A coefficient is Σ aᵢeᵢ. If errors within a group correlate at ρ, or errors k rows apart at ρᵏ, its
variance gains the products of those pairs of a. That gain is the consequence; the correlation's test is the
evidence.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import chdtrc, fdtrc, ndtri

from regreport.core.arrays import Floats, Ints, is_constant_within
from regreport.core.rank import factorize
from regreport.core.triangle import triangle
from regreport.design.matrix import MANY_LEVELS
from regreport.diagnostics.search.trial import Trial
from regreport.diagnostics.search.workspace import Workspace, orthonormal
from regreport.diagnostics.structure.correlation import (
    Correlation,
    group_gain,
    group_sums,
    intraclass,
    lag_correlation,
    serial_gain,
    tamed_errors,
    variance_seen,
)
from regreport.diagnostics.structure.layout import Grouping, Ordering, codes_of
from regreport.diagnostics.structure.slopes import SharedSlope
from regreport.diagnostics.thresholds import (
    ERROR_RATIO,
    FEW_CLUSTERS,
    FEW_GROUPS,
    MANY_CLUSTERS,
    MANY_GROUPS,
    NEEDLESS_RATIO,
    NOTICED_RATIO,
    PLAIN_RHO,
    REPEATS_RHO,
    SUGGESTIVE,
    SURE,
    UNIT_RATIO,
)
from regreport.estimators.noise.joint import autocorrelation
from regreport.inference.fit import Fit

SUGGESTIVE_SLOPE = 0.03  # a chance spread of slopes always looks large enough to matter
SMOOTH_MEANS = 0.6  # the correlation of neighbouring groups' means
SORTED, UNEXPLAINED = 0.9, 0.1  # of the steps that go one way; of the response's variance


@dataclass(frozen=True)
class Tie:
    kind: Literal["groups", "order", "slope", "fixed"]  # the last are groups that have fixed effects
    by: tuple[str, ...]
    groups: int
    correlation: float
    p_value: float  # multiplied by the number of columns tried
    ratio: float  # the true standard error over the reported one, where they differ most
    label: str  # of that coefficient; empty for the mean of all rows
    gain: float = 0.0  # in log-likelihood
    by_design: bool = False
    is_unit: bool = True  # whether such groups could be what was sampled
    slope: SharedSlope | None = None
    is_panel: bool = False  # whether several series share the order

    @property
    def column(self) -> str:
        return ":".join(self.by)

    @property
    def matters(self) -> bool:
        return (
            self.ratio >= (UNIT_RATIO if self.by_design else NOTICED_RATIO)
            or self.ratio <= 1 / NEEDLESS_RATIO
        )

    @property
    def is_sure(self) -> bool:
        return self.p_value < SURE

    @property
    def fails(self) -> bool:
        """Groups that were treated as wholes are the unit of that comparison, whatever the p-value."""
        return self.matters and (self.by_design or (self.is_sure and self.is_unit))


class TieMeter:
    """Each method gives a tie, if the evidence for one is at least suggestive."""

    def __init__(self, fit: Fit, flexible: Trial, tried: int) -> None:
        self.fit, self.space, self.tried, self.flexible = fit, flexible.space, tried, flexible
        self.errors, self.spent = tamed_errors(flexible), flexible.local[1][: len(self.space)]
        self.basis, self.shares, self.labels = _shares(fit, self.space)

    def within(self, grouping: Grouping, unit: Ints | None = None) -> Tie | None:
        """Beyond any `unit` that is allowed for already."""
        codes, is_unit = grouping.codes, grouping.is_label and grouping.groups >= FEW_GROUPS
        rho, chance = self._intraclass(grouping, unit)
        by_design = grouping.by_design and unit is None and rho > 0
        if not by_design and (
            chance * self.tried >= SUGGESTIVE
            or (not grouping.is_label and rho < PLAIN_RHO)
            or _follows_number(self.errors, grouping)
        ):
            return None
        alone = np.arange(len(codes)) if unit is None else unit
        shares = np.column_stack([self.shares, np.ones(len(codes))])
        plain = np.sum(shares**2, axis=0) + 1e-300
        reported = plain if unit is None else np.maximum(self._clustered(shares, unit), plain)
        # A sample holds this many times fewer of a row's fellows.
        thinned = self.fit.dataset.rows_used / len(codes)
        pairs = _squared_sums(shares, codes) - _squared_sums(shares, alone * (codes.max() + 1) + codes)
        variances = np.maximum(1 + thinned * rho * pairs / reported, max(1 - rho, 0.01) ** 2)
        if rho >= REPEATS_RHO:  # slopes that differ between the groups may undo what their levels save
            variances = np.where(
                variances < 1, np.maximum(variances, self._clustered(shares, codes) / reported), variances
            )
        ratio, label = self._worst(np.sqrt(variances[:-1]))
        if rho >= REPEATS_RHO and 1 / NEEDLESS_RATIO < ratio < NOTICED_RATIO and unit is None:
            ratio, label = float(np.sqrt(variances[-1])), ""
        is_plain = rho >= PLAIN_RHO or (rho >= REPEATS_RHO and bool(label) and ratio >= ERROR_RATIO)
        if unit is None and grouping.groups < MANY_GROUPS and not by_design:
            # A few uneven levels that tie the errors loosely describe the rows, as marital status does.
            if not (grouping.is_even or is_plain):
                return None
            is_unit |= grouping.is_even and is_plain
        if unit is not None:  # errors clustered twice over, or more coarsely, are rougher
            is_crossed = not is_constant_within(codes, unit)
            is_unit &= (
                grouping.groups >= (FEW_CLUSTERS if is_crossed else MANY_GROUPS)
                and ratio >= ERROR_RATIO
                and (grouping.is_even or grouping.by_design or not is_crossed)
            )
        gain = group_gain(self.errors, codes, rho) + 1e-6 * (grouping.numbers is None or grouping.is_even)
        return Tie(
            "groups",
            grouping.by,
            grouping.groups,
            rho,
            chance * self.tried,
            ratio,
            label,
            gain,
            by_design,
            is_unit,
        )

    def along(self, ordering: Ordering, groupings: Sequence[tuple[str, ...]]) -> Tie | None:
        """`groupings` are those that tie the errors. They account for an order that stops at their
        borders."""
        order = ordering.order
        errors, y = self.errors[order], self.flexible.y
        rho, chance = lag_correlation(errors)
        # The working response of a censored model hides the times, by which such files are often sorted.
        typed = self.space.frame[list(self.fit.dataset.roles.response)].select_dtypes("number")
        times = [typed[name].to_numpy(float) for name in typed if typed[name].nunique() > FEW_GROUPS]
        is_sorted = any(
            _is_sorted(own[order]) for own in (y, *(times if self.fit.family.is_censored else ()))
        )
        if chance * self.tried >= SUGGESTIVE or (
            is_sorted and np.var(y - self.flexible.fitted) > UNEXPLAINED * np.var(y)
        ):
            return None
        for by in groupings:
            codes = codes_of(self.space.frame, by)
            if by == ordering.by[:1] and codes.max() + 1 < FEW_GROUPS:  # a few years have too few to tell
                continue
            across = (errors[1:] * errors[:-1])[np.diff(codes[order]) != 0]
            if across.mean() < rho / 2 or across.mean() * np.sqrt(len(across)) < 1:
                return None
        variances = 1 + serial_gain(self.shares[order], rho) / (np.sum(self.shares**2, axis=0) + 1e-300)
        ratios = np.sqrt(
            np.maximum(variances / variance_seen(self.basis[order], rho), max(1 - rho, 0.01) ** 2)
        )
        gain = -len(order) / 2 * float(np.log1p(-(rho**2)))
        worst, chance = self._worst(ratios), chance * self.tried
        return Tie("order", ordering.by, 0, rho, chance, *worst, gain, is_panel=ordering.is_panel)

    def beyond_fixed_effects(self, name: str) -> Tie | None:
        """Their mean errors are zero by construction, so only the scores can show what ties them."""
        codes = codes_of(self.space.frame, [name])
        groups, own = int(codes.max()) + 1, np.sum((self.shares * self.errors[:, None]) ** 2, axis=0)
        ratios = np.sqrt(self._clustered(self.shares, codes) / (own + 1e-300))
        statistic = (groups - 1) * ratios.max() ** 2 * (1 - groups / len(codes))
        chance = float(chdtrc(groups - 1, statistic)) * len(ratios)
        tie = Tie(
            "fixed",
            (name,),
            groups,
            np.nan,
            chance * self.tried,
            float(ratios.max()),
            self.labels[ratios.argmax()],
        )
        return tie if chance < SUGGESTIVE else None

    def in_slopes(self, slope: SharedSlope, tried: int) -> Tie | None:
        (chance, inflation), fit, column = slope.test(self.errors), self.fit, slope.column
        # Only the part of the estimate that comes from within the groups is inflated.
        squares = slope.squares.sum() * fit.dataset.rows_used / len(self.space)
        within = np.fmin(squares * (fit.covariance.errors[column] / fit.scale) ** 2, 1)
        ratio, label = float(np.sqrt(1 + within * max(inflation - 1, 0))), fit.design.labels[column]
        tie = Tie(
            "slope", slope.random.by, slope.groups, np.nan, chance * tried, ratio, label, ratio, slope=slope
        )
        return tie if tie.p_value < SUGGESTIVE_SLOPE else None

    def _intraclass(self, grouping: Grouping, unit: Ints | None) -> Correlation:
        errors, codes, spent = self.errors, grouping.codes, self.spent
        if unit is not None and is_constant_within(unit, codes):
            return 0.0, 1.0
        if unit is not None and is_constant_within(codes, unit):
            errors, first = (
                np.bincount(unit, errors) / np.bincount(unit),
                np.unique(unit, return_index=True)[1],
            )
            rho, chance = intraclass(
                errors, codes[first], group_sums(spent, unit) / np.sqrt(np.bincount(unit))[:, None]
            )
            return rho * float(errors.var()), chance
        if unit is not None:
            errors = errors - (np.bincount(unit, errors) / np.bincount(unit))[unit]
        if grouping.by[1:]:  # what either column does alone is no sign of their cells
            own = [codes_of(self.space.frame, [name]) for name in grouping.by]
            dummies = np.hstack([part[:, None] == np.arange(part.max() + 1) for part in own])
            spent = orthonormal(np.hstack([spent, dummies]))
            errors = errors - spent @ (spent.T @ errors)
        rho, chance = intraclass(errors, codes, spent)
        return rho * (1 if unit is None else float(errors.var())), chance

    def _clustered(self, shares: Floats, codes: Ints) -> Floats:
        return _squared_sums(shares * self.errors[:, None], codes)

    def _worst(self, ratios: Floats) -> tuple[float, str]:
        worst = int(ratios.argmax() if ratios.max() >= UNIT_RATIO else np.abs(np.log(ratios)).argmax())
        return float(ratios[worst]), self.labels[worst]


def _is_sorted(values: Floats) -> bool:
    steps = np.diff(values)
    return bool(max(np.mean(steps >= 0), np.mean(steps <= 0)) > SORTED)


def _follows_number(errors: Floats, grouping: Grouping) -> bool:
    """Groups whose means follow a trend or a season in their number are a predictor that was left out."""
    if grouping.numbers is None:
        return False
    known = grouping.codes < grouping.groups
    codes, sizes = grouping.codes[known], np.bincount(grouping.codes[known])
    means = np.bincount(codes, errors[known] - errors[known].mean()) / np.sqrt(sizes)
    ranks = (np.cumsum(sizes) - sizes / 2) / sizes.sum() - 0.5
    trend = orthonormal(np.vander(ranks, 2 + (len(sizes) >= FEW_GROUPS)) * np.sqrt(sizes)[:, None])
    spent, spare = trend.shape[1] - 1, len(sizes) - trend.shape[1]
    explained = float(np.sum((trend.T @ means) ** 2))
    left = max(float(means @ means) - explained, 1e-300)
    is_trend = explained > left and fdtrc(spent, spare, explained / spent / (left / spare)) < SURE
    if len(sizes) >= MANY_CLUSTERS:  # so many means that run on, as those of days do, are tied all the more
        return bool(is_trend)
    return bool(is_trend or autocorrelation(means) > max(SMOOTH_MEANS, -ndtri(SURE) / np.sqrt(len(sizes))))


def _shares(fit: Fit, space: Workspace) -> tuple[Floats, Floats, list[str]]:
    """An orthonormal basis, each row's a for each slope, and their labels."""
    rows = fit.sample.take(space.places)
    x = rows.x * rows.linearize(fit.solution.coefficients).mixing[0, 0][:, None]
    varies = (
        fit.solution.estimable
        & (np.ptp(rows.original.x, axis=0) > 0)
        & ~(fit.design.baselines | fit.design.late)
    )
    # The levels of fixed effects are nobody's conclusion.
    few = np.array([len(fit.design.term_of(column).columns) < MANY_LEVELS for column in range(len(varies))])
    columns = np.flatnonzero(
        next(mask for mask in (varies & few, varies, fit.solution.estimable) if mask.any())
    )
    root = factorize(triangle(x)).root
    basis = x @ root
    return (
        basis,
        basis @ root[columns].T,
        [fit.design.labels[column] if varies[column] else "" for column in columns],
    )


def _squared_sums(shares: Floats, codes: Ints) -> Floats:
    return np.asarray((group_sums(shares, codes) ** 2).sum(axis=0))
