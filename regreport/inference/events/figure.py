"""The numbers behind the figure of survival: adjusted curves, Kaplan-Meier's, and how many are at risk."""

from dataclasses import dataclass
from operator import add

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats, Mask
from regreport.families.events.curves import Spells, kaplan_meier
from regreport.families.events.reading import USUAL_HORIZONS
from regreport.families.events.scoring import spells_of
from regreport.inference.events.contrasts import Survival, settings_for
from regreport.inference.events.curves import sample_spells, survival_curves, times_family
from regreport.inference.fit import Fit

POINTS, MOST_TICKS = 120, 5
FOLLOWED = 0.05  # of the most ever at risk: the share that is left where the figure ends


@dataclass(frozen=True)
class Group:
    adjusted: Floats
    observed: Floats  # NaN past the group's last time
    at_risk: Floats  # of all rows, at each tick


@dataclass(frozen=True)
class Curves:
    times: Floats
    ticks: Floats
    groups: list[Group]  # one for each value; or one for all rows
    cut: float | None  # a number's rows are grouped by whether they lie above this


def curves_of(fit: Fit, found: Survival | None) -> Curves:
    fit, draws, family = fit.single, fit.draws or (fit,), times_family(fit)
    spells, cut = sample_spells(fit), None
    stops = np.unique(spells.stop)
    at_risk = spells.at_risk(stops)
    end = max(float(stops[at_risk >= FOLLOWED * at_risk.max()][-1]), family.horizon)
    seen = np.unique(spells.stop[spells.event & (spells.stop <= end)])
    times = np.union1d(np.linspace(0, end, POINTS // 2), [family.horizon, *seen[:: len(seen) // POINTS + 1]])
    ticks = _ticks(end, family.unit)
    if found and found.is_number:
        values = fit.dataset.sample[found.variable]
        cut = float(min(values.quantile(0.5, "lower"), values[values < values.max()].max()))

    def members(frame: pd.DataFrame) -> list[Mask]:
        if found is None:
            return [np.ones(len(frame), bool)]
        own = frame[found.variable]
        return [
            np.asarray(rows)
            for rows in (
                [own == v for v in found.values.values()] if cut is None else [own <= cut, own > cut]
            )
        ]

    def tally(frame: pd.DataFrame) -> Floats:
        block = fit.problem.block_of(frame)
        every = spells_of(block.y, block.entry, block.counts)
        return np.array([every.take(rows).at_risk(np.maximum(ticks, 1e-300)) for rows in members(frame)])

    settings = settings_for(fit, found.variable, found.values) if found else [None]
    adjusted = np.mean([survival_curves(draw, settings, times) for draw in draws], axis=0)
    observed = (_observed(spells.take(rows), times) for rows in members(fit.dataset.sample))
    tallies = fit.dataset.rows.reduce(tally, add)
    return Curves(times, ticks, list(map(Group, adjusted, observed, tallies)), cut)


def _observed(spells: Spells, times: Floats) -> Floats:
    curve = kaplan_meier(spells)(times)
    return np.where((times <= spells.stop.max(initial=0)) | (curve == 0), curve, np.nan)


def _ticks(end: float, unit: str) -> Floats:
    round_steps = np.outer(10.0 ** (np.floor(np.log10(end)) + np.array([-1, 0])), [1, 2, 2.5, 5]).ravel()
    step = next(s for s in (*USUAL_HORIZONS.get(unit, ()), *round_steps) if end / MOST_TICKS < s <= end / 2)
    return np.asarray(step * np.arange(int(end / step + 1e-9) + 1), float)
