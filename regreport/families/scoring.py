"""How predictions are scored: numbers by their errors, and classes by their probabilities."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats, Mask
from regreport.families.softmax import LEAST_PROBABILITY, indicators


@dataclass(frozen=True)
class Scores:
    """Every row counts alike, whatever its weight. A score of the other family is NaN."""

    rmse: float = np.nan
    mae: float = np.nan
    log_loss: float = np.nan
    brier: float = np.nan
    error_rate: float = np.nan  # of the most probable class
    auc: float = np.nan  # on the sample; for several classes, the mean of each against the rest

    @property
    def error(self) -> float:
        """The RMSE, or the log loss."""
        return self.log_loss if np.isnan(self.rmse) else self.rmse

    @property
    def typical(self) -> float:
        """The mean absolute error, or the log loss."""
        return self.log_loss if np.isnan(self.mae) else self.mae


def auc(is_event: Mask, score: Floats) -> float:
    """The chance that an event outranks a non-event, ties counting half (Mann-Whitney)."""
    events, others = int(is_event.sum()), int((~is_event).sum())
    if not events or not others:
        return np.nan
    ranks = pd.Series(score).rank().to_numpy()
    return float((ranks[is_event].sum() - events * (events + 1) / 2) / (events * others))


class Scoring(ABC):
    key: str  # the field of `Scores` that ranks models
    name: str
    loss_key: str  # of the mean loss, of which that score is this power
    loss_name: str
    power: float
    typical_name: str  # of `Scores.typical`
    guess: str  # what a model with no predictors predicts
    definition: str  # LaTeX, with `n` for the number of rows
    measures: Mapping[str, str]  # its fields of `Scores`, and their headings
    has_units: bool

    @abstractmethod
    def losses(self, y: Floats, predicted: Floats) -> list[Floats]:
        """Each row's, the main loss first."""

    @abstractmethod
    def from_means(self, means: list[float], y: Floats, predicted: Floats) -> Scores: ...

    def sums(self, y: Floats, predicted: Floats) -> Floats:
        """The count and the summed losses; NaN is no prediction."""
        y, predicted = predicted_only(y, predicted)
        with np.errstate(over="ignore"):
            return np.array([len(y), *(loss.sum() for loss in self.losses(y, predicted))])

    def from_sums(self, sums: Floats, y: Floats, predicted: Floats) -> Scores:
        """From `sums` over all rows; `y` and `predicted` are the sample, for the rank statistic."""
        if not sums[0]:
            return Scores()
        return self.from_means((sums[1:] / sums[0]).tolist(), *predicted_only(y, predicted))

    def __call__(self, y: Floats, predicted: Floats) -> Scores:
        return self.from_sums(self.sums(y, predicted), y, predicted)


def predicted_only(y: Floats, predicted: Floats) -> tuple[Floats, Floats]:
    known = ~np.isnan(predicted if predicted.ndim == 1 else predicted[:, 0])
    return (y, predicted) if known.all() else (y[known], predicted[known])


class SquaredError(Scoring):
    key, name, loss_key, loss_name, power = "rmse", "RMSE", "mse", "mean squared error", 0.5
    typical_name, guess, has_units = "average error", "the mean", True
    definition = r"\text{RMSE} = \sqrt{\frac{1}{n} \sum_i (y_i - \hat{y}_i)^2}"
    measures = MappingProxyType({"rmse": "RMSE", "mae": "Mean absolute error"})

    def losses(self, y: Floats, predicted: Floats) -> list[Floats]:
        errors = y - predicted
        return [errors * errors, np.abs(errors)]

    def from_means(self, means: list[float], y: Floats, predicted: Floats) -> Scores:
        return Scores(rmse=means[0] ** 0.5, mae=means[1])


class LogLoss(Scoring):
    key, name, loss_key, loss_name, power = "log_loss", "log loss", "log_loss", "log loss", 1.0
    typical_name, guess, has_units = "log loss", "the class shares", False
    definition = r"\text{log loss} = -\frac{1}{n} \sum_i \log \hat{p}_i(y_i)"
    measures = MappingProxyType(
        {"log_loss": "Log loss", "brier": "Brier score", "error_rate": "Error rate", "auc": "AUC"}
    )

    def losses(self, y: Floats, predicted: Floats) -> list[Floats]:
        classes = predicted.shape[1]
        own = np.maximum(predicted[np.arange(len(y)), y.astype(int)], LEAST_PROBABILITY)
        misses = indicators(y, classes) - predicted
        # Two classes hold the same error twice.
        squares = np.einsum("nk,nk->n", misses, misses) / (2 if classes == 2 else 1)
        return [-np.log(own), squares, 1.0 * (predicted.argmax(axis=1) != y)]

    def from_means(self, means: list[float], y: Floats, predicted: Floats) -> Scores:
        classes = predicted.shape[1]
        areas = [auc(y == k, predicted[:, k]) for k in range(classes == 2, classes)]
        return Scores(log_loss=means[0], brier=means[1], error_rate=means[2], auc=float(np.mean(areas)))
