"""statsmodels' OLS, WLS, Logit, MNLogit, and GLM with a binomial or gaussian family."""

import re
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from regreport.auditing.adapters.foreign import (
    REPRODUCED,
    Foreign,
    Linear,
    class_name,
    reproduction_gap,
    unsupported,
)
from regreport.core.arrays import Floats, Ints
from regreport.core.errors import DataError
from regreport.core.options import Options
from regreport.inference.covariance import Covariance

KINDS = {"nonrobust": "classical", "fixed scale": "classical", "fixed_scale": "classical"}
GLM_KINDS = {("Binomial", "Logit"): True, ("Gaussian", "Identity"): False}  # whether it classifies
EDITED = (
    "The table that the model was fitted to has changed since, and no longer gives its predictions. The "
    "audit uses the model's own matrix instead."
)


def from_statsmodels(results: Any) -> Foreign:
    if not (hasattr(results, "params") and hasattr(results, "model")):
        if hasattr(results, "fit"):
            raise DataError(f"This {type(results).__name__} is not fitted. Pass what its fit() returns.")
        raise unsupported(results)
    model = results.model
    classifier = _classifies(model)
    x = np.asarray(model.exog, float)
    response, y, classes = _response(model, classifier)

    def shaped(values: Any) -> Floats:
        values = np.asarray(values, float)
        return np.column_stack([1 - values, values]) if classifier and values.ndim == 1 else values

    # A penalized fit keeps no record of its penalty.
    penalized = bool(re.match("Regularized|L1", type(results).__name__)) or hasattr(results, "regularized")
    history = getattr(results, "mle_retvals", None) or getattr(results, "fit_history", None) or {}
    linear = Linear(
        names=tuple(map(str, model.data.xnames)),
        x=x,
        coefficients=np.asarray(results.params, float).reshape(x.shape[1], -1),
        objective=None if penalized or hasattr(results, "constraints") else Options(),
        covariance=None if penalized else _covariance(results),
        stopped_early=not history.get("converged", getattr(results, "converged", True)),
        iterations=int(history.get("iterations", history.get("iteration", 0))),
    )
    if not np.isfinite(linear.coefficients).all():
        raise DataError(
            f"This {type(model).__name__} has coefficients that are not numbers, so its fit broke down. "
            "regreport.fit on the same data names the cause."
        )
    own = shaped(model.predict(np.asarray(results.params)))
    if reproduction_gap(linear, own, 1e-9) > REPRODUCED:
        raise unsupported(model, "its coefficients alone do not give its predictions, as with an offset")
    found = _frame(model)
    edited = found is not None and not _gives_predictions(results, *found)
    table, used = found if found and not edited else _matrix(model)
    weights, counts = _weights(model)
    kind, formula = type(model).__name__, getattr(model, "formula", None)
    groups = getattr(results, "cov_kwds", {}).get("groups", ())
    return Foreign(
        name=f"statsmodels {kind}",
        response=response,
        y=y,
        classes=classes,
        predictions=own,
        table=table,
        used=used,
        predict=lambda rows: shaped(results.predict(rows)),
        linear=linear,
        formula=formula if isinstance(formula, str) else None,
        weights=weights,
        counts=counts,
        clusters=np.asarray(groups) if np.shape(groups) == (len(y),) else None,
        own_rows=True,
        settings=f"{kind}, cov_type={getattr(results, 'cov_type', 'none')}",
        departures=(EDITED,) * edited,
    )


def _classifies(model: Any) -> bool:
    kind = type(model).__name__
    if kind == "GLM":
        family = (type(model.family).__name__, type(model.family.link).__name__.capitalize())
        if family not in GLM_KINDS:
            raise unsupported(model, f"it has the {family[0]} family with the {family[1]} link")
    elif kind not in ("OLS", "WLS", "Logit", "MNLogit"):
        raise unsupported(model, "only OLS, WLS, Logit, MNLogit and a binomial or gaussian GLM are read")
    if model.exog is None or model.endog is None:
        raise unsupported(model, "its data was removed")
    if np.ndim(model.endog) > 1:
        raise unsupported(model, "it has several responses")
    return GLM_KINDS[family] if kind == "GLM" else kind.endswith("Logit")


def _response(model: Any, classifier: bool) -> tuple[str, Floats, tuple[str, ...]]:
    y, names = np.asarray(model.endog, float), model.data.ynames
    if not classifier:
        return str(names), y, ()
    if type(model).__name__ == "MNLogit":
        labels = [str(label) for _, label in sorted(model._ynames_map.items())]
        name, levels = _split(labels)
        levels = [level.removesuffix(".0") for level in levels]
        return name or (names if isinstance(names, str) else "y"), y, tuple(levels)
    if not np.isin(y, (0, 1)).all() or np.any(getattr(model, "n_trials", 1) != 1):
        raise unsupported(model, "its response is a share or a count, not one outcome for each row")
    if isinstance(names, str):
        return names, y, (class_name(0), class_name(1))
    # Given two columns, a GLM models the first: for a yes/no column, that is "no".
    name, levels = _split(names)
    return (name, y, (levels[1], levels[0])) if name else (str(names[0]), y, ("0", "1"))


