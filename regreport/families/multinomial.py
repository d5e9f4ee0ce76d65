"""One of several classes: softmax regression. y is the class's number, with 0 for the reference."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from regreport.core.arrays import Floats
from regreport.families.base import Family, Outlook
from regreport.families.linear import Linearized
from regreport.families.links import share_interval
from regreport.families.scoring import LogLoss
from regreport.families.softmax import LEAST_PROBABILITY, indicators, log_probabilities, probabilities

# A row of the rarer side has at most a quarter of unit variance, and usually a little less.
ROWS_PER_UNIT_VARIANCE = 5
LARGE_LOG_ODDS = 2.0


@dataclass(frozen=True)
class Multinomial(Family):
    name, kind, scoring = "multinomial", "classes", LogLoss()
    takes: ClassVar[tuple[str, ...]] = (
        "firth",
        "solver irls",
        "loss cross-entropy",
        "penalty",
        "solver gd",
        "loss mse",
    )
    links: ClassVar[tuple[str, ...]] = ("logit",)
    statsmodels_errors: ClassVar[tuple[str, ...]] = ("classical",)
    statsmodels_weighs, canonical_link = False, "logit"
    largest_loss, far = -np.log(LEAST_PROBABILITY), 2.0
    titles: ClassVar[tuple[str, ...]] = ("multinomial logistic",)
    separated = "The classes are separated"

    @property
    def is_softmax(self) -> bool:
        return self.link_name == "logit"

    @property
    def compared(self) -> tuple[str | None, ...]:
        return self.classes[1:]

    def cases(self, weight: Floats, precision: Floats) -> Floats:
        """A class has no variance of its own, so a weight can only count rows."""
        return weight

    def pearson(self, y: Floats, weight: Floats, predictor: Floats) -> float:
        """Single outcomes say nothing of a dispersion."""
        return np.nan

    def mean(self, predictor: Floats) -> Floats:
        return probabilities(predictor)

    def deviances(self, y: Floats, predictor: Floats) -> Floats:
        return np.asarray(-2 * log_probabilities(predictor)[np.arange(len(y)), y.astype(int)])

    def linearize(self, y: Floats, weight: Floats, predictor: Floats) -> Linearized:
        """diag(p) − ppᵀ has a Cholesky factor in closed form: each class against those left after it."""
        width, root_weight = predictor.shape[1], np.sqrt(weight)
        chance = np.maximum(probabilities(predictor), LEAST_PROBABILITY).T
        mixing, residual = np.zeros((width, width, len(y))), np.empty((width, len(y)))
        left = chance[0]
        for j in reversed(range(width)):
            own = chance[j + 1]
            spread = np.sqrt(own * left / (own + left))
            mixing[j, j] = spread * root_weight
            mixing[j, j + 1 :] = -chance[j + 2 :] / left * mixing[j, j]
            later = (y == 0) | (y > j + 1)
            residual[j] = root_weight * ((y == j + 1) * left - later * own) / (own + left) / spread
            left = left + own
        return Linearized(mixing, residual.ravel())

    def mean_gradient(self, predictor: Floats, x: Floats, weight: Floats) -> Floats:
        """∂pⱼ/∂ηₖ = pⱼ(δⱼₖ − pₖ)."""
        p = probabilities(predictor)
        weighted, size = p.T * weight, x.shape[1]
        gradient = -weighted @ (p[:, 1:, None] * x[:, None, :]).reshape(len(x), (p.shape[1] - 1) * size)
        for k, own in enumerate(weighted[1:] @ x):
            gradient[k + 1, k * size : (k + 1) * size] += own
        return np.asarray(gradient)

    def by_statsmodels(
        self, y: Floats, x: Floats, weight: Floats, offset: Floats | None, **settings: Any
    ) -> Any:
        from statsmodels.discrete.discrete_model import MNLogit

        return MNLogit(y, x).fit(disp=False, maxiter=100)

    def observed(self, y: Floats) -> Floats:
        return indicators(y, len(self.classes))

    def interval(self, mean: Floats, margin: Floats) -> tuple[Floats, Floats]:
        return share_interval(mean, margin)

    def prediction_range(self, outlook: Outlook) -> tuple[Floats, Floats]:
        """In the order of the classes."""
        below, values = self.mean(outlook.predictor).cumsum(axis=1), np.array(outlook.values)
        return values[(below < outlook.tail).sum(axis=1)], values[(below < 1 - outlook.tail).sum(axis=1)]

    def expected(self, mean: Floats, values: tuple[float, ...]) -> Floats:
        return np.asarray(mean @ np.array(values))

    def compare(self, y: Floats, mean: Floats) -> tuple[Floats, Floats]:
        return np.ones(len(y)), mean[np.arange(len(y)), y.astype(int)]

    def cell(self, y: float) -> str:
        return self.classes[int(y)]

    def effect_unit(self, y: Floats) -> float:
        return LARGE_LOG_ODDS

    def information(self, y: Floats, columns: int) -> float:
        """Twice the rows outside the commonest class, or inside it if those are fewer."""
        commonest = np.bincount(y.astype(int)).max()
        return 2 * float(min(commonest, len(y) - commonest))

    def mass(self, y: Floats) -> float:
        return self.information(y, 0) / ROWS_PER_UNIT_VARIANCE


FAMILY = Multinomial
