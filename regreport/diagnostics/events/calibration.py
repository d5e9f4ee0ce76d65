"""Predicted chances of no event by the horizon, against Kaplan-Meier's in groups of similar predictions."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from regreport.core.arrays import Floats
from regreport.families.events.curves import greenwood, kaplan_meier
from regreport.families.events.scoring import spells_of
from regreport.inference.events.curves import times_family
from regreport.inference.events.weights import counted_weights
from regreport.inference.fit import Fit

MOST_GROUPS, EVENTS_PER_GROUP, LEAST_EVENTS = 10, 25, 20


@dataclass(frozen=True)
class HorizonCalibration:
    """Of each group that was followed as far as the horizon."""

    rows: Floats
    predicted: Floats
    observed: Floats
    errors: Floats  # of the observed chance, if the predicted one is right

    @property
    def p_value(self) -> float:
        """Of Nam and D'Agostino's χ², with Greenwood's variance."""
        return float(chdtrc(len(self.rows), np.sum(((self.observed - self.predicted) / self.errors) ** 2)))

    @property
    def gap(self) -> float:
        """The root mean square, less what chance would give."""
        excess = (self.observed - self.predicted) ** 2 - self.errors**2
        return float(np.sqrt(max(np.average(excess, weights=self.rows), 0)))

    @property
    def worst(self) -> int:
        return int(np.argmax(np.abs(self.observed - self.predicted) / self.errors))


def horizon_calibration(fit: Fit, held_out: bool = True) -> HorizonCalibration | None:
    """None with too few events. Where the fitted chances are few they are the groups, since a fold's own
    predictions lean away from its outcomes, and would sort rows that are alike against them."""
    sample, family = fit.problem.sample, times_family(fit)
    chances = family.mean(fit.held_out) if held_out else fit.means
    known = np.isfinite(chances)
    spells, chances = spells_of(sample.y, None, counted_weights(fit)).take(known), chances[known]
    early = int(np.sum(spells.event & (spells.stop <= family.horizon)))
    if early < LEAST_EVENTS:
        return None
    ranked = fit.means[known] if len(np.unique(fit.means)) <= MOST_GROUPS else chances
    size = int(np.clip(early // EVENTS_PER_GROUP, 2, MOST_GROUPS))
    codes = np.searchsorted(np.quantile(ranked, np.arange(1, size) / size), ranked)
    if ranked is not chances:
        codes = np.unique(ranked, return_inverse=True)[1]
    groups = []
    for code in np.unique(codes):
        own = spells.take(codes == code)
        seen = float(kaplan_meier(own)(family.horizon))
        predicted = np.average(chances[codes == code], weights=own.weight)
        if own.stop.max() >= family.horizon or not seen:
            variance = greenwood(own, family.horizon)
            worth = (
                seen * (1 - seen) / variance
                if variance
                else own.weight[own.event | (own.stop >= family.horizon)].sum()
            )
            # Half a row keeps a chance near 0 or 1 from making one event look impossible.
            groups.append(
                (len(own.stop), predicted, seen, np.sqrt((predicted * (1 - predicted) + 0.5 / worth) / worth))
            )
    return HorizonCalibration(*np.array(groups).T) if groups else None
