"""statsmodels' proportional hazards model, PHReg."""

from typing import Any

import numpy as np

from regreport.auditing.adapters.foreign import Foreign, Linear, Spans, unsupported
from regreport.auditing.adapters.statsmodels_results import covariance_of, frame_of, matrix_of
from regreport.core.errors import DataError


def from_hazards(results: Any) -> Foreign:
    model = results.model
    if not hasattr(results, "baseline_cumulative_hazard"):
        raise unsupported(model, "it is penalized")
    params, x = np.asarray(results.params, float), np.asarray(model.exog, float)
    covariance = covariance_of(results, len(params))
    if covariance is None or not np.isfinite(params).all():
        raise DataError(
            "This PHReg has no finite estimates or errors. regreport.fit on the same data names the cause."
        )
    found, formula = frame_of(model), getattr(model, "formula", None)
    table, used = found if found and len(found[1]) == len(x) and found[1].min() >= 0 else matrix_of(model)
    names = tuple(map(str, model.exog_names))
    score = model.score(params)
    return Foreign(
        name="statsmodels PHReg",
        response=str(model.endog_names),
        y=np.asarray(model.endog, float),
        classes=(),
        predictions=x @ params,
        table=table,
        used=used,
        predict=lambda rows: np.asarray(results.predict(exog=rows).predicted_values),
        linear=Linear(names, x, params[:, None], covariance=covariance, offset=model.offset),
        formula=formula if isinstance(formula, str) else None,
        clusters=None if model.groups is None else np.asarray(model.groups),
        own_rows=True,
        settings=f"PHReg, ties={model.ties}",
        spans=Spans(
            np.asarray(model.status, float),
            None if model.entry is None or not np.any(model.entry) else np.asarray(model.entry, float),
            None if model.strata is None else np.asarray(model.strata),
            model.ties,
            float(np.sqrt(abs(score @ np.linalg.lstsq(-model.hessian(params), score)[0]))),
        ),
    )
