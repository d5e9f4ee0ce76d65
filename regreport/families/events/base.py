"""A time to an event. The response y is that time, and is negative where it was censored.

The mean is the chance of no event by the horizon, so every margin and prediction is one of those.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats
from regreport.core.document import Cell
from regreport.core.errors import DataError, OptionError
from regreport.core.options import Options
from regreport.data.dataset import Dataset
from regreport.design.expressions import Call, name_of
from regreport.design.matrix import Design
from regreport.families.base import Family, Outlook
from regreport.families.events.reading import Follow, event_among, time_text, usual_horizon
from regreport.families.events.scoring import HorizonScore, spells_of
from regreport.families.links import LINKS
from regreport.families.scoring import Scoring
from regreport.families.softmax import LEAST_PROBABILITY

AT_ONCE = 1e-300  # stands for a time of zero, which has no sign


def follow_of(design: Design) -> Follow:
    assert isinstance(design.formula.response, Call)
    return Follow(design.formula.response, design.evaluator)


@dataclass(frozen=True)
class TimeToEvent(Family):
    kind, wrapper, links = "events", "Surv", ("log",)
    takes: ClassVar[tuple[str, ...]] = ("event", "horizon")
    lacks: ClassVar[tuple[str, ...]] = ("bootstrap", "select", "folds loo", "cov CR2")
    corrects_clusters = False
    is_proportional: ClassVar[bool] = False  # whether a time ratio r is also a hazard ratio, of r^(−1/σ)
    separated = "In some groups nobody has the event, or everybody has it first"

    horizon: float = 1.0
    status: float | str = 1.0  # of the event
    event_name: str = ""  # "status = 2"
    unit: str = ""  # of time, in the plural
    others: tuple[str, ...] = ()  # the statuses that are taken as censored
    followed: float = 1.0  # the longest time
    has_starts: bool = False

    @classmethod
    def of_response(cls, design: Design, dataset: Dataset, options: Options) -> tuple[str, Self]:
        follow = follow_of(design)
        statuses, name = follow.statuses(dataset), name_of(follow.status)
        event = event_among(statuses, name, options.event)
        found = cls(
            status=statuses[event],
            event_name=name if isinstance(follow.status, Call) and event == "True" else f"{name} = {event}",
            unit=follow.unit(),
            has_starts=len(follow.call.arguments) > 2,
            others=tuple(other for other in statuses if other != event),
        )

        def ends(frame: pd.DataFrame) -> Floats:
            y = found.encode(design, frame)
            return np.array([-y[y > 0].min(initial=np.inf), y.max(initial=0), np.abs(y).max(initial=0)])

        first, final, last = np.abs(dataset.rows.reduce(ends, lambda a, b: np.maximum(a, b))).tolist()
        if last <= AT_ONCE:
            raise DataError(f"{name_of(follow.stop)} is 0 in every row used, so nothing was followed.")
        if (change := design.change) and not first <= change < final:
            raise DataError(
                f"after({time_text(change)}) leaves a period with no event: they run from "
                f"{time_text(first)} to {time_text(final)}, in the units of {name_of(follow.stop)}."
            )
        y = found.encode(design, dataset.sample)
        spells = spells_of(y, found.entry(design, dataset.sample), np.ones(len(y)))
        horizon = options.horizon or max(usual_horizon(spells, found.unit), first)
        if horizon < first:
            raise OptionError(
                f"The horizon, {time_text(horizon)}, comes before the first event, at {time_text(first)}. "
                f"Fit with a later --horizon, in the units of {name_of(follow.stop)}."
            )
        found = replace(found, horizon=horizon if horizon > AT_ONCE else last, followed=last)
        return f"time until {found.event_name}", found.suited(design, y)

    @abstractmethod
    def suited(self, design: Design, y: Floats) -> Self:
        """To this design and sample. Refuses what it cannot fit."""

    def settled(self, other: Family) -> dict[str, Any]:
        """Rows that were not followed until this horizon keep their own."""
        assert isinstance(other, TimeToEvent)
        event = {"event": self.status} if other.status != self.status else {}
        return event | ({"horizon": self.horizon} if other.horizon != self.horizon <= other.followed else {})

    def encode(self, design: Design, frame: pd.DataFrame) -> Floats:
        follow = follow_of(design)
        return np.maximum(follow.times(frame)[1], AT_ONCE) * np.where(
            follow.is_event(frame, self.status), 1, -1
        )

    def entry(self, design: Design, frame: pd.DataFrame) -> Floats | None:
        return follow_of(design).times(frame)[0]

    @property
    def scoring(self) -> Scoring:  # type: ignore[override]
        return HorizonScore(self.horizon, self.has_starts)

    def bounds(self, y: Floats) -> tuple[Floats, Floats]:
        return np.abs(y), np.where(y > 0, y, np.inf)

    @abstractmethod
    def mean_slopes(self, predictor: Floats, x: Floats) -> Floats:
        """Of each row's chance of no event: rows × the coefficients and any shape."""

    def expected_events(self, y: Floats, predictor: Floats) -> Floats:
        """Each row's cumulative hazard over its own time at risk."""
        raise NotImplementedError

    def mean_gradient(self, predictor: Floats, x: Floats, weight: Floats) -> Floats:
        return (weight @ self.mean_slopes(predictor, x))[None]

    def interval(self, mean: Floats, margin: Floats) -> tuple[Floats, Floats]:
        """Symmetric in the logarithm of the cumulative hazard."""
        low, high = LINKS["cloglog"].interval(np.clip(1 - mean, LEAST_PROBABILITY, 1 - 1e-15), margin)
        return np.minimum(1 - high, mean), np.maximum(1 - low, mean)

    def prediction_range(self, outlook: Outlook) -> tuple[Floats, Floats]:
        """A chance has none."""
        return np.full(len(outlook.predictor), np.nan), np.full(len(outlook.predictor), np.nan)

    def cell(self, y: float) -> str:
        """A censored time has the usual plus."""
        time = abs(y) * (abs(y) > AT_ONCE)
        return Cell(time_text(time) + ("+" if y < 0 else ""), time)

    def working_dispersion(self, measured: float) -> float:
        return 1.0

    def effect_unit(self, y: Floats) -> float:
        return 1.0

    def information(self, y: Floats, columns: int) -> float:
        return float(min(len(y) - columns, (y > 0).sum()))

    def mass(self, y: Floats) -> float:
        return self.information(y, 0)
