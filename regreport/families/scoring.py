"""How predictions are scored: numbers by their errors, and classes by their probabilities."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np

from regreport.core.arrays import Floats, Ints, Mask
from regreport.families.softmax import LEAST_PROBABILITY, indicators


@dataclass(frozen=True)
class Scores:
    """A score of the other family is NaN."""

    rmse: float = np.nan
    mae: float = np.nan
    log_loss: float = np.nan
    brier: float = np.nan
    error_rate: float = np.nan  # of the most probable class
    auc: float = np.nan  # on the sample; for several classes, the mean of each against the rest
    concordance: float = np.nan  # Harrell's, of a time to an event
    pinball: float = np.nan  # of a quantile
    share_below: float = np.nan

    @property
    def error(self) -> float:
        """The RMSE, the log loss, the pinball loss, the Brier score or the share of discordant pairs."""
        found = (self.rmse, self.log_loss, self.pinball, self.brier, 1 - self.concordance)
        return next((score for score in found if not np.isnan(score)), np.nan)

    @property
    def typical(self) -> float:
        """The mean absolute error, or else `error`."""
        return self.error if np.isnan(self.mae) else self.mae


def placements(is_event: Mask, score: Floats, cases: Floats | None = None) -> Floats:
    """Each row's share of the other class that it is ranked rightly against, ties counting half (DeLong).
    NaN without both classes."""
    place, cases = np.unique(score, return_inverse=True)[1], np.ones(len(score)) if cases is None else cases
    counts = np.array([np.bincount(place, cases * kind) for kind in (is_event, ~is_event)])
    totals = counts.sum(axis=1, keepdims=True)
    events_below, others_below = (counts.cumsum(axis=1) - counts / 2) / (totals if totals.all() else np.nan)
    return np.asarray(np.where(is_event, others_below[place], 1 - events_below[place]))


def auc(is_event: Mask, score: Floats, cases: Floats | None = None) -> float:
    """The chance that an event outranks a non-event (Mann-Whitney), which is the events' mean placement."""
    events = 1.0 * is_event if cases is None else cases * is_event
    return float(events @ placements(is_event, score, cases) / events.sum()) if events.any() else np.nan


def called(chances: Floats, cutoff: float | None = None) -> Ints:
    """The most probable class or, with a cutoff, the event wherever its probability is above that."""
    return np.asarray(chances.argmax(axis=1) if cutoff is None else 1 * (chances[:, 1] > cutoff))


class Scoring(ABC):
    key: str  # the field of `Scores` that ranks models
    name: str
    loss_key: str  # of the mean loss, of which that score is this power
    loss_name: str
    power: float
    guess: str  # what a model with no predictors predicts
    definition: str  # LaTeX, with `n` for the number of rows
    measures: Mapping[str, str]  # its fields of `Scores`, and their headings
    has_units: bool
    needs_all_rows = False  # at once, so that on large data it is of the sample

    def truth(self, y: Floats, start: Floats | None, cases: Floats) -> Floats:
        """What predictions are compared with, a row for each."""
        return y

    def best_guess(self, y: Floats, cases: Floats, exposure: Floats | float) -> Floats:
        """With no predictors, for one unit of exposure."""
        return np.asarray(cases @ y / (np.sum(cases * exposure) or np.nan))

    @abstractmethod
    def losses(self, y: Floats, predicted: Floats) -> list[Floats]:
        """Each row's, the main loss first."""

    @abstractmethod
    def from_means(self, means: list[float], y: Floats, predicted: Floats, cases: Floats) -> Scores: ...

    def sums(self, y: Floats, predicted: Floats, cases: Floats | None = None) -> Floats:
        """The count and the summed losses, each row counting for its `cases`; NaN is no prediction."""
        y, predicted, cases = predicted_only(y, predicted, cases)
        with np.errstate(over="ignore"):
            return np.array([cases.sum(), *(cases @ loss for loss in self.losses(y, predicted))])

    def from_sums(self, sums: Floats, y: Floats, predicted: Floats, cases: Floats | None = None) -> Scores:
        """From `sums` over all rows; the other arguments are the sample, for the rank statistic."""
        if not sums[0]:
            return Scores()
        return self.from_means((sums[1:] / sums[0]).tolist(), *predicted_only(y, predicted, cases))

    def __call__(self, y: Floats, predicted: Floats, cases: Floats | None = None) -> Scores:
        return self.from_sums(self.sums(y, predicted, cases), y, predicted, cases)


def predicted_only(y: Floats, predicted: Floats, cases: Floats | None) -> tuple[Floats, Floats, Floats]:
    known = ~np.isnan(predicted if predicted.ndim == 1 else predicted[:, 0])
    cases = np.ones(len(y)) if cases is None else cases
    return (y, predicted, cases) if known.all() else (y[known], predicted[known], cases[known])


class SquaredError(Scoring):
    key, name, loss_key, loss_name, power = "rmse", "RMSE", "mse", "mean squared error", 0.5
    guess, has_units = "the mean", True
    definition = r"\text{RMSE} = \sqrt{\frac{1}{n} \sum_i (y_i - \hat{y}_i)^2}"
    measures = MappingProxyType({"rmse": "RMSE", "mae": "Mean absolute error"})

    def losses(self, y: Floats, predicted: Floats) -> list[Floats]:
        errors = y - predicted
        return [errors * errors, np.abs(errors)]

    def from_means(self, means: list[float], y: Floats, predicted: Floats, cases: Floats) -> Scores:
        return Scores(rmse=means[0] ** 0.5, mae=means[1])


class LogLoss(Scoring):
    key, name, loss_key, loss_name, power = "log_loss", "log loss", "log_loss", "log loss", 1.0
    guess, has_units = "the class shares", False
    definition = r"\text{log loss} = -\frac{1}{n} \sum_i \log \hat{p}_i(y_i)"
    measures = MappingProxyType(
        {"log_loss": "Log loss", "brier": "Brier score", "error_rate": "Error rate", "auc": "AUC"}
    )

    def __init__(self, cutoff: float | None = None) -> None:
        self.cutoff = cutoff

    def losses(self, y: Floats, predicted: Floats) -> list[Floats]:
        classes = predicted.shape[1]
        own = np.maximum(predicted[np.arange(len(y)), y.astype(int)], LEAST_PROBABILITY)
        misses = indicators(y, classes) - predicted
        # Two classes hold the same error twice.
        squares = np.einsum("nk,nk->n", misses, misses) / (2 if classes == 2 else 1)
        return [-np.log(own), squares, 1.0 * (called(predicted, self.cutoff) != y)]

    def from_means(self, means: list[float], y: Floats, predicted: Floats, cases: Floats) -> Scores:
        classes = predicted.shape[1]
        areas = [auc(y == k, predicted[:, k], cases) for k in range(classes == 2, classes)]
        return Scores(log_loss=means[0], brier=means[1], error_rate=means[2], auc=float(np.mean(areas)))
