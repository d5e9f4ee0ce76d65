"""Standard errors that rest on the rows' own scores.

With u each row's score and B the inverse information, each is B·M·B for its own filling M. Scores are
taken in coordinates where B is the identity.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle
from operator import add, attrgetter
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import block_diag

from regreport.core.arrays import Floats, Ints
from regreport.core.errors import DataError, OptionError
from regreport.core.words import listing
from regreport.data.hashing import factorized, mix
from regreport.data.rows import MemoryRows, Rows
from regreport.estimators.blocks import Block, stack
from regreport.estimators.left_out import LEVERAGE_SLACK
from regreport.estimators.problem import Problem
from regreport.estimators.solution import Solution
from regreport.inference.cluster_sums import cluster_terms, measure_clusters
from regreport.inference.clusters import ABSORBED, Clusters
from regreport.inference.covariance import Covariance, row_scores, summed_scores

MOST_CR2_CELLS = 50_000_000
# A cluster's share in a variance past which absorbed effects that cross the clusters alter its bias.
DOMINANT = 0.2
# Clusters' working model knows nothing of strata or sampling weights, so it must show more against a design.
WORST_SURVEY_LEVEL = 0.1


def covariance(
    kind: str, problem: Problem, blocks: Rows[Block], solution: Solution, sigma: float
) -> Covariance:
    spare = problem.dataset.rows_used - solution.parameters
    degrees = problem.family.error_degrees(spare)
    root = solution.root if solution.bread is None else solution.bread
    own_degrees = None if kind in ("cluster", "CR2") else solution.satterthwaite
    found = Covariance(kind, sigma * root, degrees, satterthwaite=own_degrees)
    if kind not in ("classical", "nid"):
        found = SANDWICHES.get(kind, _by_row)(problem, blocks, solution, replace(found, factor=root))
    size = len(solution.root)
    return replace(found, factor=found.factor[:size], further=found.factor[size:])


def _filled(bread: Covariance, filling: Floats, **changes: Any) -> Covariance:
    """A filling that is not positive, as with two-way clusters, loses its negative part."""
    values, vectors = np.linalg.eigh(filling)
    return replace(bread, factor=bread.factor @ (vectors * np.sqrt(np.maximum(values, 0))), **changes)


def _by_row(problem: Problem, blocks: Rows[Block], solution: Solution, bread: Covariance) -> Covariance:
    """HC0 is Σuuᵀ; HC1 that times n/(n − p); HC2 Σuuᵀ/(1 − h); HC3 Σuuᵀ/(1 − h)²."""
    power, rows = {"HC2": 0.5, "HC3": 1.0}.get(bread.kind, 0.0), problem.dataset.rows_used

    def summarize(block: Block) -> Floats:
        scores, pinned = summed_scores(block, solution), np.zeros((0, bread.factor.shape[1]))
        factors = block.counts**-0.5
        if power:
            part = row_scores(block, solution)
            leverage = solution.own_leverage(block) if solution.own_leverage else part.leverage
            freedom = np.abs(1 - leverage / solution.coefficients.shape[1])
            exact = freedom < LEVERAGE_SLACK
            factors = factors * np.where(exact, np.inf, freedom) ** -power
            if exact.any() and solution.bread is None:
                pinned = part.local.expand(block.x)[: len(block)][exact] @ solution.root
        scores *= factors[:, None]
        return np.array([np.dot(scores.T, scores), pinned.T @ pinned])  # dot lets other threads run

    filling, pinned = blocks.reduce(summarize, add)
    found = _filled(bread, filling * (rows / (rows - solution.parameters) if bread.kind == "HC1" else 1))
    # A coefficient that leans on a row of leverage one has the variance 0/0.
    leaning = np.einsum("ij,ij->i", bread.factor @ pinned, bread.factor)
    found.factor[leaning > 1e-10 * np.sum(bread.factor**2, axis=1)] = np.nan
    return found


def group_sums(
    blocks: Rows[Block], values: Callable[[Block], Floats], *keys: Callable[[Block], Any]
) -> pd.DataFrame:
    """One pass. Indexed by the keys, in order."""
    parts = blocks.reduce(lambda b: [_sums_by(values(b), [key(b) for key in keys])], _merged)
    return _joined(parts)


def _sums_by(values: Floats, keys: Sequence[Any]) -> pd.DataFrame:
    if keys[1:]:
        return pd.DataFrame(values).groupby(list(keys)).sum()
    codes, distinct = factorized(keys[0])  # one key is usual, and twice as quick this way
    return pd.DataFrame(_summing(codes, len(distinct)) @ values, distinct, copy=False)


def _summing(codes: Ints, groups: int) -> Any:
    return sparse.csc_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)), (groups, len(codes)))


def _joined(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    index, values = parts[0].index.append([part.index for part in parts[1:]]), [p.to_numpy() for p in parts]
    return _sums_by(
        np.concatenate(values), [index.get_level_values(k).to_numpy() for k in range(index.nlevels)]
    )


def _merged(earlier: list[pd.DataFrame], later: list[pd.DataFrame]) -> list[pd.DataFrame]:
    parts = earlier + later
    if sum(map(len, parts[1:])) < max(4 * len(parts[0]), 1_000_000):
        return parts
    return [_joined(parts)]


def _clustered(problem: Problem, blocks: Rows[Block], solution: Solution, bread: Covariance) -> Covariance:
    """Σ over the G clusters' summed scores, times G/(G − 1) · (n − 1)/(n − p).

    Two ways give the sum of each way's filling, less that of their intersections.
    """
    rows, size = problem.dataset.rows_used, bread.factor.shape[1]
    keys = [
        attrgetter("cluster"),
        *([attrgetter("second_cluster")] if problem.dataset.roles.second_cluster else []),
    ]
    cells = group_sums(blocks, partial(cluster_terms, solution=solution), *keys)
    ways = [cells.groupby(level=way).sum() for way in range(len(keys))] if keys[1:] else [cells]
    groups = _enough(problem, min(map(len, ways)))
    scores = [sums.to_numpy()[:, :size] for sums in (*ways, cells)]
    spent = int(problem.family.corrects_clusters)
    fillings = [sums.T @ sums * len(sums) / (len(sums) - spent) for sums in scores]
    factor = (rows - 1) / (rows - solution.parameters + solution.nested) if spent else 1.0
    filling = (fillings[0] + fillings[1] - fillings[2] if keys[1:] else fillings[0]) * factor
    found = _filled(
        bread,
        filling,
        degrees=bread.degrees if np.isinf(bread.degrees) else groups - 1,
        clusters=groups,
        ways=tuple(
            replace(_way(problem, blocks, solution, key, sums), factor=factor / (1 - spent / len(sums)))
            for key, sums in zip(keys, ways, strict=True)
        ),
    )
    return _without_unestimated(problem, solution, bread, found, filling)


def _enough(problem: Problem, clusters: int) -> int:
    if clusters < 2:
        raise DataError(
            f"Clustered errors need at least two clusters, and {problem.options.cluster} has one value."
        )
    return clusters


def _way(
    problem: Problem, blocks: Rows[Block], solution: Solution, key: Callable[[Block], Any], sums: pd.DataFrame
) -> Clusters:
    way = measure_clusters(blocks, solution, key, sums, every=False)
    if problem.options.absorb and np.linalg.eigvalsh(way.grams).max(initial=0) > DOMINANT:
        widened = _with_crossing_effects(problem, blocks, solution, key, len(way.grams))
        if widened and widened[1] is not solution:
            blocks, wide = widened
            sums = group_sums(blocks, partial(cluster_terms, solution=wide), key)
            return measure_clusters(blocks, wide, key, sums, every=False)
    return way


def _with_crossing_effects(
    problem: Problem, blocks: Rows[Block], solution: Solution, key: Callable[[Block], Any], clusters: int
) -> tuple[Rows[Block], Solution] | None:
    """With columns for the absorbed effects that cross the clusters, since they take a share of each
    cluster's residuals. Those nested in the clusters need none. None where the columns would be too many."""
    room = int(np.sqrt(MOST_CR2_CELLS / clusters)) - solution.root.shape[1]
    if room < 0 or not problem.options.absorb:
        return None if room < 0 else (blocks, solution)
    from regreport.estimators.groups.absorbed import crossing_effects

    rows = stack(list(blocks))
    weight = rows.linearize(solution.coefficients).mixing[0, 0] ** 2
    added = crossing_effects(problem, key(rows), weight, min(room, MOST_CR2_CELLS // len(rows)))
    if added is None or not added.shape[1]:
        return None if added is None else (blocks, solution)
    return MemoryRows([replace(rows, x=np.hstack([rows.x, added]))]), replace(
        solution,
        coefficients=np.pad(solution.coefficients, ((0, added.shape[1]), (0, 0))),
        root=block_diag(solution.root, np.eye(added.shape[1])),
    )


def _without_unestimated(
    problem: Problem, solution: Solution, bread: Covariance, found: Covariance, filling: Floats
) -> Covariance:
    """A variance that is zero by construction, as when one of two clusters is treated, or negative."""
    variances, usual = (
        np.einsum("ij,ij->i", bread.factor @ middle, bread.factor)
        for middle in (filling, np.eye(len(filling)))
    )
    noise = 1.0  # a censored value's Pearson residual may be of any size
    if not (problem.family.is_censored or problem.options.quantile):
        noise = float(np.mean(problem.sample.linearize(solution.coefficients).residual ** 2))
    lost = (usual > 0) & (variances < ABSORBED**2 * usual * noise) & (noise > 0)
    lost[0] &= not (problem.options.absorb and problem.design.formula.intercept)  # which is not reported
    if not lost.any():
        return found
    labels = listing(dict.fromkeys(label for label, gone in zip(cycle(problem.design.labels), lost) if gone))
    remark = (
        f"The {found.clusters} clusters of {problem.options.cluster} cannot estimate the variance of "
        f"{labels}, so no standard error or p-value is given. More clusters are needed on each side of the "
        "comparison."
    )
    return replace(found, factor=np.where(lost[:, None], np.nan, found.factor), remark=remark)


def _bias_reduced(problem: Problem, blocks: Rows[Block], solution: Solution, bread: Covariance) -> Covariance:
    """Bell and McCaffrey's CR2: each cluster's residuals times (I − H)^(−1/2), where H is its block of the
    hat matrix. With Q = ZᵀZ for its whitened rows, that is (I − Q)^(−1/2) times its summed scores.

    Weights, and a GLM's working weights, are taken as inverse variances: the rows are scaled by their roots.
    """
    size = solution.root.shape[1]
    if problem.dataset.roles.second_cluster or problem.outcome.width > 1 or solution.bread is not None:
        raise OptionError(
            "--cov CR2 takes one --cluster column, and no multinomial, ordinal or two-part model."
        )
    key = attrgetter("cluster")
    groups = _enough(problem, len(group_sums(blocks, lambda block: block.counts[:, None], key)))
    if (widened := _with_crossing_effects(problem, blocks, solution, key, groups)) is None:
        raise OptionError(
            "These are too many clusters and columns for --cov CR2, which is meant for few. Leave it out."
        )
    blocks, wide = widened
    sums = group_sums(blocks, partial(cluster_terms, solution=wide), key)
    way = replace(measure_clusters(blocks, wide, key, sums, every=True), bias_reduced=True)
    scores = np.einsum("gij,gj->gi", way.adjusting[:, :size], sums.to_numpy()[:, : wide.root.shape[1]])
    found = _filled(bread, scores.T @ scores, degrees=groups - 1, clusters=groups, ways=(way,))
    return _without_unestimated(problem, solution, bread, found, scores.T @ scores)


def _survey(problem: Problem, blocks: Rows[Block], solution: Solution, bread: Covariance) -> Covariance:
    """For units drawn with replacement: in each stratum, m/(m − 1) · Σ(u − ū)(u − ū)ᵀ over its m units.

    A unit with no usable row is one of the m, with u = 0, but gives no degree of freedom.
    """
    scores, options = partial(summed_scores, solution=solution), problem.options

    def stratum(block: Block) -> Any:
        return np.zeros(len(block), np.uint64) if block.stratum is None else block.stratum

    if options.cluster:
        units = group_sums(blocks, scores, stratum, attrgetter("cluster"))
        sizes, totals = units.groupby(level=0).size(), units.groupby(level=0).sum().to_numpy()
    else:
        sums = group_sums(blocks, lambda b: np.column_stack([np.ones(len(b)), scores(b)]), stratum)
        sizes, totals = sums[0], sums.to_numpy()[:, 1:]
    present, dataset = int(sizes.sum()), problem.dataset
    if dataset.units is not None and dataset.roles.survey == (options.strata, dataset.roles.cluster):
        sizes = dataset.units.loc[sizes.index]
    if sizes.min() < 2:
        where = f"A stratum of {options.strata}" if options.strata else "The survey"
        raise DataError(
            f"{where} has one sampling unit, so its variance cannot be estimated. Merge it with a similar "
            "one."
        )

    def squares(keys: Any, values: Floats) -> Floats:
        return np.asarray((values.T * (sizes / (sizes - 1)).loc[keys].to_numpy()) @ values)

    if options.cluster:
        filling = squares(units.index.get_level_values(0), units.to_numpy())
    else:
        filling = blocks.reduce(lambda b: squares(stratum(b), scores(b)), add)
    filling = filling - (totals.T / (sizes.to_numpy() - 1)) @ totals
    degrees = max(present - len(sizes) + 1 - solution.parameters, 1)
    found = _filled(bread, filling, degrees=float(degrees))
    if not options.cluster:
        return found
    sums = group_sums(blocks, partial(cluster_terms, solution=solution), _sampling_unit)
    way = measure_clusters(blocks, solution, _sampling_unit, sums, every=False)
    way = replace(way, factor=present / max(present - 1, 1), worst_level=WORST_SURVEY_LEVEL)
    return replace(found, clusters=present, ways=(way,))


def _sampling_unit(block: Block) -> Any:
    """Its number may restart in each stratum."""
    return block.cluster if block.stratum is None else mix(block.stratum) + block.cluster


def newey_west_lags(times: int) -> int:
    """⌊4 (n/100)^(2/9)⌋."""
    return min(int(4 * (times / 100) ** (2 / 9)), times - 1)


def _newey_west(problem: Problem, blocks: Rows[Block], solution: Solution, bread: Covariance) -> Covariance:
    """The scores' autocovariances up to the lag L, with Bartlett's weights 1 − j/(L + 1).

    Scores are summed within each time first, which on a panel is Driscoll and Kraay's estimator.
    """
    sums = group_sums(blocks, partial(summed_scores, solution=solution), attrgetter("time")).to_numpy()
    if len(sums) < 3:
        raise DataError(f"HAC errors need at least three values of {problem.options.time}.")
    lags, smoothed = newey_west_lags(len(sums)), sums / 2
    for lag in range(1, lags + 1):
        smoothed[lag:] += (1 - lag / (lags + 1)) * sums[:-lag]
    half = sums.T @ smoothed
    degrees = bread.degrees if np.isinf(bread.degrees) else min(bread.degrees, len(sums) - 1)
    return _filled(bread, half + half.T, lags=lags, degrees=degrees)


SANDWICHES = {"cluster": _clustered, "CR2": _bias_reduced, "survey": _survey, "HAC": _newey_west}
