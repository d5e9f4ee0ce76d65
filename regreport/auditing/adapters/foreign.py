"""What every adapter gives: a model that was fitted elsewhere, in plain arrays."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats, Ints, Mask
from regreport.core.errors import DataError
from regreport.core.options import Options
from regreport.design.formula import names_in
from regreport.families.base import Family
from regreport.families.catalogue import family_of
from regreport.families.links import LINKS
from regreport.families.softmax import probabilities
from regreport.inference.covariance import Covariance

# Of the predictions' range, to which this share of their size is added for rounding in single precision.
REPRODUCED, SINGLE_PRECISION = 1e-4, 5e-3
PREDICTIONS_ONLY = (
    "Audit its predictions instead: regreport.audit(observed=y, predicted=predictions, data=table)."
)


@dataclass(frozen=True)
class Linear:
    """Predictions are x·coefficients or, for classes, the softmax of that against the first class."""

    names: tuple[str, ...]
    x: Floats  # with a column of ones for any intercept
    coefficients: Floats  # columns × linear predictors
    # The penalty that the library minimized; None if it is not known, so that no refit can be compared.
    objective: Options | None = field(default_factory=Options)
    covariance: Covariance | None = None
    class_weights: Floats | None = None  # per class
    stopped_early: bool = False  # by the library's own account
    iterations: int = 0
    link: str | None = None  # where it is not the identity or the softmax
    offset: Floats | None = None  # of the first linear predictor, where there are two parts
    parts: Mask | None = None  # columns × a count's part and that of its extra zeros: which each has
    zero_names: tuple[str, ...] = ()  # what the second part calls each column
    correlation: str = ""  # the working one of estimating equations, which no refit repeats

    @property
    def used(self) -> Mask:
        """Of the flattened coefficients."""
        return np.ones(self.coefficients.size, bool) if self.parts is None else self.parts.ravel("F")

    def predict(self) -> Floats:
        return self.x @ self.coefficients + (0 if self.offset is None else self.offset[:, None])


@dataclass(frozen=True)
class Spans:
    """What a Cox model has besides its times."""

    status: Floats
    entry: Floats | None
    strata: Any
    ties: str
    shortfall: float  # from the maximum of its own likelihood, in standard errors


@dataclass(frozen=True)
class Foreign:
    name: str  # such as "statsmodels OLS"
    response: str
    y: Floats  # numbers, or each row's place in `classes`
    classes: tuple[str, ...]  # the reference first
    predictions: Floats  # the model's own: numbers, or rows × classes probabilities
    table: pd.DataFrame  # the user's own columns, under their own row labels
    used: Ints  # the places in `table` of the model's rows
    predict: Callable[[Any], Floats]  # for new rows, shaped like `predictions`
    linear: Linear | None = None
    formula: str | None = None  # on `table`
    weights: Floats | None = None
    counts: Ints | None = None  # of the cases that each row stands for
    clusters: Any = None
    own_rows: bool = False  # whether these are known to be the rows that it was fitted to
    names_classes: bool = False  # it gives no probabilities, so each one here is 0 or 1
    settings: str = ""  # as the library prints them
    borrowed: tuple[str, ...] = ()  # columns of `table` that the model never saw
    stated: Mapping[str, Any] = field(default_factory=dict)  # its family and link, as options
    trials: Floats | None = None  # of which `y` is the share
    random: tuple[Any, Mapping[str, Floats]] | None = None  # the groups, and the columns that vary by them
    spans: Spans | None = None  # then `y` holds times, and `predictions` the logarithms of hazard ratios
    departures: tuple[str, ...] = ()  # sentences on how `table` differs from the user's

    @property
    def family(self) -> Family:
        return family_of(self.classes)


def reproduction_gap(linear: Linear, own: Floats, rounding: float = SINGLE_PRECISION) -> float:
    """The largest difference from the model's own predictions, over their range."""
    predictor = linear.predict()
    ours = probabilities(predictor) if own.ndim == 2 else predictor[:, 0]
    if linear.link:
        ours, own = LINKS[linear.link].mean(predictor[:, 0]), own[:, -1] if own.ndim == 2 else own
    if linear.parts is not None:
        ours = ours * LINKS["logit"].mean(-linear.x @ linear.coefficients[:, 1])
    if ours.shape != own.shape:
        return np.inf
    return float(
        np.nan_to_num(
            np.abs(ours - own).max() / (np.ptp(own) + rounding * np.abs(own).max() or 1), nan=np.inf
        )
    )


