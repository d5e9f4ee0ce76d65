"""Whether a censored response has the distribution that its family assumes.

If it does, each row's cumulative hazard at its value, the Cox-Snell residual, is a censored unit exponential.
"""

from contextlib import suppress
from dataclasses import dataclass, fields

import numpy as np
from scipy.special import chdtrc

from regreport.core.arrays import Floats
from regreport.core.errors import RegreportError
from regreport.estimators.blocks import Block
from regreport.families.bounded import LocationScale
from regreport.families.catalogue import FAMILIES
from regreport.families.events.curves import Spells, kaplan_meier
from regreport.inference.events.weights import counted_weights
from regreport.inference.fit import Fit, solve

MOST_BINS, EVENTS_PER_BIN, POINTS = 6, 8, 100
FOLLOWED, LEAST_FOLLOWED = 0.05, 15  # the share and the number of rows behind a point of the curve
MOST_COLUMNS = 100


@dataclass(frozen=True)
class Misfit:
    """The share of the rows that pass each residual: as the model has it, and by Kaplan-Meier's method."""

    expected: Floats
    observed: Floats
    p_value: float  # Pearson's χ², of the events in bins of the residuals

    @property
    def gap(self) -> float:
        return float(np.abs(self.observed - self.expected).max(initial=0))


@dataclass(frozen=True)
class Widening:
    column: int
    ratio: float  # of σ, over two standard deviations of the column or between its two values; at least 1
    p_value: float  # multiplied by the number of columns tried


def _family(sample: Block) -> LocationScale:
    assert isinstance(sample.family, LocationScale)
    return sample.family


def _cox_snell(fit: Fit) -> Spells:
    """Counted toward the side with more censored rows. Any limit on the other is a late start."""
    sample, family = fit.problem.sample, _family(fit.problem.sample)
    z, side = family.standardized(sample.y, fit.predictor)
    way = np.array([-1.0 if (side < 0).sum() > (side > 0).sum() else 1.0])
    stop, start, behind = -family.curve(z, way)[0], None, side == -way
    if behind.any():
        limit = np.full(len(z), sample.y[behind][0])
        start = -family.curve(family.standardized(limit, fit.predictor)[0], way)[0]
    return Spells(start, stop, side == 0, counted_weights(fit)).take(~behind)


def misfit_of(fit: Fit) -> Misfit | None:
    """None with too few values that are not censored."""
    spells = _cox_snell(fit)
    seen = spells.stop[spells.event]
    if (bins := min(len(seen) // EVENTS_PER_BIN, MOST_BINS)) < 3:
        return None
    edges = np.unique([0, *np.quantile(seen, np.arange(1, bins) / bins), np.inf])
    start = np.zeros(len(spells.stop)) if spells.start is None else spells.start
    due = spells.weight @ np.diff(np.clip(edges, start[:, None], spells.stop[:, None]), axis=1)
    found = np.histogram(seen, edges, weights=spells.weight[spells.event])[0]
    statistic = float(np.sum((found - due) ** 2 / np.maximum(due, 1e-12)))
    at = np.unique(np.quantile(seen, np.linspace(0, 1, POINTS)))
    at = at[spells.at_risk(at) >= max(FOLLOWED * spells.weight.sum(), LEAST_FOLLOWED)]
    return Misfit(np.exp(-at), kaplan_meier(spells)(at), float(chdtrc(max(len(due) - 1, 1), statistic)))


def rival_gain(fit: Fit) -> tuple[str, float] | None:
    """The title of the other family of its kind, and how much higher its log-likelihood is."""
    family, weight = fit.family, counted_weights(fit).mean() / fit.problem.sample.weight.mean()
    for kind in (FAMILIES[name] for name in family.looser):
        with suppress(RegreportError):
            if not kind.has_baseline:
                other = solve(
                    fit.problem.with_family(kind(**{f.name: getattr(family, f.name) for f in fields(family)}))
                )
                return other.family.title, weight * (
                    other.statistics.log_likelihood - fit.statistics.log_likelihood
                )
    return None


def widening_of(fit: Fit) -> Widening | None:
    """The column with which σ most surely changes, by score tests of log σ = a + b·x."""
    sample, family, weight = fit.problem.sample, _family(fit.problem.sample), counted_weights(fit)
    columns = np.flatnonzero(fit.solution.estimable & (np.ptp(sample.x, axis=0) > 0))[:MOST_COLUMNS]
    basis = sample.x @ fit.problem.span.root
    centred = sample.x[:, columns] - sample.x[:, columns].mean(axis=0)
    score, crossed, own = (weight * part for part in family.sigma_parts(sample.y, fit.predictor))
    shared = np.column_stack([basis * crossed[:, None], own]).T @ centred
    whole = family.joint(sample.y, basis, weight, fit.predictor)[1]
    information = own @ centred**2 - np.sum(shared * np.linalg.lstsq(whole, shared)[0], axis=0)
    # Where the distribution is another, the scores vary more than the information says.
    variances = np.maximum(information, (score**2 / weight) @ centred**2)
    if not (known := information > 0).any():
        return None
    statistics = np.where(known, (score @ centred) ** 2 / np.where(known, variances, 1), 0)
    worst = int(statistics.argmax())
    values = centred[:, worst]
    step = np.ptp(values) if len(np.unique(values)) == 2 else 2 * values.std()
    change = abs(score @ values) / information[worst] / family.sigma * step
    return Widening(
        int(columns[worst]), float(np.exp(min(change, 5))), float(chdtrc(1, statistics[worst]) * len(columns))
    )
