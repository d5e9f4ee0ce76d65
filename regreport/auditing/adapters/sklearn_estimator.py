"""Any scikit-learn regressor or classifier; one that ends in a linear model also gives its coefficients."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from regreport.auditing.adapters.foreign import (
    REPRODUCED,
    Foreign,
    Linear,
    as_column,
    as_table,
    class_name,
    encode,
    labels_of,
    reproduction_gap,
    unsupported,
)
from regreport.core.arrays import Floats
from regreport.core.errors import DataError
from regreport.core.limits import MAX_DESIGN_COLUMNS
from regreport.core.options import Options
from regreport.families.softmax import indicators

LASSOS = ("Lasso", "LassoCV", "LassoLars", "LassoLarsCV", "LassoLarsIC", "ElasticNet", "ElasticNetCV")
LONGEST_SETTINGS = 600


def from_sklearn(estimator: Any, x: Any, y: Any, sample_weight: Any = None) -> Foreign:
    from sklearn.base import is_classifier, is_regressor

    known = hasattr(estimator, "__sklearn_tags__")
    if known and not (is_classifier(estimator) or is_regressor(estimator)):
        raise unsupported(estimator, "it is neither a regressor nor a classifier")
    if x is None or y is None:
        raise DataError(
            f"A {type(estimator).__name__} does not keep its data. Pass it too: regreport.audit(model, X, y)."
        )
    table = as_table(x)
    target = as_column(y, "y", len(table), labels_of(x))
    weights = None
    if sample_weight is not None:
        given = as_column(sample_weight, "sample_weight", len(table), labels_of(x))
        weights = encode(given, (), "sample_weight")
    labels = getattr(estimator, "classes_", ())
    classes = tuple(map(class_name, labels))
    names_classes = bool(classes) and not hasattr(estimator, "predict_proba")

    def predict(rows: Any) -> Floats:
        if classes and not names_classes:
            return np.asarray(_ask(estimator, estimator.predict_proba, rows), float)
        values = as_column(_ask(estimator, estimator.predict, rows), "The model's output")
        coded = encode(values, classes, "The model's output")
        return indicators(coded, len(classes)) if classes else coded

    own, coded = predict(x), encode(target, classes, "y")
    steps, last = _unwrap(estimator)
    linear = None if names_classes else _linear(steps, last, x, coded, weights)
    ending = f"pipeline ending in {type(last).__name__}" if steps else type(last).__name__
    return Foreign(
        name=f"scikit-learn {ending}" if type(last).__module__.startswith("sklearn") else ending,
        response=target.name if isinstance(target.name, str) else "y",
        y=coded,
        classes=classes,
        predictions=own,
        table=table,
        used=np.arange(len(table)),
        predict=predict,
        linear=linear if linear and reproduction_gap(linear, own) <= REPRODUCED else None,
        weights=weights,
        names_classes=names_classes,
        stated={"family": family} if (family := _family(last)) else {},
        settings=" ".join(repr(estimator).split())[:LONGEST_SETTINGS] if known else "",
    )


def _family(model: Any) -> str | None:
    """Of a model of counts or amounts with a log link."""
    return {"PoissonRegressor": "quasipoisson", "GammaRegressor": "gamma"}.get(type(model).__name__)


def _ask(estimator: Any, method: Callable[[Any], Any], rows: Any) -> Any:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "X (has|does not have valid) feature names")
            # A step built with copy=False would otherwise rewrite the user's table.
            return method(rows.copy() if hasattr(rows, "copy") else rows)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        cause = " ".join(str(error).split())[:300]
        raise DataError(
            f"The {type(estimator).__name__} cannot predict these rows. Pass a fitted model, and the "
            f"columns that it was fitted to. It says: {cause}"
        ) from error


def _unwrap(estimator: Any) -> tuple[list[Any], Any]:
    """The transforming steps and the model, through nested pipelines and searches."""
    if hasattr(estimator, "best_estimator_"):
        return _unwrap(estimator.best_estimator_)
    if not hasattr(estimator, "steps"):
        return [], estimator
    steps, last = _unwrap(estimator.steps[-1][1])
    return [*(step for _, step in estimator.steps[:-1] if hasattr(step, "transform")), *steps], last


def _linear(steps: list[Any], model: Any, x: Any, y: Floats, weights: Floats | None) -> Linear | None:
    slopes = getattr(model, "coef_", None)
    if not isinstance(slopes, np.ndarray) or slopes.shape[-1] >= MAX_DESIGN_COLUMNS:
        return None
    names: Any = list(as_table(x).columns)
    for step in steps:
        x = _ask(step, step.transform, x)
        names = _names_after(step, names, np.shape(x)[1])
    columns = as_table(x).to_numpy(float)
    slopes = np.atleast_2d(slopes).T.astype(float)
    if len(slopes) != columns.shape[1]:
        return None
    if getattr(model, "fit_intercept", True):
        intercepts = np.broadcast_to(np.ravel(getattr(model, "intercept_", 0.0)), slopes.shape[1])
        names, slopes = ["Intercept", *names], np.vstack([intercepts, slopes])
        columns = np.column_stack([np.ones(len(columns)), columns])
    if slopes.shape[1] > 1:
        slopes = slopes[:, 1:] - slopes[:, :1]
    weights = np.ones(len(y)) if weights is None else weights
    by_class = _class_weights(model, y, weights)
    mass = float((weights if by_class is None else weights * by_class[y.astype(int)]).sum())
    counted: Any = getattr(model, "n_iter_", 0)
    iterations = int(np.max(counted) or 0)
    return Linear(
        tuple(names),
        columns,
        slopes,
        objective=_objective(model, mass),
        class_weights=by_class,
        stopped_early=iterations >= (getattr(model, "max_iter", None) or np.inf),
        iterations=iterations,
        link="log" if _family(model) else None,
    )


def _names_after(step: Any, names: list[str], width: int) -> list[str]:
    for given in ([names], []):
        try:
            if len(found := step.get_feature_names_out(*given)) == width:
                return list(map(str, found))
        except (AttributeError, ValueError):  # it has no names, or was fitted under other ones
            continue
    return names if len(names) == width else [f"x{place}" for place in range(width)]


def _class_weights(model: Any, y: Floats, weights: Floats) -> Floats | None:
    chosen = getattr(model, "class_weight", None)
    if chosen is None:
        return None
    if chosen == "balanced":
        totals = np.bincount(y.astype(int), weights, len(model.classes_))
        found = totals.sum() / len(totals) / np.maximum(totals, 1e-300)
    else:
        found = np.array([float(chosen.get(label, 1)) for label in model.classes_])
    return None if (found == 1).all() else found


def _objective(model: Any, mass: float) -> Options | None:
    """The model's own penalty as λ on a mean loss. `mass` is the rows' total weight."""
    kind, share = type(model).__name__, 0.0
    if getattr(model, "positive", False):
        return None
    if kind == "LinearRegression" or (_family(model) and not model.alpha):
        return Options()
    if kind in ("Ridge", "RidgeCV"):
        strength = _chosen(model, "alpha") / mass
    elif kind == "BayesianRidge":
        strength = model.lambda_ / model.alpha_ / mass
    elif kind in LASSOS:
        strength = _chosen(model, "alpha")
        share = _chosen(model, "l1_ratio") if kind.startswith("ElasticNet") else 1.0
    elif kind in ("LogisticRegression", "LogisticRegressionCV"):
        penalty = getattr(model, "penalty", "deprecated")
        strength = 0.0 if penalty is None else 1 / _chosen(model, "C") / mass
        # Later versions say it all with l1_ratio.
        share = {"l1": 1.0, "l2": 0.0}[penalty] if penalty in ("l1", "l2") else _chosen(model, "l1_ratio")
    else:
        return None
    if not strength:
        return Options()
    options = Options(penalty="ridge", lambda_=float(strength), standardize=False)
    if share:
        options = replace(
            options, penalty="lasso" if share == 1 else "elasticnet", l1_ratio=share if share < 1 else None
        )
    if getattr(model, "solver", "") == "liblinear" and model.fit_intercept:
        return replace(options, penalize_intercept=True) if model.intercept_scaling == 1 else None
    return options


def _chosen(model: Any, name: str) -> float:
    """What cross-validation chose, else what was set."""
    return float(np.ravel(getattr(model, f"{name}_", getattr(model, name, 0)))[0] or 0)
