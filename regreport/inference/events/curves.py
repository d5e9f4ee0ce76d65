"""Adjusted survival curves and the areas under them, averaged over the sample's rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from regreport.core.arrays import Floats
from regreport.estimators.cox.fit import CoxFit
from regreport.families.events.base import TimeToEvent
from regreport.families.events.curves import KaplanMeier, Spells, kaplan_meier
from regreport.families.events.reading import time_text
from regreport.families.events.scoring import spells_of
from regreport.inference.fit import Fit
from regreport.inference.margins import Margin, Setting, rows_under

MOST_STEPS, NODES = 200, 40


def times_family(fit: Fit) -> TimeToEvent:
    assert isinstance(fit.family, TimeToEvent)
    return fit.family


def ratio_names(fit: Fit, periods: int = 1) -> list[str]:
    name, change = fit.family.link.ratio.lower(), fit.design.change
    if periods < 2 or change is None:
        return [name]
    return [f"{name} {side} {time_text(change)}" for side in ("up to", "after")]


def sample_spells(fit: Fit) -> Spells:
    sample = fit.problem.sample
    return spells_of(sample.y, sample.entry, sample.weight)


def overall_curve(fit: Fit) -> KaplanMeier:
    """Of the sample."""
    return kaplan_meier(sample_spells(fit))


@dataclass(frozen=True)
class _Rows:
    x: Floats
    offset: Floats
    shares: Floats


def _rows(fit: Fit, setting: Setting | None) -> _Rows:
    x, offset, cases = rows_under(fit, setting)
    kept = cases > 0
    return _Rows(x[kept], offset[kept], cases[kept] / cases.sum())


def survival_curves(fit: Fit, settings: Sequence[Setting | None], times: Floats) -> Floats:
    """Settings × times. None leaves every row as it is."""
    if isinstance(found := fit.solution.detail, CoxFit):
        cumulative = found.until(found.hazards.steps, times)
        every = (_rows(fit, setting) for setting in settings)
        return np.array([rows.shares @ _survival(list(_risks(found, rows)), cumulative) for rows in every])
    family, curves = times_family(fit), []
    for rows in (_rows(fit, setting) for setting in settings):
        predictor = family.predictor(rows.x, fit.solution.coefficients, rows.offset)
        curves.append([rows.shares @ replace(family, horizon=t).mean(predictor) if t else 1.0 for t in times])
    return np.array(curves)


def restricted_means(fit: Fit, settings: Sequence[Setting]) -> Margin:
    """The area under each curve up to the horizon: the mean time without the event by then.

    For Cox's model the gradient goes on, after the coefficients, in independent errors of unit variance:
    those of the baselines' steps.
    """
    found = fit.solution.detail
    area = _Steps(found).area if isinstance(found, CoxFit) else lambda rows: _smooth_area(fit, rows)
    values, gradients = zip(*(area(_rows(fit, setting)) for setting in settings), strict=True)
    return Margin(np.array(values)[:, None], np.array(gradients)[:, None])


def _smooth_area(fit: Fit, rows: _Rows) -> tuple[float, Floats]:
    """By Gauss and Legendre's rule in the cube root of time, since a curve may fall steeply at first."""
    family, (nodes, weights) = times_family(fit), np.polynomial.legendre.leggauss(NODES)
    predictor, roots = family.predictor(rows.x, fit.solution.coefficients, rows.offset), (nodes + 1) / 2
    moments = [replace(family, horizon=family.horizon * root**3) for root in roots]
    widths = family.horizon * 1.5 * roots**2 * weights
    return (
        float(widths @ [rows.shares @ then.mean(predictor) for then in moments]),
        widths @ np.array([then.mean_gradient(predictor, rows.x, rows.shares)[0] for then in moments]),
    )


@dataclass(frozen=True)
class _Period:
    cell: np.ndarray
    centred: Floats
    risk: Floats  # NaN in a stratum that no row had


def _risks(found: CoxFit, rows: _Rows) -> Iterator[_Period]:
    layout, stratum = found.layout, found.layout.stratum(rows.x)
    for period in range(layout.periods):
        cell = stratum + period * layout.strata
        centred = layout.columns(rows.x, period) - found.centres[cell]
        linear = centred @ found.coefficients[layout.slopes, 0] + rows.offset - found.hazards.shift
        yield _Period(cell, centred, np.where(stratum < 0, np.nan, np.exp(np.minimum(linear, 300))))


def _survival(periods: Sequence[_Period], cumulative: Floats) -> Floats:
    return np.asarray(np.exp(-sum(own.risk[:, None] * cumulative[own.cell] for own in periods)))


class _Steps:
    """Cox's baselines midway between event times, or in wider stretches where those are many."""

    def __init__(self, found: CoxFit) -> None:
        hazards, horizon = found.hazards, found.layout.family.horizon
        times = np.unique(hazards.sets.times[hazards.sets.times < horizon])
        if len(times) > MOST_STEPS:
            times = np.union1d(
                times[:: 2 * len(times) // MOST_STEPS], np.linspace(0, horizon, MOST_STEPS // 2)
            )
        edges = np.unique([0, *times, horizon])
        self.found, self.widths, middles = found, np.diff(edges), (edges[1:] + edges[:-1]) / 2
        self.cumulative, self.slopes, variances = (
            found.until(values, middles)
            for values in (hazards.steps, hazards.step_slopes, hazards.step_variances)
        )
        self.noise = np.sqrt(np.maximum(np.diff(variances, axis=1, prepend=0), 0))

    def area(self, rows: _Rows) -> tuple[float, Floats]:
        found, periods = self.found, list(_risks(self.found, rows))
        parts = _survival(periods, self.cumulative) * self.widths * rows.shares[:, None]
        in_baselines, in_slopes = np.zeros_like(self.cumulative), np.zeros(len(found.kept))
        for own in periods:
            lost = parts * own.risk[:, None]
            in_baselines -= np.array([np.bincount(own.cell.clip(0), k, len(in_baselines)) for k in lost.T]).T
            in_slopes -= np.einsum("nk,nk->n", lost, self.cumulative[own.cell]) @ own.centred
        through = np.einsum("ck,ckr->r", in_baselines, self.slopes)
        in_slopes[found.kept] -= np.linalg.solve(found.basis[found.kept].T, through)
        gradient = np.zeros(len(found.coefficients))
        gradient[found.layout.slopes] = in_slopes * found.kept
        from_on = np.cumsum(in_baselines[:, ::-1], axis=1)[:, ::-1]
        return float(parts.sum()), np.append(gradient, from_on * self.noise)
