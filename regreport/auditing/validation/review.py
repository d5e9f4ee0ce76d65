"""The validation tables of one set of predictions, over every row."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from regreport.auditing.predictions import Predictions
from regreport.auditing.validation.measures import (
    Decile,
    Discrimination,
    Measured,
    auc_of,
    check_discrimination,
    deciles_of,
    discrimination_of,
    mean_of,
)
from regreport.auditing.validation.policy import Requirement, apply_rules, check_requirements
from regreport.auditing.validation.request import Request
from regreport.auditing.validation.stability import Stability, check_stability, stability_of
from regreport.core.arrays import Floats, Ints, Mask
from regreport.core.errors import DataError, OptionError
from regreport.data.sampling import join
from regreport.diagnostics.findings import Check
from regreport.diagnostics.measures.calibration import as_columns
from regreport.diagnostics.naming import value_text
from regreport.families.scoring import auc
from regreport.inference.fit import Estimate, critical_value, two_sided

MOST_ROWS = 2_000_000  # past which the tables rest on the sample
MOST_SEGMENTS, NUMBER_BINS = 60, 5
SMALL_ROWS, SMALL_EVENTS = 30, 10


@dataclass(frozen=True)
class Comparison:
    ours: float
    rival: float
    difference: float  # the rival's less ours
    conf_low: float
    conf_high: float
    p_value: float


@dataclass(frozen=True)
class Segment:
    by: str
    term: str
    rows: int
    observed: float
    predicted: float
    conf_low: float  # of the observed mean: Wilson's for a rate
    conf_high: float
    auc: Estimate
    rmse: float
    small: bool
    challenger: Mapping[str, Comparison]


@dataclass(frozen=True)
class Review:
    predictions: Predictions
    request: Request
    reference: pd.DataFrame | None = None

    @cached_property
    def frame(self) -> pd.DataFrame:
        dataset, roles = self.predictions.dataset, self.predictions.dataset.roles
        if not dataset.sampled or dataset.rows_used > MOST_ROWS:
            return dataset.sample
        names = list(dict.fromkeys((*roles.required, *roles.carried)))
        return join([frame[names] for frame in dataset.rows])

    @property
    def applies(self) -> bool:
        """Whether there is one number to judge for each row."""
        return len(self.predictions.outcome.classes) <= 2

    @property
    def is_binary(self) -> bool:
        return self.predictions.outcome.event is not None

    @property
    def level(self) -> float:
        return self.predictions.fit.options.level

    @cached_property
    def y(self) -> Floats:
        return self.predictions.observed(self.frame)

    @cached_property
    def predicted(self) -> Floats:
        """The number, the event's probability, or the score as it was given."""
        if self.predictions.direction:
            return np.asarray(self.frame[self.predictions.columns[0]].to_numpy(float))
        values = self.predictions.values(self.frame)
        return values[:, -1] if values.ndim == 2 else values

    @property
    def means(self) -> tuple[float, float]:
        """Observed, and predicted."""
        return float(self.y.mean()), float(self.predicted.mean())

    @cached_property
    def rank(self) -> Floats:
        return self.predicted * (self.predictions.direction or 1)

    @cached_property
    def clusters(self) -> Ints | None:
        name = self.predictions.dataset.roles.cluster
        return pd.factorize(self.frame[name])[0] if name else None

    @cached_property
    def discrimination(self) -> Discrimination | None:
        return discrimination_of(self.y, self.rank, self.level, self.clusters) if self.is_binary else None

    @cached_property
    def deciles(self) -> list[Decile]:
        return deciles_of(self.y, self.predicted, self.rank) if self.applies else []

    @cached_property
    def stability(self) -> list[Stability]:
        if self.reference is None:
            return []
        dataset = self.predictions.dataset
        inputs = [
            name
            for name in dataset.spare
            if dataset.columns[name].kind != "date" and name != self.request.challenger
        ]
        found = stability_of(self.reference, dataset.sample[[*self.predictions.columns, *inputs]])
        if not found:
            raise DataError(
                "The reference sample has no prediction or input under the same name as the data."
            )
        return found

    @cached_property
    def rival(self) -> Floats | None:
        """NaN where it gives none."""
        if (name := self.request.challenger) is None:
            return None
        if self.predictions.dataset.columns[name].kind == "text" or self.frame[name].notna().sum() < 2:
            raise DataError(f"The challenger {name} must hold numbers.")
        values: Floats = self.frame[name].to_numpy(float) / (
            100 if self.is_binary and self.predictions.dataset.columns[name].unit == "%" else 1
        )
        known = ~np.isnan(values)
        turned = self.is_binary and (self.predictions.direction or not _are_probabilities(values))
        return -values if turned and auc(self.y[known] == 1, values[known]) < 0.5 else values

    @cached_property
    def challenger(self) -> dict[str, Comparison]:
        return self._compared(np.ones(len(self.y), bool))

    def _compared(self, rows: Mask) -> dict[str, Comparison]:
        if self.rival is None or (rows := rows & ~np.isnan(self.rival)).sum() < 2:
            return {}
        has_losses = not self.is_binary or (
            self.predictions.has_probabilities and _are_probabilities(self.rival)
        )
        ours, theirs = (self._measures(self.y[rows], p[rows], has_losses) for p in (self.rank, self.rival))
        found, clusters = {}, None if self.clusters is None else self.clusters[rows]
        for name, own in ours.items():
            gap = theirs[name] - own
            ends, error = gap.estimate(self.level, clusters), gap.error(clusters)
            chance = float(two_sided(gap.value / error, np.inf)) if error else float(not gap.value)
            found[name] = Comparison(own.value, theirs[name].value, gap.value, ends.low, ends.high, chance)
        return found

    def _measures(self, y: Floats, predicted: Floats, has_losses: bool) -> dict[str, Measured]:
        found = {"auc": auc_of(y == 1, predicted)} if self.is_binary else {}
        if has_losses:
            losses = self.predictions.fit.family.scoring.losses(
                y, as_columns(predicted) if self.is_binary else predicted
            )
            found |= zip(
                ("log_loss", "brier") if self.is_binary else ("rmse", "mae"),
                map(mean_of, losses),
                strict=False,
            )
        if square := found.get("rmse"):
            found["rmse"] = Measured(square.value**0.5, square.parts / (2 * square.value**0.5 or 1))
        return found

    @cached_property
    def segments(self) -> list[Segment]:
        return [self._segment(by, name, rows) for by in self.request.by for name, rows in self._levels(by)]

    def _levels(self, by: str) -> Iterator[tuple[str, Mask]]:
        """Dates go by month, quarter or year, and a number with many values by its fifths."""
        column, values = self.predictions.dataset.columns[by], self.frame[by]
        if column.kind == "date" and values.nunique() > MOST_SEGMENTS / 2:
            days = pd.to_datetime(values, unit="D").dt
            values = next(
                (p for unit in "MQ" if (p := days.to_period(unit)).nunique() <= MOST_SEGMENTS / 2),
                days.to_period("Y"),
            )
        elif column.kind == "number" and values.nunique() > MOST_SEGMENTS:
            values = pd.qcut(values, NUMBER_BINS, duplicates="drop")
        codes, found = pd.factorize(values, sort=True)
        if len(found) > MOST_SEGMENTS:
            raise OptionError(
                f"--by {by} has {len(found):,} levels, and the limit is {MOST_SEGMENTS}. Group them."
            )
        for code, value in enumerate(found):
            yield value_text(value, column) if isinstance(value, float) else str(value), codes == code
        if (codes < 0).any():
            yield "missing", codes < 0

    def _segment(self, by: str, name: str, rows: Mask) -> Segment:
        y, predicted, size = self.y[rows], self.predicted[rows], int(rows.sum())
        clusters = None if self.clusters is None else self.clusters[rows]
        mean = replace(mean_of(y - predicted), value=float(y.mean()))
        ends = mean.estimate(self.level, clusters)
        area = Estimate()
        rmse = float(np.sqrt(np.mean((y - predicted) ** 2)))
        if self.is_binary:
            area, rmse = auc_of(y == 1, self.rank[rows]).estimate(self.level, clusters), np.nan
            area = Estimate(*np.clip([area.value, area.low, area.high], 0, 1).tolist())
            effect = np.fmax((mean.error(clusters) / (mean.error() or np.nan)) ** 2, 1)
            ends = _wilson(mean.value, size / effect, self.level)
        small = size < SMALL_ROWS or (self.is_binary and min(y.sum(), size - y.sum()) < SMALL_EVENTS)
        return Segment(
            by,
            name,
            size,
            mean.value,
            float(predicted.mean()),
            ends.low,
            ends.high,
            area,
            rmse,
            bool(small),
            self._compared(rows),
        )

    @cached_property
    def measures(self) -> dict[str, float]:
        """Whatever a policy can name. The worst segment is never a small one."""
        predictions, found = self.predictions, {"rows": float(self.predictions.dataset.rows_used)}
        found |= {name: value for name, value in vars(predictions.scores).items() if not np.isnan(value)}
        large = [segment for segment in self.segments if not segment.small]
        if ranking := self.discrimination:
            found |= {"events": self.y.sum(), "auc": ranking.auc, "gini": ranking.gini, "ks": ranking.ks}
            found |= (
                {"worst_segment_auc": min((s.auc.value for s in large), default=np.nan)}
                if self.segments
                else {}
            )
        if self.applies and predictions.has_probabilities:
            found["observed_to_predicted"] = self.y.sum() / (self.predicted.sum() or np.nan)
            found["calibration_slope"] = predictions.fit.coefficients[-1].estimate
            gaps = (abs(s.observed - s.predicted) for s in large)
            found |= {"worst_segment_gap": max(gaps, default=np.nan)} if self.segments else {}
        if self.stability:
            found["max_psi"] = max(column.psi for column in self.stability)
            own = [column.psi for column in self.stability if column.term in predictions.columns]
            found |= {"psi": max(own)} if own else {}
        return found

    @cached_property
    def requirements(self) -> list[Requirement]:
        return apply_rules(self.request.rules, self.measures) if self.request.require else []

    @cached_property
    def checks(self) -> list[Check]:
        if not self.applies and (self.request.by or self.request.challenger):
            raise OptionError("--by and --challenger are for a number or for two classes.")
        _ = self.segments, self.challenger  # either may refuse its column
        found = [check_discrimination(self.discrimination, self.level)] if self.discrimination else []
        found += [check_stability(self.stability)] if self.request.reference is not None else []
        return [*found, check_requirements(self.requirements)] if self.requirements else found


def _are_probabilities(values: Floats) -> bool:
    return bool(np.nanmin(values) >= 0 and np.nanmax(values) <= 1)


def _wilson(rate: float, size: float, level: float) -> Estimate:
    share = critical_value(level, np.inf) ** 2 / size
    margin = np.sqrt(share * rate * (1 - rate) + share**2 / 4)
    return Estimate(rate, *((rate + share / 2 + side * margin) / (1 + share) for side in (-1, 1)))
