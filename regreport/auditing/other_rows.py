"""A model on held-out rows, with their outcome on the scale that it predicts."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from regreport.auditing.adapters.foreign import Foreign, as_column, as_table, encode, formula_names, labels_of
from regreport.core.arrays import Floats
from regreport.core.errors import DataError, OptionError, RegreportError
from regreport.core.options import Options
from regreport.core.words import listing
from regreport.data.read.options import ReadOptions
from regreport.data.source import open_source
from regreport.design.loading import load_for
from regreport.estimators.problem import make_problem


def on_other_rows(foreign: Foreign, x: Any, y: Any) -> Foreign | None:
    if x is None and y is None:
        return None
    if x is None or y is None:
        raise OptionError("Held-out rows need both X_test and y_test.")
    table = as_table(x, "X_test")
    values = encode(as_column(y, "y_test", len(table), labels_of(x)), foreign.classes, "y_test")
    try:
        predictions = foreign.predict(x)
    except DataError:
        raise
    except Exception as error:  # each formula library has errors of its own
        raise DataError(f"The model cannot predict X_test: {str(error).splitlines()[0]}") from error
    if len(predictions) != len(table) or not np.isfinite(predictions).all():
        raise DataError("The model gives no prediction for some rows of X_test. Leave out rows with gaps.")
    return replace(
        foreign,
        y=_as_modelled(foreign, table, values),
        predictions=predictions,
        table=table,
        used=np.arange(len(table)),
        weights=None,
        linear=None,
    )


def _as_modelled(foreign: Foreign, table: pd.DataFrame, values: Floats) -> Floats:
    """For a model of log(y), `values` may be y or its log. Only the column y itself can tell which."""
    if not foreign.formula or foreign.classes:
        return values
    response, training = foreign.formula.partition("~")[0].strip(), foreign.table.iloc[foreign.used]
    names = [name for name in formula_names(response) if name in training or name in table]
    if response.isidentifier() or any(_holds(training, name, foreign.y) for name in names):
        return values
    if not names or not set(names) <= set(table):
        raise DataError(
            f"The model predicts {response}, and y_test could be on that scale or the original one. Keep "
            f"{listing(names) or 'the original column'} in X_test, which tells them apart."
        )
    if not any(_holds(table, name, values) for name in names):
        return values
    try:
        source = open_source(training[names], ReadOptions())
        dataset, (parsed,), options = load_for(source, [f"{response} ~ 1"], Options(family="gaussian"))
        problem = make_problem(dataset, parsed, options)
        known, new = (
            problem.outcome.encode(problem.design, part[names].astype(float)) for part in (training, table)
        )
        if np.allclose(known, foreign.y, rtol=1e-9) and np.isfinite(new).all():
            return new
    except (RegreportError, KeyError, ValueError):  # a function of the user's own, or a value out of range
        pass
    raise DataError(
        f"The model predicts {response}, which regreport cannot work out from this y_test. Pass y_test on "
        "that scale, for rows where it is defined."
    )


def _holds(table: pd.DataFrame, name: str, values: Floats) -> bool:
    return name in table and np.allclose(pd.to_numeric(table[name], errors="coerce"), values, 1e-6, 0)
