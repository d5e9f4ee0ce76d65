"""What the diagnosis concludes: plain results, ready to be told."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from regreport.core.document import Verdict
from regreport.families.scoring import Scores
from regreport.inference.fit import Fit

Aspect = Literal["effects", "uncertainty", "predictions", "ranges"]
EVERY_ASPECT: tuple[Aspect, ...] = ("effects", "uncertainty", "predictions", "ranges")


@dataclass(frozen=True)
class Check:
    name: str
    verdict: Verdict
    summary: str  # whole sentences with no test names or p-values: where, how large, and what follows
    terms: tuple[str, ...] = ()
    rows: tuple[int, ...] = ()  # 1-based, as read
    explained_by: str | None = None
    harms: tuple[Aspect, ...] = ()  # what the finding makes unreliable


@dataclass(frozen=True)
class Trust:
    aspect: Aspect
    rating: Literal["yes", "caution", "no", "unknown"]
    reason: str  # one short sentence


@dataclass(frozen=True)
class Performance:
    """Out of fold, on the same folds and rows for every model, in the response column's own units."""

    scores: Scores
    log_density: float  # mean per row, with the Jacobian of any transform; higher is better
    coverage: float  # of the prediction intervals; NaN for a classifier
    coverage_by_third: tuple[float, ...]  # at low, middle and high predictions
    # The width of a range plus 2/α times any miss, averaged; lower is better (Gneiting and Raftery).
    interval_score: float = math.nan


@dataclass(frozen=True)
class Remedy:
    """One repair of the user's model, really refitted (on the sample, for large data) and checked again."""

    kind: str
    title: str  # "A quadratic curve in horsepower"
    aimed_at: tuple[str, ...]
    fit: Fit  # its formula and options reproduce it
    clears: tuple[str, ...]  # checks that were `fail` or `explained` and now are neither
    leaves: tuple[str, ...]  # checks that fail after it
    performance: Performance
    remark: str = ""
    phrase: str = ""  # the title, within a sentence
    faults: frozenset[str] | None = None  # that touch its estimates; None if no one would defend it at all


@dataclass(frozen=True)
class Recommendation:
    fit: Fit  # on every row
    repairs: tuple[str, ...]  # phrases: "a quadratic curve in horsepower"
    checks: Mapping[str, Check]
    performance: Performance
    changes: tuple[str, ...]  # a sentence for each conclusion that changes; none if all stand
    summary: str
    gain: str  # the sentence of it that says what the repair brings
    regains: str = ""  # where it is the first to impute, what that mends; completes "The model as typed ..."


@dataclass(frozen=True)
class Repairs:
    original: Performance | None = None  # of the user's model; None when nothing was tried
    remedies: tuple[Remedy, ...] = ()
    recommended: Recommendation | None = None
    summary: str = ""  # why there is no recommendation, when a check fails and there is none
    folds: str = ""  # how the rows were held out

    @property
    def are_searched(self) -> bool:
        """Whether the recommended one was picked among models. Imputing alone keeps the user's."""
        return self.chosen is not None and self.chosen.kind != "impute"

    @property
    def chosen(self) -> Remedy | None:
        """The recommended one, as it was fitted to the sample."""
        return self.remedies[0] if self.recommended else None
