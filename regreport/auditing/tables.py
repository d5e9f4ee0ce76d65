"""A foreign model's rows as tables that the data layer can load."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from regreport.auditing.adapters.foreign import Foreign, formula_names
from regreport.auditing.predictions import COUNTS_AND_AMOUNTS, Predictions, load_predictions
from regreport.core.arrays import Floats
from regreport.core.options import Options
from regreport.data.read.options import ReadOptions
from regreport.data.source import open_source


def add_column(table: pd.DataFrame, name: str, values: Any) -> str:
    """Under this name, or the nearest that is free."""
    taken = {str(column).casefold() for column in (*table.columns, *table.index.names)}
    while name.casefold() in taken:
        name += "_"
    table[name] = values.array if isinstance(values, pd.Series) else values
    return name


def column_holding(table: pd.DataFrame, values: Any) -> str | None:
    return next((str(name) for name in table if np.array_equal(table[name].to_numpy(), values)), None)


def outcome_values(y: Floats, classes: tuple[str, ...]) -> Any:
    return pd.Categorical.from_codes(y.astype(int), list(classes)) if classes else y


def outcome_options(foreign: Foreign) -> dict[str, Any]:
    """Those that the outcome's values would not imply."""
    classes = foreign.classes
    if len(classes) == 2:
        return {"event": None if classes == ("0", "1") else classes[1], "family": None, **foreign.stated}
    implied = not classes and len(np.unique(foreign.y)) > 2
    return {
        "event": None,
        "family": None if implied else "multinomial" if classes else "gaussian",
        **foreign.stated,
    }


def predictions_of(foreign: Foreign, options: Options, carried: tuple[str, ...] = ()) -> Predictions:
    table, classes, own = foreign.table.iloc[foreign.used].copy(), foreign.classes, foreign.predictions
    table = (
        table.drop(
            columns=[foreign.response, *formula_names(foreign.formula.partition("~")[0])], errors="ignore"
        )
        if foreign.formula
        else table
    )
    observed = add_column(table, foreign.response, outcome_values(foreign.y, classes))
    if foreign.names_classes or not classes:
        values = outcome_values(own.argmax(axis=1), classes) if classes else own
        predicted = [add_column(table, "predicted", values)]
    else:
        shown = range(len(classes) == 2, len(classes))
        predicted = [add_column(table, f"probability of {classes[k]}", own[:, k]) for k in shown]
    changes = outcome_options(replace(foreign, stated={}))
    if foreign.stated.get("family") in COUNTS_AND_AMOUNTS:
        changes["family"] = foreign.stated["family"]
    if foreign.weights is not None:
        changes["weights"] = add_column(table, "weights", foreign.weights)
    if foreign.clusters is not None and len(foreign.clusters) == len(table) and not options.cluster:
        changes["cluster"] = column_holding(table, foreign.clusters) or add_column(
            table, "cluster", foreign.clusters
        )
    chosen = Options(**options.given() | changes)
    source = open_source(table, ReadOptions())
    return load_predictions(source, observed, predicted, chosen, foreign.names_classes, carried)
