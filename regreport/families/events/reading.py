"""What a `Surv()` gives: the times, which status is the event, and a horizon."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats, Mask
from regreport.core.errors import DataError, OptionError
from regreport.core.words import listing, number, trimmed
from regreport.data.dataset import Dataset
from regreport.data.frequencies import row_numbers
from regreport.design.evaluation import Evaluator
from regreport.design.expressions import Call, Expression, Variable, name_of, variables_of
from regreport.design.learning import name_levels
from regreport.families.events.curves import Spells, kaplan_meier

MOST_STATUSES = 20
FOLLOWED, LEAST_FOLLOWED = 0.1, 10  # the share of the most ever at risk, and the number, at a default horizon
USUAL_HORIZONS = {
    "days": (1, 2, 3, 7, 14, 30, 60, 90, 180, 365, 730, 1095, 1825, 3650, 7300),
    "weeks": (1, 2, 4, 8, 12, 26, 52, 104, 156, 260, 520),
    "months": (1, 3, 6, 12, 18, 24, 36, 60, 120, 240),
}
UNITS = ("seconds", "minutes", "hours", "days", "weeks", "months", "years")


def time_text(time: float) -> str:
    return trimmed(number(time, 6))


@dataclass(frozen=True)
class Follow:
    """The columns of a `Surv()`."""

    call: Call
    evaluator: Evaluator

    @property
    def status(self) -> Expression:
        return self.call.arguments[-1]

    @property
    def stop(self) -> Expression:
        return self.call.arguments[-2]

    def times(self, frame: pd.DataFrame) -> tuple[Floats | None, Floats]:
        parts = self.call.arguments[:-1]
        found = [self.evaluator.numbers(part, frame) for part in parts]
        for part, times in zip(parts, found, strict=True):
            if isinstance(part, Variable) and self.evaluator.columns[part.name].kind == "date":
                raise DataError(
                    f"{part.name} is a date, and Surv() takes a length of time. Subtract the date from which "
                    f"time is counted, as in Surv(end - begin, {name_of(self.status)})."
                )
            if (wrong := times < 0).any():
                raise DataError(
                    f"In row {row_numbers(frame)[wrong][0]}, {name_of(part)} is "
                    f"{time_text(times[wrong][0])}, but a time cannot be negative. Correct or remove "
                    "such rows."
                )
        if found[1:] and (wrong := found[1] < found[0]).any():
            start, stop = (
                f"{name_of(p)} = {time_text(t[wrong][0])}" for p, t in zip(parts, found, strict=True)
            )
            raise DataError(
                f"Row {row_numbers(frame)[wrong][0]} has its stop ({stop}) before its start ({start}). The "
                "order is Surv(start, stop, status)."
            )
        return found[0] if found[1:] else None, found[-1]

    def is_event(self, frame: pd.DataFrame, event: float | str) -> Mask:
        if isinstance(event, str):
            return np.asarray(frame[name_of(self.status)] == event)
        return np.asarray(self.evaluator.numbers(self.status, frame) == event)

    def statuses(self, dataset: Dataset) -> dict[str, float | str]:
        """Each that occurs, by its name."""
        if self.evaluator.is_text(self.status):
            return {level: level for level in dataset.columns[name_of(self.status)].levels}
        values = dataset.rows.reduce(
            lambda frame: np.unique(self.evaluator.numbers(self.status, frame))[: MOST_STATUSES + 1],
            lambda a, b: np.union1d(a, b)[: MOST_STATUSES + 1],
        )
        levels = name_levels(self.evaluator, self.status, values)
        return dict(zip(levels.names, levels.values, strict=True))

    def unit(self) -> str:
        """Empty if the data do not say."""
        columns = [self.evaluator.columns[name] for name in variables_of(self.stop)]
        if isinstance(self.stop, Call):
            return (
                "days"
                if self.stop.function == "-" and all(column.kind == "date" for column in columns)
                else ""
            )
        text = " ".join(filter(None, [columns[0].unit, columns[0].name, columns[0].label]))
        words = {word.lower().removesuffix("s") for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", text)}
        named = [unit for unit in UNITS if unit[:-1] in words]
        return named[0] if len(named) == 1 else ""


def event_among(statuses: dict[str, float | str], name: str, wanted: str | None) -> str:
    """As in R: 1 of 0 and 1, 2 of 1 and 2, or true."""
    values, shown = set(statuses.values()), listing(statuses, 8)
    if len(statuses) > MOST_STATUSES:
        raise DataError(
            f"{name} has over {MOST_STATUSES} values, so it is no status. The order is Surv(time, status)."
        )
    if wanted is not None:
        spelled = wanted.strip().casefold().removesuffix(".0")
        forms = (spelled, {"1": "true", "0": "false", "true": "1", "false": "0"}.get(spelled))
        found = [wanted] if wanted in statuses else [s for s in statuses if s.casefold() in forms]
        if not found:
            raise OptionError(
                f'--event "{wanted}" does not occur in {name}, so there are no events. It holds {shown}.'
            )
        return found[0]
    if values == {0}:
        raise DataError(
            f"There are no events: {name} is {shown} in every row used, so every time is censored."
        )
    if values <= {0, 1} or values <= {1, 2}:
        return list(statuses)[-1]
    raise OptionError(
        f"It is unclear which status is the event: {name} holds {shown}. Name it with --event, and "
        "every other is taken as censored."
    )


def round_times(low: float, high: float, unit: str) -> Floats:
    """Those that people quote, from `low` to `high`. There may be none."""
    powers = 10.0 ** np.arange(np.floor(np.log10(high)) - 4, np.log10(high) + 1)
    for steps in (
        USUAL_HORIZONS.get(unit, ()),
        np.outer(powers, [1, 2, 3, 5]),
        np.outer(powers, range(10, 100)),
    ):
        found = np.array([float(f"{step:.6g}") for step in np.ravel(steps)])
        if (inside := (low <= found) & (found <= high)).any():
            return np.asarray(found[inside])
    return np.zeros(0)


def usual_horizon(spells: Spells, unit: str) -> float:
    """A round time near the median, if enough are still followed then, and otherwise near the last at which
    they are."""
    times = np.unique(spells.stop)
    at_risk = spells.at_risk(times)
    enough = min(max(FOLLOWED * at_risk.max(), LEAST_FOLLOWED), at_risk.max() / 2)
    first = float(spells.stop[spells.event].min()) if spells.event.any() else float(times[-1])
    last = max(float(times[at_risk >= enough][-1]), first)
    aim = min(kaplan_meier(spells).median, last)
    found = round_times(max(first, aim / 2), min(last, 1.5 * aim), unit)
    return float(found[np.abs(np.log(found / aim)).argmin()]) if len(found) else aim
