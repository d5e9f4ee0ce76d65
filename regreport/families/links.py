"""From a linear predictor to a mean, and back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from regreport.core.arrays import Floats
from regreport.families.softmax import LEAST_PROBABILITY

LARGEST_LOG = 300.0  # keeps a mean, and its square, finite


@dataclass(frozen=True)
class Link:
    mean: Callable[[Floats], Floats]
    slope: Callable[[Floats, Floats], Floats]  # dμ/dη, from η and μ
    predictor: Callable[[Floats], Floats]
    scale: str  # what the linear predictor measures
    tex: str
    in_statsmodels: str
    ratio: str = ""  # what a coefficient's exponential is
    rival: str = "log"  # the link to try where this one leaves a curve
    has_thin_tail: bool = False  # then steps shrink as a mean nears its limit, and can pass for convergence

    @property
    def adds(self) -> bool:
        """Whether a term moves every mean by the same amount."""
        return self is LINKS["identity"]

    @property
    def multiplies(self) -> bool:
        """Whether a term moves every mean by the same share."""
        return self is LINKS["log"]

    @property
    def multiplies_odds(self) -> bool:
        return self is LINKS["logit"]

    def interval(self, mean: Floats, margin: Floats) -> tuple[Floats, Floats]:
        """mean ± margin, made symmetric on the link's scale, so that it holds only possible means."""
        with np.errstate(all="ignore"):
            centre = self.predictor(mean)
            reach = margin / self.slope(centre, mean)
            return self.mean(centre - reach), self.mean(centre + reach)


def _exp(eta: Floats) -> Floats:
    return np.asarray(np.exp(np.clip(eta, -LARGEST_LOG, LARGEST_LOG)))


LINKS = {
    "identity": Link(np.asarray, lambda eta, _: np.ones_like(eta), np.asarray, "{name}", r"\mu", "Identity"),
    "log": Link(
        _exp,
        lambda _, mean: mean,
        np.log,
        "the log of mean {name}",
        r"\log \mu",
        "Log",
        "Ratio of means",
        rival="identity",
    ),
    "inverse": Link(
        np.reciprocal,
        lambda _, mean: -mean * mean,
        np.reciprocal,
        "1 / mean {name}",
        r"1 / \mu",
        "InversePower",
    ),
    "logit": Link(
        expit,
        lambda eta, mean: mean * expit(-eta),
        logit,
        "log-odds",
        r"\log \frac{\mu}{1 - \mu}",
        "Logit",
        "Odds ratio",
        rival="cloglog",
    ),
    "probit": Link(
        ndtr,
        lambda eta, _: _exp(-eta * eta / 2) / np.sqrt(2 * np.pi),
        ndtri,
        "probits",
        r"\Phi^{-1}(\mu)",
        "Probit",
        has_thin_tail=True,
        rival="cloglog",
    ),
    "cloglog": Link(
        lambda eta: -np.expm1(-_exp(eta)),
        lambda eta, _: _exp(eta - _exp(eta)),
        lambda mean: np.log(-np.log1p(-mean)),
        "the complementary log-log",
        r"\log(-\log(1 - \mu))",
        "CLogLog",
        "Hazard ratio",
        rival="logit",
        has_thin_tail=True,
    ),
}
SHARE_LINKS = ("logit", "probit", "cloglog", "log", "identity")
AMOUNT_LINKS = ("log", "identity", "inverse")


def share_interval(share: Floats, margin: Floats) -> tuple[Floats, Floats]:
    return LINKS["logit"].interval(np.clip(share, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY), margin)
