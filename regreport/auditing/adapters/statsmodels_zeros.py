"""statsmodels' zero-inflated Poisson and negative binomial models."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from regreport.auditing.adapters.foreign import REPRODUCED, Foreign, Linear, reproduction_gap, unsupported
from regreport.auditing.adapters.statsmodels_results import (
    EDITED,
    covariance_of,
    frame_of,
    given_offsets,
    gives_predictions,
    is_penalized,
    offsets_of,
    require_numbers,
)
from regreport.core.arrays import Floats
from regreport.core.errors import DataError
from regreport.core.options import Options

ZERO_INFLATED = {"ZeroInflatedPoisson": "poisson", "ZeroInflatedNegativeBinomialP": "negbin"}


def from_zero_inflated(results: Any) -> Foreign:
    model, kind = results.model, type(results.model).__name__
    if model.exog is None or model.endog is None:
        raise unsupported(model, "its data was removed")
    if model.inflation != "logit":
        raise unsupported(model, f"its zero part has the {model.inflation} link")
    linear, own = _linear(results), np.asarray(model.predict(np.asarray(results.params)), float)
    require_numbers(linear, kind)
    if reproduction_gap(linear, own, 1e-9) > REPRODUCED:
        raise unsupported(model, "its coefficients alone do not give its predictions")
    found, labels = frame_of(model), model.data.row_labels
    edited = found is not None and not gives_predictions(results, *found, exog_infl=model.exog_infl)
    matrix = pd.DataFrame(linear.x, labels, list(linear.names))
    table, used = found if found and not edited else (matrix, np.arange(len(matrix)))
    formula, groups = getattr(model, "formula", None), getattr(results, "cov_kwds", {}).get("groups", ())

    def predict(rows: Any) -> Floats:
        offsets = offsets_of(rows, given_offsets(model), table.iloc[used])
        zero_part = _zero_columns(model, rows, table.iloc[used])
        count_part = rows if formula or np.shape(rows)[1] == model.k_exog else rows[_names(model)[0]]
        return np.asarray(results.predict(count_part, exog_infl=zero_part, **offsets), float)

    return Foreign(
        name=f"statsmodels {kind}",
        response=str(model.data.ynames),
        y=np.asarray(model.endog, float),
        classes=(),
        predictions=own,
        table=table,
        used=used,
        predict=predict,
        linear=linear,
        formula=formula if isinstance(formula, str) else None,
        clusters=np.asarray(groups) if np.shape(groups) == own.shape else None,
        own_rows=True,
        settings=f"{kind}, cov_type={getattr(results, 'cov_type', 'none')}",
        stated={"family": ZERO_INFLATED[kind], "zeros": "inflated"},
        departures=(EDITED,) * edited,
    )


def _names(model: Any) -> tuple[list[str], list[str]]:
    """Of the count part's columns, and of the zero part's, which statsmodels lists first."""
    names, size = list(map(str, model.exog_names)), model.exog_infl.shape[1]
    return names[size : size + model.exog.shape[1]], [n.removeprefix("inflate_") for n in names[:size]]


def _linear(results: Any) -> Linear:
    """One matrix for both parts, which share the columns that are alike."""
    model, (names, zero_names) = results.model, _names(results.model)
    columns, size, second = list(np.asarray(model.exog, float).T), len(names), []
    for name, column in zip(zero_names, np.asarray(model.exog_infl, float).T, strict=True):
        place = next((j for j, own in enumerate(columns) if np.array_equal(own, column)), len(columns))
        second.append(place)
        if place == len(columns):
            columns, names = [*columns, column], [*names, f"{name}_" if name in names else name]
    called = dict(zip(second, zero_names, strict=True))
    # From the model's parameters to the flattened coefficients.
    spread = np.eye(2 * len(names))[:, [*(len(names) + place for place in second), *range(size)]]
    covariance = None if is_penalized(results) else covariance_of(results, spread.shape[1])
    if covariance:
        factor = np.where(
            spread @ np.isnan(covariance.factor), np.nan, spread @ np.nan_to_num(covariance.factor)
        )
        covariance = replace(covariance, factor=factor, further=np.zeros((1, factor.shape[1])))
    is_ours = not is_penalized(results) and getattr(model.model_main, "parameterization", 2) == 2
    history, offsets = getattr(results, "mle_retvals", None) or {}, list(given_offsets(model).values())
    coefficients = (spread @ np.asarray(results.params, float)[: spread.shape[1]]).reshape(2, -1).T
    return Linear(
        names=tuple(names),
        x=np.column_stack(columns),
        coefficients=coefficients,
        objective=Options() if is_ours else None,
        covariance=covariance,
        link="log",
        offset=np.sum(offsets, axis=0) if offsets else None,
        stopped_early=not history.get("converged", True),
        iterations=int(history.get("iterations", history.get("gcalls", 0))),
        parts=spread.any(axis=1).reshape(2, -1).T,
        zero_names=tuple(f"inflate_{called.get(place)}" for place in range(len(names))),
    )


def _zero_columns(model: Any, rows: Any, table: pd.DataFrame) -> Floats:
    """For new rows, from the columns that hold the model's own."""
    found = []
    for name, own in zip(_names(model)[1], np.asarray(model.exog_infl, float).T, strict=True):
        same = (c for c in table.select_dtypes("number") if np.array_equal(table[c].to_numpy(float), own))
        source = next((column for column in same if column in getattr(rows, "columns", ())), None)
        if source is None and np.ptp(own):
            raise DataError(
                f"The zero part uses {name}. Keep that column in the model's table and in X_test."
            )
        found.append(np.full(len(rows), own[0]) if source is None else rows[source].to_numpy(float))
    return np.column_stack(found)
