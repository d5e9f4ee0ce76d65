"""Predictions for new rows as a table, in the units of the response's own column."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats, Mask
from regreport.core.errors import DataError
from regreport.core.words import listing
from regreport.design.evaluation import inside_factor
from regreport.design.expressions import Variable, name_of, variables_of
from regreport.design.matrix import Design
from regreport.design.scales import Scale
from regreport.families.events.accelerated import Accelerated
from regreport.families.events.base import TimeToEvent
from regreport.families.events.reading import time_text
from regreport.families.scoring import called
from regreport.inference.clusters import Reference
from regreport.inference.fit import is_estimable
from regreport.inference.predictor import Predictor


def prediction_table(predictor: Predictor, frame: pd.DataFrame, level: float) -> pd.DataFrame:
    """A row that cannot be predicted keeps its place, empty, and its note says why.

    `attrs["fault"]` explains the first unseen level or impossible value, if there is one.
    """
    missing = {name: frame[name].isna().to_numpy() for name in predictor.design.inputs}
    complete = ~_any(missing.values(), len(frame))
    faults, lost = np.full(len(frame), "", object), np.zeros(len(frame), bool)
    faults[complete], refusal = _faults(predictor.design, frame[complete])
    usable = complete & (faults == "")
    if predictor.aliases is not None and len(predictor.aliases):
        lost[usable] = ~is_estimable(predictor.design.matrix(frame[usable]), predictor.aliases)
    known = frame if (usable & ~lost).all() else frame[usable & ~lost]
    columns = COLUMNS[predictor.outcome.family.kind](predictor, known, level)
    table = pd.DataFrame(columns, index=known.index).reindex(frame.index)
    outside = {
        name: ((frame[name] < low) | (frame[name] > high)).to_numpy() & complete
        for name, (low, high) in predictor.ranges.items()
    }
    table["outside_range"] = _any(outside.values(), len(frame))
    notes = np.full(len(frame), "", object)
    for flags, words in ((missing, "missing"), (outside, "outside the training range")):
        rows = np.flatnonzero(_any(flags.values(), len(frame)))
        if len(rows):
            patterns, places = np.unique([flag[rows] for flag in flags.values()], axis=1, return_inverse=True)
            names = np.array(list(flags), object)
            notes[rows] = np.array([f"{words}: {listing(names[p])}" for p in patterns.T])[places.ravel()]
    notes[lost] = "not estimable: the training rows hold no such combination"
    if predictor.design.groups:
        notes[usable & ~lost & table["prediction"].isna().to_numpy()] = "not estimable: its group is new"
    table["note"] = pd.array(np.where(faults == "", notes, faults), dtype=str)
    table.attrs["fault"] = refusal
    return table


def _faults(design: Design, frame: pd.DataFrame) -> tuple[Any, str]:
    """Of complete rows: a note for each that the formula cannot take, and the refusal of the first."""
    notes, refusal = np.full(len(frame), "", object), ""
    lenient = replace(design.evaluator, strict=False)
    factors = (factor for term in design.terms for factor in term.factors)
    for factor in dict.fromkeys((*factors, *design.offsets, *design.formula.varying)):
        is_factor, inner = lenient.is_factor(factor), inside_factor(factor)
        try:
            (design.evaluator.codes if is_factor else design.evaluator.values)(factor, frame)
            continue
        except DataError as error:
            refusal = refusal or str(error)
        found = lenient.codes(factor, frame) < 0 if is_factor else np.isnan(lenient.values(factor, frame))
        rows = found.reshape(len(frame), -1).any(axis=1) & (notes == "")
        if is_factor and isinstance(inner, Variable):
            levels = (f"{v:.15g}" if isinstance(v, float) else v for v in frame[inner.name][rows])
            notes[rows] = [f'unseen level: "{level}" for {inner.name}' for level in levels]
        else:
            notes[rows] = f"impossible value: {name_of(factor)}"
    return notes, refusal


def prediction_notes(predictor: Predictor, columns: Collection[str]) -> Iterator[str]:
    """What a reader must know of predictions for rows that have these columns."""
    outcome = predictor.outcome
    yield from predictor.cautions
    if outcome.event is not None:
        yield f'The probability is that of {outcome.name} being "{outcome.event}".'
    if isinstance(family := outcome.family, TimeToEvent):
        when = f"{time_text(family.horizon)} {family.unit}".strip()
        yield f"Each prediction is the chance of no event ({family.event_name}) by a time of {when}."
    if outcome.classes or family.kind == "events":
        return
    if family.centre != "mean":
        name = outcome.scale.name if outcome.scale else outcome.name
        yield f"Each prediction is the {family.centre} of {name}. A quantile has no pred_low or pred_high."
        return
    if outcome.scale is None:
        yield f"Predictions are of {outcome.name}, which has no single way back to a column's own units."
    elif predictor.smearing:
        yield (
            f"The model is of {outcome.name}. Each prediction is taken back to the mean of "
            f"{outcome.scale.name}, so they can be added up. The column median holds the typical "
            "value."
        )
    elif outcome.scale.curved:
        yield (
            f"The model is of {outcome.name}. Taken back to {outcome.scale.name}, each prediction is a "
            "median, not a mean, so predictions do not add up to an expected total."
        )
    if predictor.covariance.kind == "none":
        yield "This fit has no standard errors: pred_low and pred_high rest on its cross-validated errors."
    if outcome.trials:
        yield f"Each prediction is the share of the trials that are {outcome.name}."
    needed = [
        predictor.weights,
        *variables_of(*filter(None, [outcome.trials])),
        predictor.driver and predictor.driver.name,
    ]
    if absent := [name for name in needed if name and name not in columns]:
        yield f"A new row's spread depends on {listing(absent)}. Add that to get pred_low and pred_high."


def _numbers(predictor: Predictor, frame: pd.DataFrame, level: float) -> dict[str, object]:
    forecast, scale = predictor.forecast(frame, level), predictor.outcome.scale or Scale("")

    def ends(low: Floats, high: Floats) -> Floats:
        # A falling transform, such as 1/y, turns an interval round.
        return np.sort([scale.inverse(low), scale.inverse(high)], axis=0)

    middle = scale.inverse(forecast.value)
    means = (
        predictor.smeared(frame, level)
        if predictor.smearing
        else [middle, *ends(forecast.mean_low, forecast.mean_high)]
    )
    names = ("prediction", "conf_low", "conf_high", "pred_low", "pred_high")
    columns: dict[str, object] = dict(zip(names, [*means, *ends(forecast.low, forecast.high)], strict=True))
    return columns | ({"median": middle} if predictor.smearing else {})


def _classes(predictor: Predictor, frame: pd.DataFrame, level: float) -> dict[str, object]:
    means, classes = predictor.means(frame, level), predictor.outcome.classes
    chances = means.value
    columns: dict[str, object] = {
        "prediction": pd.array(
            np.array(classes)[called(chances, getattr(predictor.outcome.family, "cutoff", None))], dtype=str
        )
    }
    if predictor.outcome.event is None:
        return columns | {f"probability_{name}": chances[:, k] for k, name in enumerate(classes)}
    low, high = (end[:, 1].clip(0, 1) for end in (means.low, means.high))
    return columns | {"probability": chances[:, 1], "conf_low": low, "conf_high": high}


def _chances(predictor: Predictor, frame: pd.DataFrame, level: float) -> dict[str, object]:
    """Of no event by the horizon. A parametric model also gives the median time."""
    family, x, covariance = predictor.outcome.family, predictor.design.matrix(frame), predictor.covariance
    assert isinstance(family, TimeToEvent)
    centre = family.predictor(x, predictor.coefficients, predictor.design.offset(frame))
    chance, error = family.mean(centre), covariance.error_of(family.mean_slopes(centre, x))
    low, high = family.interval(chance, Reference(covariance.degrees).critical(level) * error)
    columns: dict[str, object] = {"prediction": chance, "conf_low": low, "conf_high": high}
    return columns | ({"median": family.median(centre)} if isinstance(family, Accelerated) else {})


def _any(flags: Collection[Mask], rows: int) -> Mask:
    return np.asarray(np.any([np.zeros(rows, bool), *flags], axis=0))


COLUMNS = {"measurement": _numbers, "classes": _classes, "events": _chances}
