"""The columns beside the predictions, less those that give the outcome away."""

import numpy as np
import pandas as pd

from regreport.auditing.predictions import Predictions
from regreport.core.rank import regress
from regreport.core.triangle import triangle
from regreport.estimators.problem import driver_values

# Of the errors' variance. A residual that was saved with few digits still leaves this little.
LEFT_BY_A_COPY = 0.002
ROWS_PER_CELL = 10


def leaking_columns(predictions: Predictions) -> tuple[str, ...]:
    """Those worked out from the outcome, such as a saved residual: the errors would always follow them."""
    return tuple(name for name in predictions.dataset.spare if _leaks(predictions, name))


def _leaks(predictions: Predictions, name: str) -> bool:
    dataset, y, given = predictions.dataset, predictions.y, predictions.given
    values = driver_values(dataset.columns[name], dataset.sample)
    known = np.isfinite(values)
    values, y, given = values[known], y[known], given[known]
    distinct = len(np.unique(values))
    if distinct < 2 or len(values) < ROWS_PER_CELL:
        return False
    if given.ndim == 2:
        errors, chance = 1 - given[np.arange(len(y)), y.astype(int)], given[:, -1]
        right = given.argmax(axis=1) == y
        for known_after in (y, right) if distinct * ROWS_PER_CELL <= len(y) else ():
            many = np.unique(known_after, return_counts=True)[1].min() >= ROWS_PER_CELL / 2
            if (
                many
                and np.ptp(1.0 * known_after)
                and pd.Series(known_after).groupby(values).nunique().max() == 1
            ):
                return True
        # With a rare event the errors' size is nearly the probability itself, and so is any sole predictor.
        if _same_order(values, chance):
            return False
        return _same_order(values, errors) or _same_order(values, (y == given.shape[1] - 1) - chance)
    errors, ones = y - given, np.ones(len(y))
    alone, both = (regress(triangle(ones, *x, y)).residual_ss for x in ([given], [given, values]))
    if 0 < both / LEFT_BY_A_COPY < alone or both == 0 < alone:
        return True
    with np.errstate(divide="ignore", invalid="ignore"):
        forms = (y, errors, errors / y, errors / given)
    return not _same_order(values, given) and any(
        _same_order(values, form) or _same_order(values, np.abs(form)) for form in forms
    )


def _same_order(first: np.ndarray, second: np.ndarray) -> bool:
    ranks = [pd.Series(values).rank().to_numpy() for values in (first, second)]
    if not all(np.isfinite(r).all() and np.ptp(r) for r in ranks):
        return False
    return bool(np.corrcoef(ranks)[0, 1] ** 2 > 1 - LEFT_BY_A_COPY / 4)
