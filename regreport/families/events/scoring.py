"""Scores of a predicted chance of no event by a horizon, where some times are censored."""

from types import MappingProxyType

import numpy as np

from regreport.core.arrays import Floats
from regreport.families.events.curves import Spells, censoring_weights, concordance
from regreport.families.scoring import Scores, Scoring


def spells_of(y: Floats, start: Floats | None, weight: Floats) -> Spells:
    return Spells(start, np.abs(y), y > 0, weight)


class HorizonScore(Scoring):
    """Graf's Brier score, and Harrell's concordance. Rows with a start are only parts of their subjects'
    histories, so they have no outcome at the horizon and no Brier score."""

    key, name, loss_key, loss_name, power = "brier", "Brier score", "brier", "Brier score", 1.0
    guess, has_units, needs_all_rows = "the overall share", False, True
    definition = r"\text{Brier} = \frac{1}{n} \sum_i w_i \left( 1[t_i > T] - \hat{S}_i(T) \right)^2"
    measures = MappingProxyType({"brier": "Brier score", "concordance": "Concordance"})

    def __init__(self, horizon: float, has_starts: bool) -> None:
        self.horizon = horizon
        if has_starts:
            self.name = "share of pairs ranked wrongly"

    def truth(self, y: Floats, start: Floats | None, cases: Floats) -> Floats:
        """Columns of the signed time, the start or NaN, and the weight that allows for censoring."""
        unknown = np.full(len(y), np.nan)
        if start is not None:
            return np.column_stack([y, start, unknown])
        return np.column_stack([y, unknown, censoring_weights(spells_of(y, None, cases), self.horizon)])

    def is_free(self, y: Floats) -> Floats:
        """Of the event at the horizon, as far as is known."""
        return np.asarray(1.0 * ((y < 0) | (y > self.horizon)))

    def losses(self, y: Floats, predicted: Floats) -> list[Floats]:
        return [y[:, 2] * (self.is_free(y[:, 0]) - predicted) ** 2]

    def from_means(self, means: list[float], y: Floats, predicted: Floats, cases: Floats) -> Scores:
        spells = spells_of(y[:, 0], None if np.isnan(y[:, 1]).all() else y[:, 1], cases)
        return Scores(brier=means[0], concordance=concordance(spells, -predicted))
