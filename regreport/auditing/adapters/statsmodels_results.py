"""statsmodels' least squares, discrete, generalized and mixed linear models, and estimating equations."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import replace
from itertools import product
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
from regreport.core.words import listing
from regreport.families.catalogue import family_type
from regreport.inference.covariance import Covariance

KINDS = {
    "nonrobust": "classical", "fixed scale": "classical", "fixed_scale": "classical",
    "naive": "classical", "robust": "cluster", "bias_reduced": "cluster",  # a GEE's
}  # fmt: skip
# Each model's family and link, as regreport names them; a GLM goes by its own family.
MODELS = {
    "OLS": ("gaussian", "identity"), "WLS": ("gaussian", "identity"), "MixedLM": ("gaussian", "identity"),
    "Logit": ("binomial", "logit"), "Probit": ("binomial", "probit"), "MNLogit": ("multinomial", "logit"),
    "Poisson": ("poisson", "log"), "NegativeBinomial": ("negbin", "log"),
}  # fmt: skip
GLM_FAMILIES = {
    "Gaussian": "gaussian",
    "Binomial": "binomial",
    "Poisson": "poisson",
    "Gamma": "gamma",
    "NegativeBinomial": "negbin",
}
USUAL = {("gaussian", "identity"), ("binomial", "logit"), ("multinomial", "logit")}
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
    family, link = _family(results)
    kind = type(model).__name__
    x = np.asarray(model.exog, float)
    trials = getattr(model, "n_trials", np.ones(1))
    has_trials = bool(np.any(trials != 1))
    classifier = family in ("binomial", "multinomial") and not has_trials
    is_usual = (family, link) in USUAL and not has_trials
    offsets, working = given_offsets(model), type(getattr(model, "cov_struct", None)).__name__
    # A negative binomial's dispersion, or a mixed model's variances, follow the coefficients.
    params = np.asarray(results.params, float)[: x.shape[1]]
    response, y, classes = _response(model, classifier)

    def shaped(values: Any) -> Floats:
        values = np.asarray(values, float)
        return np.column_stack([1 - values, values]) if classifier and values.ndim == 1 else values

    penalized = is_penalized(results)
    history = getattr(results, "mle_retvals", None) or getattr(results, "fit_history", None) or {}
    linear = Linear(
        names=tuple(map(str, model.data.xnames[: x.shape[1]])),
        x=x,
        coefficients=params.reshape(x.shape[1], -1),
        objective=None
        if penalized or hasattr(results, "constraints") or _fits_otherwise(results, family)
        else Options(),
        covariance=None if penalized else covariance_of(results, params.size),
        link=None if is_usual else link,
        offset=np.sum(list(offsets.values()), axis=0) if offsets else None,
        stopped_early=not history.get("converged", getattr(results, "converged", True)),
        iterations=int(history.get("iterations", history.get("iteration", 0))),
        correlation=working if kind == "GEE" and working != "Independence" else "",
    )
    require_numbers(linear, kind)
    own = shaped(model.predict(np.asarray(results.params)))
    if reproduction_gap(linear, own, 1e-9) > REPRODUCED:
        raise unsupported(model, "its coefficients alone do not give its predictions")
    found = frame_of(model)
    edited = found is not None and not gives_predictions(results, *found)
    table, used = found if found and not edited else matrix_of(model)
    weights, counts = _weights(model)
    formula, is_mixed = getattr(model, "formula", None), kind == "MixedLM"
    groups = _clusters(results)
    return Foreign(
        name=f"statsmodels {kind}",
        response=response,
        y=y,
        classes=classes,
        predictions=_with_groups(results, own) if is_mixed else own,
        table=table,
        used=used,
        predict=lambda rows: shaped(results.predict(rows, **offsets_of(rows, offsets, table.iloc[used]))),
        linear=linear,
        formula=formula if isinstance(formula, str) else None,
        weights=weights,
        counts=counts,
        clusters=np.asarray(groups) if np.shape(groups) == (len(y),) else None,
        own_rows=True,
        settings=f"{kind}, cov_type={getattr(results, 'cov_type', 'none')}",
        stated={} if is_usual else {"family": family, "link": link},
        trials=np.asarray(trials, float) if has_trials else None,
        random=(model.groups, _varying(model)) if is_mixed else None,
        departures=(EDITED,) * edited,
    )


def given_offsets(model: Any) -> dict[str, Floats]:
    return {name: own for name in ("offset", "exposure") if (own := getattr(model, name, None)) is not None}


def is_penalized(results: Any) -> bool:
    """Such a fit keeps no record of its penalty."""
    return bool(re.match("Regularized|L1", type(results).__name__)) or hasattr(results, "regularized")


def require_numbers(linear: Linear, kind: str) -> None:
    if not np.isfinite(linear.coefficients).all():
        raise DataError(
            f"This {kind} has coefficients that are not numbers, so its fit broke down. regreport.fit on the "
            "same data names the cause."
        )


def _clusters(results: Any) -> Any:
    if type(results.model).__name__ == "GEE":
        return results.model.groups
    return getattr(results, "cov_kwds", {}).get("groups", ())


def _family(results: Any) -> tuple[str, str]:
    model, kind = results.model, type(results.model).__name__
    if kind in ("GLM", "GEE"):
        own = (type(model.family).__name__, type(model.family.link).__name__)
        family, link = GLM_FAMILIES.get(own[0], ""), re.sub("_?power$", "", own[1].lower())
        if not family or link not in family_type(family, link, True).links:
            raise unsupported(model, f"it has the {own[0]} family with the {own[1]} link")
    elif kind in MODELS:
        family, link = MODELS[kind]
    else:
        raise unsupported(
            model, f"only {listing([*MODELS, 'GLM', 'GEE', 'PHReg', 'zero-inflated counts'], 12)} are read"
        )
    if model.exog is None or model.endog is None:
        raise unsupported(model, "its data was removed")
    if np.ndim(model.endog) > 1:
        raise unsupported(model, "it has several responses")
    is_quasi = family == "poisson" and (getattr(results, "scale", 1) != 1 or np.any(model.endog % 1))
    is_share = family == "binomial" and np.any(model.endog % 1) and np.all(getattr(model, "n_trials", 1) == 1)
    return ("quasi" if is_quasi or is_share else "") + family, link


def _varying(model: Any) -> dict[str, Floats]:
    """The columns whose coefficients differ between a mixed model's groups."""
    columns = np.asarray(model.exog_re, float).T if model.k_re else ()
    return dict(zip(map(str, model.data.exog_re_names), columns, strict=False))