def unsupported(model: object, reason: str = "") -> DataError:
    name = type(model).__name__
    return DataError(f"regreport cannot read this {name}{reason and f': {reason}'}. {PREDICTIONS_ONLY}")


def class_name(label: object) -> str:
    """As the data layer spells it: 1.0 is 1."""
    return str(label).removesuffix(".0") if isinstance(label, float | np.floating) else str(label)


def formula_names(text: str) -> tuple[str, ...]:
    # Q("a b") quotes a column as backticks do.
    return tuple(names_in(text.replace('"', "`").replace("'", "`")))


def labels_of(values: Any) -> pd.Index | None:
    return values.index if isinstance(values, pd.Series | pd.DataFrame) else None


def check_order(values: Any, labels: pd.Index | None, what: str) -> None:
    """Rows are matched by position, which is unlikely to be meant if their labels match otherwise."""
    own = labels_of(values)
    if own is None or labels is None or own.equals(labels):
        return
    if own.is_unique and own.isin(labels).all():
        raise DataError(
            f"{what} has the same row labels in another order. Sort them alike or, if the rows match as "
            "they stand, reset both indexes."
        )


def as_table(x: Any, what: str = "X") -> pd.DataFrame:
    """Unnamed columns are x0, x1 and so on, as scikit-learn has them."""
    if hasattr(x, "to_pandas"):
        x = x.to_pandas()
    if isinstance(x, Mapping):
        x = pd.DataFrame(x)
    if isinstance(x, pd.Series):
        x = x.to_frame(x.name or "x0")
    if isinstance(x, pd.DataFrame):
        return x.rename(columns=lambda name: name if isinstance(name, str) else f"x{name}")
    values = x.toarray() if hasattr(x, "toarray") else np.asarray(x, None if hasattr(x, "dtype") else object)
    if values.ndim not in (1, 2):
        raise DataError(f"{what} must be a table with one row for each case, not a {type(x).__name__}.")
    return pd.DataFrame(values).add_prefix("x").infer_objects()


def as_column(values: Any, what: str, rows: int | None = None, labels: pd.Index | None = None) -> pd.Series:
    """By position, as the fitting libraries take it. `labels` are those of the rows that it goes with."""
    given = values
    if np.ndim(values) == 0 and not hasattr(values, "to_numpy"):
        raise DataError(f"{what} must hold one value for each row, not be a {type(values).__name__}.")
    if not isinstance(values, pd.Series):
        table = as_table(values, what)
        if table.shape[1] != 1:
            raise DataError(f"{what} has {table.shape[1]} columns. Audit one outcome at a time.")
        values = table.iloc[:, 0] if hasattr(values, "columns") else table.iloc[:, 0].rename(None)
    if rows is not None and len(values) != rows:
        raise DataError(f"{what} has {len(values):,} values for {rows:,} rows. Give one for each row.")
    check_order(given, labels, what)
    return values


def encode(values: pd.Series, classes: tuple[str, ...], what: str) -> Floats:
    """Numbers, or each value's place among the classes."""
    if gaps := int(values.isna().sum()):
        raise DataError(f"{what} is missing in {gaps:,} rows. Leave those rows out.")
    if not classes:
        try:
            return np.asarray(values.to_numpy(float))
        except (TypeError, ValueError):
            raise DataError(f"The model predicts numbers, but {what} holds text. Check {what}.") from None
    codes, found = pd.factorize(values)
    truth = {"True": "1", "False": "0", "1": "True", "0": "False"}
    names = [n if (n := class_name(label)) in classes else truth.get(n, n) for label in found]
    if unknown := [str(label) for label, name in zip(found, names, strict=True) if name not in classes]:
        raise DataError(
            f'{what} holds "{unknown[0]}", which is not among its classes ({", ".join(classes[:8])}). '
            "Code it as it was for the fit."
        )
    return np.asarray(np.array([classes.index(name) for name in names], float)[codes])
