"""New rows, read as the training rows were and predicted a block at a time."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import pandas as pd

from regreport.api.inputs import Input, sort_keywords
from regreport.core.errors import DataError
from regreport.core.options import Options
from regreport.data.dataset import Column
from regreport.data.new_rows import read_new_rows
from regreport.data.read.contents import loose
from regreport.data.read.options import ReadOptions
from regreport.data.source import Source
from regreport.design.expressions import variables_of
from regreport.inference.predictions import prediction_notes, prediction_table
from regreport.inference.predictor import Predictor


def predict(
    predictor: Predictor, data: object, level: float | None, reading: Mapping[str, Any]
) -> pd.DataFrame:
    """Indexed like `data`, with the sentences that go with the predictions in `attrs["notes"]`."""
    opened = open_new_rows(predictor, data, reading)
    try:
        table = pd.concat(prediction_tables(predictor, opened.source, level))
    finally:
        opened.close()
    table = table.set_axis(opened.index_of(table["row"].to_numpy()))
    table.attrs["notes"] = notes_for(predictor, opened.source)
    return table


def open_new_rows(predictor: Predictor, data: object, reading: Mapping[str, Any]) -> Input:
    (options,) = sort_keywords(reading, ReadOptions)
    return Input(data, options, predictor.design.inputs)


def prediction_tables(predictor: Predictor, source: Source, level: float | None) -> Iterator[pd.DataFrame]:
    level = predictor.level if level is None else Options(level=level).level
    label = source.resolve(predictor.id) if predictor.id and _has(source, predictor.id) else None
    columns = _columns(predictor, source)
    if label and predictor.id in {column.name for column in columns}:
        label = None
    return _unless_all_fail(
        read_new_rows(source, columns, label).map(partial(_table, predictor, level, label))
    )


def _unless_all_fail(tables: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Empty rows are held back until one is predicted, since a fault in every row is one in the table."""
    held, fault, predicted = [], "", False
    for table in tables:
        own = table.attrs.pop("fault")
        fault, predicted = fault or own, predicted or table["prediction"].notna().any()
        held.append(table)
        if predicted:
            yield from held
            held = []
    if fault and not predicted:
        raise DataError(f"No row can be predicted. {fault}")
    yield from held


def notes_for(predictor: Predictor, source: Source) -> list[str]:
    return list(prediction_notes(predictor, [column.name for column in _columns(predictor, source)]))


def _table(predictor: Predictor, level: float, label: str | None, frame: pd.DataFrame) -> pd.DataFrame:
    table = prediction_table(predictor, frame, level)
    if label:
        table.insert(0, "label", frame[label].astype(object))
    table.insert(0, "row", frame.index)
    return table


def _columns(predictor: Predictor, source: Source) -> list[Column]:
    """The predictors, and those columns that only the prediction interval needs, if they are there."""
    design = predictor.design
    columns = {name: design.evaluator.columns[name] for name in design.inputs}
    sizes = [*variables_of(*filter(None, [predictor.outcome.trials])), *filter(None, [predictor.weights])]
    for column in (
        predictor.driver,
        *(Column(name, "number") for name in sizes if not predictor.outcome.classes),
    ):
        if column and _has(source, column.name):
            columns.setdefault(column.name, column)
    for name in design.formula.grouped_by:
        if _has(source, name):
            columns.setdefault(name, design.evaluator.columns[name])
    return list(columns.values())


def _has(source: Source, name: str) -> bool:
    return loose(name) in map(loose, source.columns)