def _with_groups(results: Any, fixed: Floats) -> Floats:
    try:
        return np.asarray(results.fittedvalues, float)
    except ValueError:  # the groups' variance is zero, and statsmodels then gives them no effects
        return fixed


def _fits_otherwise(results: Any, family: str) -> bool:
    """Than regreport would: with a fixed or linear dispersion, without REML, or with further or constrained
    variances. The model's own settings are those of its latest fit, which may be another."""
    model = results.model
    if type(model).__name__ == "MixedLM":
        return bool(not results.reml or model.k_vc or results.freepat or results.cov_pen or model.fe_pen)
    if getattr(model, "constraint", None) is not None:
        return True
    return family == "negbin" and getattr(model, "loglike_method", "") != "nb2"


def offsets_of(rows: Any, offsets: Mapping[str, Floats], table: pd.DataFrame) -> dict[str, Any]:
    """For new rows, from the columns that gave the model its own. statsmodels keeps an exposure as its
    log."""
    found: dict[str, Any] = {}
    with np.errstate(all="ignore"):
        for (role, own), name, change in product(
            offsets.items(), table.select_dtypes("number"), (np.log, np.positive)
        ):
            if name in getattr(rows, "columns", ()) and np.allclose(change(table[name].to_numpy(float)), own):
                values = change(rows[name].to_numpy(float))
                found[role] = np.exp(values) if role == "exposure" else values
    if lacking := [role for role in offsets if role not in found]:
        raise DataError(
            f"The model has an {lacking[0]}. Keep its column both in the model's table and in X_test."
        )
    return found