def _split(labels: list[str]) -> tuple[str, list[str]]:
    """`y[no]` and `y[yes]` as y, with no and yes."""
    found = [match for label in labels if (match := re.fullmatch(r"(.+?)\[(.*)\]", label))]
    if len(found) < len(labels):
        return "", labels
    return found[0][1], [match[2] for match in found]


def _frame(model: Any) -> tuple[pd.DataFrame, Ints] | None:
    """The table behind a formula, and the places in it of the model's rows, as far as labels show."""
    data, rows = model.data, len(model.exog)
    frame, labels = getattr(data, "frame", None), data.row_labels
    if isinstance(frame, dict):
        frame = pd.DataFrame({name: v for name, v in frame.items() if np.ndim(v) == 1})
    if not isinstance(frame, pd.DataFrame):
        return None
    used = np.arange(len(frame))
    if labels is not None and frame.index.is_unique:
        used = frame.index.get_indexer(labels)
    elif len(frame) > rows:
        used = np.setdiff1d(used, getattr(data, "missing_row_idx", []))
    return frame.copy(), used


def _gives_predictions(results: Any, frame: pd.DataFrame, used: Ints) -> bool:
    """statsmodels keeps the user's table itself, not a copy, so it may have been edited since the fit."""
    own = np.asarray(results.model.predict(np.asarray(results.params)), float)
    if len(used) != len(own) or used.min() < 0:
        return False
    answered = False
    # A term such as I(x - x.mean()) saw the whole table, but a row that was dropped may be unpredictable.
    for rows, places in ((frame, used), (frame.iloc[used], np.arange(len(used)))):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                again = pd.DataFrame(results.predict(rows.reset_index(drop=True))).reindex(places)
        except Exception:  # each formula library has errors of its own
            continue
        if np.allclose(again.to_numpy().ravel(), own.ravel(), 1e-9, 1e-7 * np.ptp(own)):
            return True
        answered = True
    # Some sound models cannot read their own table, as after drop_cols. Their plain columns must do.
    plain = [(name, j) for j, name in enumerate(results.model.data.xnames) if name in frame]
    return not answered and all(
        frame[name].iloc[used].tolist() == results.model.exog[:, j].tolist() for name, j in plain
    )


def _matrix(model: Any) -> tuple[pd.DataFrame, Ints]:
    labels, rows = model.data.row_labels, len(model.exog)
    index = pd.RangeIndex(rows) if labels is None else pd.Index(labels)
    return pd.DataFrame(model.exog, index, list(map(str, model.data.xnames))), np.arange(rows)


def _weights(model: Any) -> tuple[Floats | None, Ints | None]:
    """Inverse-variance weights, and counts of cases. Fractions of a case can only be weights."""
    given, counts = getattr(model, "weights", 1.0), np.ones(1)
    if type(model).__name__ == "GLM":  # its own `weights` are those of its last iteration
        whole = not np.any(model.freq_weights % 1)
        given, counts = (model.var_weights, model.freq_weights) if whole else (model.iweights, counts)
    weights = np.broadcast_to(np.asarray(given, float), len(model.exog))
    return None if (weights == 1).all() else weights, None if (counts == 1).all() else counts.astype(int)


def _covariance(results: Any) -> Covariance | None:
    try:
        matrix = np.asarray(results.cov_params(), float)
    except ValueError:  # it could not invert the Hessian
        return None
    errors = np.sqrt(np.maximum(np.diag(matrix), 0))
    factor = np.full((len(matrix), 1), np.nan)
    if np.isfinite(matrix).all():
        # On the scale of correlations, so that a small variance beside a large one keeps its digits.
        scale = np.where(errors > 0, errors, 1)
        values, vectors = np.linalg.eigh(matrix / np.outer(scale, scale))
        factor = vectors * np.sqrt(np.maximum(values, 0))
        factor *= (errors / np.maximum(np.linalg.norm(factor, axis=1), 1e-300))[:, None]
        factor[np.diag(matrix) < 0] = np.nan  # as two-way clustering can leave it
    kind, settings = str(results.cov_type), getattr(results, "cov_kwds", {})
    kind = KINDS.get(kind) or ("cluster" if kind.lower() == "cluster" else kind.upper().partition("-")[0])
    degrees = getattr(results, "df_resid_inference", results.df_resid) if results.use_t else np.inf
    found = Covariance(kind, factor, float(degrees), int(settings.get("maxlags") or 0))
    if kind != "cluster":
        return found
    groups = np.asarray(settings["groups"]).reshape(len(results.model.exog), -1)
    return replace(found, clusters=min(len(pd.unique(column)) for column in groups.T))
