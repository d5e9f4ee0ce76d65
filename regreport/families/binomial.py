"""An event or its absence: logistic regression."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit

from regreport.core.arrays import Floats, Mask
from regreport.families.base import Family
from regreport.families.linear import Linearized
from regreport.families.links import SHARE_LINKS
from regreport.families.multinomial import Multinomial
from regreport.families.scoring import LogLoss, Scoring
from regreport.families.shares import GroupedBinomial
from regreport.families.softmax import LEAST_PROBABILITY


@dataclass(frozen=True)
class Binomial(Multinomial):
    name = "binomial"
    takes = (*Multinomial.takes, "event", "cutoff")
    links = SHARE_LINKS
    statsmodels_errors, statsmodels_weighs = Family.statsmodels_errors, True
    titles = ("logistic", "binary")

    classes: tuple[str, ...] = ("0", "1")
    cutoff: float | None = None

    @property
    def scoring(self) -> Scoring:  # type: ignore[override]
        return LogLoss(self.cutoff)

    @property
    def event(self) -> str | None:
        return self.classes[1]

    @property
    def compared(self) -> tuple[str | None, ...]:
        return (None,)

    @cached_property
    def share(self) -> GroupedBinomial:
        """The same model, for one trial a row."""
        return GroupedBinomial(link_name=self.link_name)

    def by_statsmodels(
        self, y: Floats, x: Floats, weight: Floats, offset: Floats | None, **settings: Any
    ) -> Any:
        return self.share.by_statsmodels(y, x, weight, offset, **settings)

    def mean(self, predictor: Floats) -> Floats:
        if self.is_softmax:
            return np.array([expit(-predictor[:, 0]), expit(predictor[:, 0])]).T
        return np.array([1 - (chance := self.share.mean(predictor)), chance]).T

    def deviances(self, y: Floats, predictor: Floats) -> Floats:
        if not self.is_softmax:
            return self.share.deviances(y, predictor)
        against = predictor[:, 0] * (1 - 2 * y)
        return np.asarray(2 * (np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))))

    def linearize(self, y: Floats, weight: Floats, predictor: Floats) -> Linearized:
        if not self.is_softmax:
            return self.share.linearize(y, weight, predictor)
        odds = np.exp(np.clip(predictor[:, 0], np.log(LEAST_PROBABILITY), -np.log(LEAST_PROBABILITY)) / 2)
        root_weight = np.sqrt(weight)
        return Linearized(
            (root_weight / (odds + 1 / odds))[None, None], root_weight * (y / odds - (1 - y) * odds)
        )

    def mean_gradient(self, predictor: Floats, x: Floats, weight: Floats) -> Floats:
        return self.share.mean_gradient(predictor, x, weight) * [[-1], [1]]

    def start(self, y: Floats) -> Floats:
        share = np.clip(y.mean(), LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        return super().start(y) if self.is_softmax else self.share.start(np.full(len(y), share))

    def sides(self, y: Floats) -> tuple[Mask, Mask] | None:
        return None if self.is_softmax else self.share.sides(y)

    def at_edge(self, y: Floats, predictor: Floats) -> Mask:
        return self.share.at_edge(y, predictor)

    def compare(self, y: Floats, mean: Floats) -> tuple[Floats, Floats]:
        return y, mean[:, 1]


FAMILY = Binomial
