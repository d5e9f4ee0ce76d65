"""Predictive mean matching: a gap takes the value of a row that is predicted to be like it."""

import numpy as np

from regreport.core.arrays import Floats, Ints

DONORS = 5
MOST_DIRECTIONS = 6  # in which the predicted shares of many levels are compared
RIDGE = 1e-5  # for each row, on standardized columns
JITTER = 1e-7  # breaks ties at random


def ridge_fit(x: Floats, target: Floats) -> Floats:
    """The slopes of least squares with an intercept. The slight penalty lets columns repeat one another."""
    x = x - x.mean(axis=0)
    return np.linalg.solve(x.T @ x + RIDGE * len(x) * np.eye(x.shape[1]), x.T @ target)


def residuals(x: Floats, target: Floats) -> Floats:
    left = target - x @ ridge_fit(x, target)
    return np.asarray(left - left.mean(axis=0))


def nearest_donors(
    target: Floats, x: Floats, donors: Ints, gaps: Ints, random: np.random.Generator, count: int = DONORS
) -> Ints:
    """Gaps × `count` rows, in a random order, whose target each gap might take. All is standardized.

    The regression and the candidates both come from one bootstrap sample of the donors, so that draws differ
    by what the donors leave unknown. A target of several columns, the indicators of levels, is matched in
    the leading directions of its predictions.
    """
    from scipy.spatial import KDTree

    pool = random.choice(donors, len(donors))
    slopes = ridge_fit(known := x[pool], target[pool])
    if slopes.shape[1] > MOST_DIRECTIONS:
        spread = np.cov(known @ slopes, rowvar=False)
        slopes = slopes @ np.linalg.eigh(spread)[1][:, -MOST_DIRECTIONS:]
    theirs, own = (part @ slopes for part in (known, x[gaps]))
    theirs, own = (scores + JITTER * random.random(scores.shape) for scores in (theirs, own))
    tree = KDTree(theirs, leafsize=64, balanced_tree=False, compact_nodes=False)
    near = random.permuted(tree.query(own, range(1, min(count, len(pool)) + 1))[1], axis=1)
    if target.shape[1] > 1:
        return np.asarray(pool[near])
    return _corrected(target[:, 0], donors, pool[near], own - theirs[near, 0])


def _corrected(values: Floats, donors: Ints, matched: Ints, shortfall: Floats) -> Ints:
    """Where donors are scarce, the nearest are all on one side. So each value moves by the gap between the
    two predictions, and then to the nearest value that some donor has."""
    order = donors[np.argsort(values[donors])]
    ordered = values[order]
    found = order[np.searchsorted((ordered[1:] + ordered[:-1]) / 2, values[matched] + shortfall)]
    return np.where(values[found] == values[matched], matched, found)
