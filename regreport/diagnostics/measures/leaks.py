"""Columns that give the response away."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats, Ints, is_constant_within
from regreport.core.rank import regress
from regreport.core.triangle import triangle
from regreport.data.dataset import Dataset
from regreport.estimators.problem import driver_values

# Of the errors' variance. A residual that was saved with few digits still leaves this little.
LEFT_BY_A_COPY = 0.002
ROWS_PER_CELL, PAIRED_ROWS = 10, 400
BY_CHANCE = 10  # the most that n·ρ² is likely to be between unrelated columns
WIDEST_CUT = 8  # the gap between two bands, in the usual steps between values there


def leaking_columns(dataset: Dataset, y: Floats, given: Floats) -> tuple[str, ...]:
    """Those worked out from the outcome, such as a saved residual: the errors would always follow them.
    `given` holds the predictions for the sample."""
    alone = [name for name in dataset.spare if _leaks(dataset, y, given, name)]
    found = {*alone, *_with_another(dataset, y, given, [name for name in dataset.spare if name not in alone])}
    return tuple(name for name in dataset.spare if name in found)


def _with_another(dataset: Dataset, response: Floats, given: Floats, names: list[str]) -> Iterator[str]:
    """Those that are the outcome times, over, plus or less another column, as a rate is.

    Each of such a pair follows from the other. The one that the errors hardly follow is an input, and stays.
    """
    names = [n for n in (*names, dataset.roles.weights) if n and dataset.columns[n].kind == "number"]
    if given.ndim == 2 or len(names) < 2:
        return
    values, errors = dataset.sample[names].to_numpy(float), response - given
    rows = np.random.default_rng(dataset.seed).permutation(len(values))[:PAIRED_ROWS]
    x, y, size = values[rows], response[rows, None], len(names)
    with np.errstate(divide="ignore", invalid="ignore"):
        forms = pd.DataFrame(np.hstack([x, y / x, y * x, y - x, y + x]))
    disorder = 1 - forms.corr("spearman", ROWS_PER_CELL).to_numpy()[:size].reshape(size, -1, size) ** 2
    # Where the other column dwarfs the outcome, any near copy of it would follow those forms too.
    limit = np.minimum(LEFT_BY_A_COPY / 4, disorder[:, :1] / 20) - 1e-12
    for pair in np.argwhere((disorder[:, 1:] < limit).any(axis=1)):
        followed = np.array([1 - _disorder(values[:, place], errors) for place in pair])
        least = min(followed.max(), max(followed.max() / 4, BY_CHANCE / len(errors)))
        yield from (names[place] for place in pair[followed >= least])


def repeats_response(codes: Ints, y: Floats) -> bool:
    """Whether these levels are the response in other words, or bands of it, a few stray rows aside."""
    ends = (
        pd.Series(y).groupby(codes).quantile([0.02, 0.98], interpolation="nearest").to_numpy().reshape(-1, 2)
    )
    return is_constant_within(y, codes) or _cuts_the_outcome(codes, np.clip(y, *ends[codes].T))


def _cuts_the_outcome(values: np.ndarray, y: Floats) -> bool:
    """Whether its levels are bands of the outcome. Real groups overlap, or leave a gap between them."""
    sizes = np.unique(values, return_counts=True)[1]
    if len(sizes) < 2 or np.median(sizes) < ROWS_PER_CELL / 2:
        return False
    grouped, starts = y[np.argsort(values)], np.cumsum(sizes) - sizes
    lows, highs = np.minimum.reduceat(grouped, starts), np.maximum.reduceat(grouped, starts)
    tops, bottoms = highs[np.argsort(lows)[:-1]], np.sort(lows)[1:]
    steps = np.diff(distinct := np.unique(y))
    # A measurement that was rounded after it was cut has rows of both bands at the border.
    is_measured = len(distinct) > 2 * ROWS_PER_CELL * len(tops)
    if (tops > bottoms if is_measured else tops >= bottoms).any():
        return False
    usual = [np.median(steps[max(at - 10, 0) : at + 11]) for at in np.searchsorted(distinct, tops)]
    return bool(np.median((bottoms - tops) / usual) < WIDEST_CUT)


def _leaks(dataset: Dataset, y: Floats, given: Floats, name: str) -> bool:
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
    # A count's zeros give away a rate of it, even where its divisor is not in the table.
    if _cuts_the_outcome(values, y) or (np.array_equal(values == 0, y == 0) and _cuts_the_outcome(y == 0, y)):
        return True
    errors, ones = y - given, np.ones(len(y))
    alone, both = (regress(triangle(ones, *x, y)).residual_ss for x in ([given], [given, values]))
    if (distinct > ROWS_PER_CELL and 0 < both / LEFT_BY_A_COPY < alone) or both == 0 < alone:
        return True
    with np.errstate(divide="ignore", invalid="ignore"):
        forms = (y, errors, errors / y, errors / given)
    return not _same_order(values, given) and any(
        _same_order(values, form) or _same_order(values, np.abs(form)) for form in forms
    )


def _same_order(first: Floats, second: Floats) -> bool:
    return bool(np.isfinite(second).all()) and _disorder(first, second) < LEFT_BY_A_COPY / 4


def _disorder(first: Floats, second: Floats) -> float:
    """1 − ρ² of Spearman's correlation, over the rows that have both; 1 where it is not defined."""
    both = np.isfinite(first) & np.isfinite(second)
    a, b = _centred_ranks(first[both]), _centred_ranks(second[both])
    spread = np.sqrt((a @ a) * (b @ b))
    return float(1 - (a @ b / spread) ** 2) if spread and len(a) >= ROWS_PER_CELL else 1.0


def _centred_ranks(values: Floats) -> Floats:
    """Ties share their mean rank."""
    _, codes, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray(np.cumsum(sizes) - (sizes + len(values)) / 2)[codes]
