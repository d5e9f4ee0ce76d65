"""Measures with intervals, from each row's part in them, so that any two on the same rows can be paired."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from regreport.core.arrays import Floats, Ints, Mask
from regreport.core.words import exact_percent, percent
from regreport.diagnostics.findings import Check
from regreport.families.scoring import auc, placements
from regreport.inference.fit import Estimate, critical_value
from regreport.story.findings.topics import Topic

GROUPS = 10
WEAK, CONCLUSIVE = (
    0.6,
    0.7,
)  # AUCs: below the first ranking is poor; the second is what a small sample must rule out


@dataclass(frozen=True)
class Measured:
    value: float
    parts: Floats  # of each row in its error; their squares sum to its variance

    def __sub__(self, other: Measured) -> Measured:
        return Measured(self.value - other.value, self.parts - other.parts)

    def error(self, clusters: Ints | None = None) -> float:
        if clusters is None:
            return float(np.linalg.norm(self.parts))
        sums = np.bincount(np.unique(clusters, return_inverse=True)[1], self.parts)
        return float(np.linalg.norm(sums) * np.sqrt(len(sums) / (len(sums) - 1))) if len(sums) > 1 else np.nan

    def estimate(self, level: float, clusters: Ints | None = None) -> Estimate:
        margin = critical_value(level, np.inf) * self.error(clusters)
        return Estimate(self.value, self.value - margin, self.value + margin)


def mean_of(values: Floats) -> Measured:
    size = len(values)
    return Measured(float(values.mean()), (values - values.mean()) / np.sqrt(size * (size - 1) or np.nan))


def auc_of(is_event: Mask, score: Floats) -> Measured:
    """With DeLong's variance: that of the mean placement in each class."""
    if is_event.all() or not is_event.any():
        return Measured(np.nan, np.full(len(score), np.nan))
    own, parts = placements(is_event, score), np.zeros(len(score))
    for kind in (is_event, ~is_event):
        parts[kind] = mean_of(own[kind]).parts
    return Measured(auc(is_event, score), parts)


@dataclass(frozen=True)
class Discrimination:
    auc: float
    conf_low: float
    conf_high: float
    gini: float  # 2·AUC − 1
    ks: float  # the largest gap between the distributions of the score in the two classes


@dataclass(frozen=True)
class Decile:
    term: int  # 1 is the highest risk
    rows: int
    observed: float
    predicted: float
    lift: float  # its observed mean over that of all rows
    captured: float  # the share of all events, or of the total, in it and those before it


def discrimination_of(y: Floats, rank: Floats, level: float, clusters: Ints | None) -> Discrimination:
    found, place = auc_of(y == 1, rank).estimate(level, clusters), np.unique(rank, return_inverse=True)[1]
    shares = [np.cumsum(np.bincount(place, y == k)) / max((y == k).sum(), 1) for k in (0, 1)]
    low, high = np.clip([found.low, found.high], 0, 1).tolist()
    return Discrimination(
        found.value, low, high, 2 * found.value - 1, float(np.abs(shares[0] - shares[1]).max())
    )


def deciles_of(y: Floats, predicted: Floats, rank: Floats) -> list[Decile]:
    """Equal scores stay together, so there may be fewer than ten."""
    edges = np.unique(np.quantile(-rank, np.arange(1, GROUPS) / GROUPS, method="lower"))
    group = np.unique(np.searchsorted(edges, -rank), return_inverse=True)[1]
    rows = np.bincount(group)
    totals = np.bincount(group, y)
    whole = y.sum() if y.min() >= 0 < y.max() else np.nan
    columns = (
        rows,
        totals / rows,
        np.bincount(group, predicted) / rows,
        totals / rows / whole * len(y),
        np.cumsum(totals) / whole,
    )
    return [Decile(k, int(size), *rest) for k, (size, *rest) in enumerate(np.transpose(columns).tolist(), 1)]


def check_discrimination(found: Discrimination, level: float) -> Check:
    name = DISCRIMINATION.name
    if not found.conf_low >= 0:
        return Check(name, "skipped", "The ranking cannot be judged without at least two rows of each class.")
    ends = f"{found.conf_low:.3f} to {found.conf_high:.3f}"
    what = f"The AUC is {found.auc:.3f} ({exact_percent(level)} CI {ends})"
    if found.conf_low <= 0.5 and (found.conf_high < CONCLUSIVE or found.auc <= 0.5):
        return Check(name, "fail", f"{what}: the ranking is no better than chance.", harms=("predictions",))
    if found.conf_low <= 0.5:
        return Check(name, "note", f"{what}, so the rows are too few to show that it beats chance.")
    if found.auc < WEAK:
        return Check(name, "note", f"{what}: better than chance, but weak.")
    return Check(name, "pass", f"{what}: an event outranks a non-event {percent(found.auc)} of the time.")


DISCRIMINATION = Topic(
    "discrimination",
    "Discrimination",
    "a ranking no better than chance",
    no_refit=(
        "Check that the right column and event were named. If so, rebuild the model: no recalibration "
        "can mend a ranking."
    ),
)
