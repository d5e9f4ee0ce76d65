"""A quantile of a measurement, with no model of the rest of its distribution."""

from dataclasses import dataclass
from types import MappingProxyType

import numpy as np
from scipy.special import ndtri

from regreport.core.arrays import Floats
from regreport.core.words import percentile
from regreport.families.base import Outlook
from regreport.families.gaussian import Gaussian
from regreport.families.scoring import Scores, Scoring


def pinball(errors: Floats, share: float) -> Floats:
    """ρ(e) = e·(τ − 1[e < 0]), whose expectation is least at the quantile τ."""
    return np.asarray(errors * (share - (errors < 0)))


class Pinball(Scoring):
    key, name, loss_key, loss_name, power = "pinball", "pinball loss", "pinball", "pinball loss", 1.0
    guess, has_units = "the quantile of all rows", True
    definition = r"\text{pinball loss} = \frac{1}{n} \sum_i \rho_\tau(y_i - \hat{y}_i)"
    measures = MappingProxyType({"pinball": "Pinball loss", "share_below": "Share below"})

    def __init__(self, share: float) -> None:
        self.share = share

    def best_guess(self, y: Floats, cases: Floats, exposure: Floats | float) -> Floats:
        if not cases.any():
            return np.asarray(np.nan)
        return np.asarray(np.quantile(y, self.share, weights=cases, method="inverted_cdf"))

    def losses(self, y: Floats, predicted: Floats) -> list[Floats]:
        """Rows on the line are shared out as the quantile would have them."""
        is_on = np.isclose(y, predicted, rtol=1e-10, atol=0)
        return [pinball(y - predicted, self.share), np.where(is_on, self.share, y < predicted)]

    def from_means(self, means: list[float], y: Floats, predicted: Floats, cases: Floats) -> Scores:
        return Scores(pinball=means[0], share_below=means[1])


@dataclass(frozen=True)
class Quantile(Gaussian):
    """Least squares stands in for it where only the rows' dependence or leverage is wanted."""

    name, has_scale, method, lacks = "quantile", False, "linear programming", ("cov CR2",)
    titles = ("quantile",)

    share: float = 0.5

    @property
    def scoring(self) -> Scoring:  # type: ignore[override]
        return Pinball(self.share)

    @property
    def centre(self) -> str:
        return percentile(self.share)

    def error_degrees(self, spare: float) -> float:
        return spare

    def residuals(self, y: Floats, predictor: Floats, weight: Floats, scale: float, seed: int) -> Floats:
        """The normal scores of their ranks."""
        errors = y - predictor[:, 0]
        order = np.lexsort((np.random.default_rng(seed).random(len(y)), errors))
        return np.asarray(ndtri((order.argsort() + 0.5) / len(y)))

    def prediction_range(self, outlook: Outlook) -> tuple[Floats, Floats]:
        return np.nan * outlook.error, np.nan * outlook.error
