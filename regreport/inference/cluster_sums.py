"""The sums over each cluster's rows that `Clusters` needs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats
from regreport.data.rows import Rows
from regreport.estimators.blocks import Block
from regreport.estimators.solution import Solution
from regreport.inference.clusters import Clusters
from regreport.inference.covariance import summed_scores

LIGHT = 0.005  # a cluster that has at most this share in any variance is taken as one of very many
MOST_HEAVY_CELLS = 10_000_000
FIGURES = 5


def cluster_terms(block: Block, solution: Solution) -> Floats:
    """Each row's scores, its row of Z along its cluster's effect, and `FIGURES` more columns."""
    local = block.linearize(solution.coefficients)
    z, residual, width = local.expand(block.x) @ solution.root, local.residual, len(local.mixing)
    # With several linear predictors, the working model has no effect of the cluster.
    along = local.mixing[0, 0] if width == 1 else np.zeros(len(z))
    scores = summed_scores(block, solution) if solution.scores else local.per_row(z * residual[:, None])
    figures = [np.einsum("ij,ij->i", z, z), along**2, along * residual, residual**2]
    parts = [scores, local.per_row(z * along[:, None]), *map(local.per_row, figures), block.counts]
    return np.column_stack(parts)


def measure_clusters(
    blocks: Rows[Block], solution: Solution, key: Callable[[Block], Any], sums: pd.DataFrame, every: bool
) -> Clusters:
    """From the clusters' sums of `cluster_terms`. One more pass, unless all of them are light."""
    size, values = solution.root.shape[1], sums.to_numpy()
    totals = values[:, -FIGURES - size : -FIGURES]
    (leverage, weight, miss, squares, rows) = values.T[-FIGURES:]
    # By moments, since a cluster's summed residual has the variance σ²·weight + τ²·weight².
    unit = weight.sum() / rows.sum() or 1.0
    moments = [[rows.sum(), weight.sum() / unit], [weight.sum() / unit, weight @ weight / unit**2]]
    own, common = np.linalg.lstsq(moments, [squares.sum(), miss @ miss / unit])[0]
    is_grouped = common > 0 and rows.sum() > len(rows)
    ratio = float(common / max(own, 1e-6 * common) / unit) if is_grouped else 0.0
    shared = totals.T @ totals
    most = leverage + ratio * np.sum(totals @ np.linalg.inv(np.eye(size) + ratio * shared) * totals, axis=1)
    room = min(int(np.sum(most > LIGHT)), MOST_HEAVY_CELLS // max(size, 1) ** 2)
    heavy = np.arange(len(sums)) if every else np.argsort(-most)[:room]
    chosen = sums.index.to_numpy()[heavy]

    def grams_of(block: Block) -> pd.DataFrame:
        place = pd.Index(chosen).get_indexer(key(block))
        order = np.argsort(place, kind="stable")[np.sum(place < 0) :]
        local = block.linearize(solution.coefficients)
        z = (local.expand(block.x) @ solution.root).reshape(len(local.mixing), len(block), size)
        present, starts = np.unique(place[order], return_index=True)
        parts = (np.vstack(list(z[:, own])) for own in np.split(order, starts)[1:])
        return pd.DataFrame(np.reshape([part.T @ part for part in parts], (len(present), size**2)), present)

    grams = blocks.reduce(grams_of, lambda a, b: a.add(b, fill_value=0)).sort_index() if len(heavy) else []
    return Clusters(
        solution.root,
        np.reshape(np.ascontiguousarray(grams), (len(heavy), size, size)),
        totals[heavy],
        shared,
        ratio,
        len(sums),
    )
