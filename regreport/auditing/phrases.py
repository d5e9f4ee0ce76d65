"""A region in words."""

import numpy as np
import pandas as pd

from regreport.auditing.predictions import Predictions
from regreport.auditing.regions import Region
from regreport.core.words import count, number, percent
from regreport.data.dataset import Column
from regreport.data.parse.dates import date_text


def region_name(predictions: Predictions, region: Region) -> str:
    """Completes "where ..."."""
    name, column = region.column, predictions.dataset.columns[region.column]
    if region.level is not None:
        return f"{name} is {region.level}"
    if np.isnan(region.low):
        return f"{name} is missing"
    values: pd.Series = predictions.scattered.dataset.sample[name]
    low, high = _value(region.low, column), _value(region.high, column)
    later, earlier = ("later", "earlier") if column.kind == "date" else ("more", "less")
    if region.low == region.high:
        return f"{name} is {low}"
    if region.high == values.max() and region.low > values.min():
        return f"{name} is {low} or {later}"
    if region.low == values.min() and region.high < values.max():
        return f"{name} is {high} or {earlier}"
    return f"{name} is from {low} to {high}"


def region_sentence(predictions: Predictions, region: Region) -> str:
    rows = count(region.rows, "sampled row" if predictions.dataset.sampled else "row")
    where = f"Where {region_name(predictions, region)} ({rows})"
    way = "low" if region.observed > region.predicted else "high"
    if region.class_ is None:
        miss = number(abs(region.observed - region.predicted))
        return f"{where}, the predictions are too {way} by {miss} on average."
    return (
        f"{where}, the probabilities of {region.class_} are too {way}: they average "
        f"{percent(region.predicted)}, and it happens in {percent(region.observed)}."
    )


def _value(value: float, column: Column) -> str:
    if column.kind == "date":
        return date_text(value)
    if column.kind == "boolean":
        return str(bool(value))
    return f"{value:.0f}" if value == round(value) and abs(value) < 10_000 else number(value, 4)
