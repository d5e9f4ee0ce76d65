"""Ordered classes with proportional odds: P(y ≤ j) = F(θⱼ − xβ).

The intercept stands for −θ₁, and `shape` holds each later threshold's distance from the first.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise
from types import SimpleNamespace
from typing import Any, Self

import numpy as np

from regreport.core.arrays import Floats, Mask
from regreport.data.dataset import Dataset
from regreport.design.expressions import Expression
from regreport.design.ratings import with_ratings_in_order
from regreport.families.linear import Linearized
from regreport.families.links import LARGEST_LOG
from regreport.families.multinomial import Multinomial
from regreport.families.softmax import LEAST_PROBABILITY


@dataclass(frozen=True)
class Ordinal(Multinomial):
    name, takes, links = "ordinal", ("solver irls",), ("logit", "probit", "cloglog")
    lacks, statsmodels_errors = ("bootstrap", "select"), ()
    is_joint = True
    titles = ("proportional-odds", "cumulative-link")

    @property
    def compared(self) -> tuple[str | None, ...]:
        return (None,)

    @property
    def is_softmax(self) -> bool:
        return False

    @property
    def threshold_names(self) -> list[str]:
        return [f"{low}|{high}" for low, high in pairwise(self.classes)]

    @classmethod
    def prepared(cls, dataset: Dataset, response: Expression) -> Dataset:
        return with_ratings_in_order(dataset, response)

    def learn(self, y: Floats) -> Self:
        shares = (np.cumsum(np.bincount(y.astype(int), minlength=len(self.classes)) + 0.5)) / (
            len(y) + len(self.classes) / 2
        )
        cuts = self.link.predictor(shares[:-1])
        return replace(self, shape=tuple((cuts[1:] - cuts[0]).tolist()))

    def _at(self, cuts: Floats) -> tuple[Floats, Floats]:
        """F′ and F″."""
        far = ~(np.abs(cuts) < LARGEST_LOG)
        cuts = np.where(far, 0, cuts)
        below = self.link.mean(cuts)
        density = self.link.slope(cuts, below)
        density = np.where(far | (density < 2 * np.exp(-LARGEST_LOG)), 0, density)
        bend = {"logit": 1 - 2 * below, "probit": -cuts, "cloglog": -np.expm1(cuts)}[self.link_name]
        return density, density * bend

    def _between(self, cuts: Floats) -> Floats:
        """The chance between each two neighbouring cuts, from the tail in which it keeps its digits."""
        is_symmetric = self.link_name != "cloglog"
        above = self.link.mean(-cuts) if is_symmetric else np.exp(-np.exp(np.minimum(cuts, LARGEST_LOG)))
        return np.where(cuts[:, :-1] > 0, -np.diff(above, axis=1), np.diff(self.link.mean(cuts), axis=1))

    def _cuts(self, predictor: Floats) -> Floats:
        return np.subtract([-np.inf, 0, *self.shape, np.inf], predictor)

    def _ends(self, y: Floats, predictor: Floats) -> tuple[Floats, Floats, Floats]:
        """The chance of each row's class, and over it F′ and F″ at the class's two ends (rows × 2)."""
        ends = np.array([-np.inf, 0, *self.shape, np.inf])[y.astype(int)[:, None] + [0, 1]] - predictor
        density, bend = self._at(ends)
        chance = np.maximum(self._between(ends)[:, 0], LEAST_PROBABILITY)
        return chance, density / chance[:, None], bend / chance[:, None]

    def mean(self, predictor: Floats) -> Floats:
        return self._between(self._cuts(predictor))

    def deviances(self, y: Floats, predictor: Floats) -> Floats:
        return np.asarray(-2 * np.log(self._ends(y, predictor)[0]))

    def linearize(self, y: Floats, weight: Floats, predictor: Floats) -> Linearized:
        """With the thresholds' distances held fixed, and the observed information."""
        _, density, bend = self._ends(y, predictor)
        score = density[:, 0] - density[:, 1]
        root = np.sqrt(np.maximum(score**2 + bend[:, 0] - bend[:, 1], LEAST_PROBABILITY))
        return Linearized((np.sqrt(weight) * root)[None, None], np.sqrt(weight) * score / root)

    def joint(self, y: Floats, x: Floats, weight: Floats, predictor: Floats) -> tuple[Floats, Floats]:
        """With the observed information."""
        _, density, bend = self._ends(y, predictor)
        low, high = (np.hstack([-x, y[:, None] + side == np.arange(2, len(self.classes))]) for side in (0, 1))
        scores = high * density[:, [1]] - low * density[:, [0]]
        curvature = (high.T * weight * bend[:, 1]) @ high - (low.T * weight * bend[:, 0]) @ low
        return scores * weight[:, None], (scores.T * weight) @ scores - curvature

    def mean_gradient(self, predictor: Floats, x: Floats, weight: Floats) -> Floats:
        """In the coefficients and then `shape`."""
        density = self._at(self._cuts(predictor))[0].T * weight
        return np.diff(np.hstack([-density @ x, np.diag(density.sum(axis=1))[:, 2:-1]]), axis=0)

    def sides(self, y: Floats) -> tuple[Mask, Mask] | None:
        return y > 0, y < len(self.classes) - 1

    def by_statsmodels(
        self, y: Floats, x: Floats, weight: Floats, offset: Floats | None, **settings: Any
    ) -> Any:
        from scipy.stats import gumbel_l
        from statsmodels.miscmodels.ordinal_model import OrderedModel

        model = OrderedModel(y, x[:, 1:], offset, gumbel_l if self.link_name == "cloglog" else self.link_name)
        found, size = model.fit(method="bfgs", gtol=1e-8, maxiter=500, disp=False).params, x.shape[1] - 1
        return SimpleNamespace(
            params=np.append(-found[size], found[:size]),
            bse=np.full(size + 1, np.nan),
            shape=tuple(np.cumsum(np.exp(found[size + 1 :]))),
        )


FAMILY = Ordinal