def _response(model: Any, classifier: bool) -> tuple[str, Floats, tuple[str, ...]]:
    y, names = np.asarray(model.endog, float), model.data.ynames
    if not classifier:
        return str(names if isinstance(names, str) else names[0]), y, ()
    if type(model).__name__ == "MNLogit":
        labels = [str(label) for _, label in sorted(model._ynames_map.items())]
        name, levels = _split(labels)
        levels = [level.removesuffix(".0") for level in levels]
        return name or (names if isinstance(names, str) else "y"), y, tuple(levels)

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


def frame_of(model: Any) -> tuple[pd.DataFrame, Ints] | None:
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


def gives_predictions(results: Any, frame: pd.DataFrame, used: Ints, **extra: Any) -> bool:
    """statsmodels keeps the user's table itself, not a copy, so it may have been edited since the fit."""
    model = results.model
    # New rows are predicted without any offset.
    own = np.asarray(model.predict(np.asarray(results.params), model.exog, **extra), float)
    if len(used) != len(own) or used.min() < 0:
        return False
    answered = False
    # A term such as I(x - x.mean()) saw the whole table, but a row that was dropped may be unpredictable.
    for rows, places in ((frame, used), (frame.iloc[used], np.arange(len(used)))):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                again = pd.DataFrame(results.predict(rows.reset_index(drop=True), **extra)).reindex(places)
        except Exception:  # each formula library has errors of its own
            continue
        if np.allclose(again.to_numpy().ravel(), own.ravel(), 1e-9, 1e-7 * np.ptp(own)):
            return True
        answered = True
    # Some sound models cannot read their own table, as after drop_cols. Their plain columns must do.
    names = [name for name in model.data.xnames if not (extra and str(name).startswith("inflate_"))]
    plain = [(name, j) for j, name in enumerate(names[: model.exog.shape[1]]) if name in frame]
    return not answered and all(
        frame[name].iloc[used].tolist() == results.model.exog[:, j].tolist() for name, j in plain
    )


def matrix_of(model: Any) -> tuple[pd.DataFrame, Ints]:
    labels, rows = model.data.row_labels, len(model.exog)
    index = pd.RangeIndex(rows) if labels is None else pd.Index(labels)
    return pd.DataFrame(
        model.exog, index, list(map(str, model.data.xnames[: model.exog.shape[1]]))
    ), np.arange(rows)


def _weights(model: Any) -> tuple[Floats | None, Ints | None]:
    """Inverse-variance weights, and counts of cases. Fractions of a case can only be weights."""
    given, counts = 1.0 if (own := getattr(model, "weights", None)) is None else own, np.ones(1)
    if type(model).__name__ == "GLM":  # its own `weights` are those of its last iteration
        whole = not np.any(model.freq_weights % 1)
        given, counts = (model.var_weights, model.freq_weights) if whole else (model.iweights, counts)
    weights = np.broadcast_to(np.asarray(given, float), len(model.exog))
    return None if (weights == 1).all() else weights, None if (counts == 1).all() else counts.astype(int)


def covariance_of(results: Any, size: int) -> Covariance | None:
    try:
        matrix = np.asarray(results.cov_params(), float)[:size, :size]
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
    kind, settings = str(getattr(results, "cov_type", "nonrobust")), getattr(results, "cov_kwds", {})
    kind = KINDS.get(kind) or ("cluster" if kind.lower() == "cluster" else kind.upper().partition("-")[0])
    degrees = getattr(results, "df_resid_inference", results.df_resid) if results.use_t else np.inf
    found = Covariance(kind, factor, float(degrees), int(settings.get("maxlags") or 0))
    if kind != "cluster":
        return found
    groups = np.asarray(_clusters(results)).reshape(len(results.model.exog), -1)
    return replace(found, clusters=min(len(pd.unique(column)) for column in groups.T))
