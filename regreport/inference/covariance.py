"""Covariance of the coefficients: classical, or a sandwich whose filling is summed over blocks."""

from dataclasses import dataclass
from operator import add

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats
from regreport.core.errors import DataError
from regreport.data.rows import Rows
from regreport.estimators.blocks import Block, preceding
from regreport.estimators.solution import Solution
from regreport.families.linear import Linearized

# A row whose leverage is this close to 1 is fitted exactly, and its residual says nothing.
LEVERAGE_SLACK = 1e-9


@dataclass(frozen=True)
class Covariance:
    kind: str  # "classical", "HC0" to "HC3", "HAC", "cluster" or "none"
    # factor·factorᵀ is the matrix. Kept as a factor, since for raw polynomials xᵀVx loses every digit.
    factor: Floats
    degrees: float  # of the t distribution; infinite for z
    lags: int = 0
    clusters: int = 0

    @property
    def matrix(self) -> Floats:
        return self.factor @ self.factor.T

    @property
    def errors(self) -> Floats:
        return np.asarray(np.linalg.norm(self.factor, axis=1))

    def error_of(self, contrasts: Floats) -> Floats:
        """The standard error of each row of `contrasts` times the coefficients."""
        unknown = np.isnan(self.factor).any(axis=1)
        parts = contrasts @ np.where(np.expand_dims(unknown, 1), 0, self.factor)
        errors = np.sqrt(np.einsum("...j,...j->...", parts, parts))
        return np.where((contrasts[..., unknown] != 0).any(axis=-1), np.nan, errors)


@dataclass(frozen=True)
class RowScores:
    """Each row's part in the fit, in coordinates where the information is the identity."""

    local: Linearized
    directions: Floats
    leverage: Floats
    pearson_squares: Floats

    def scores(self, factors: Floats | None = None) -> Floats:
        """Each row's may be multiplied by a factor."""
        residual = self.local.residual
        if factors is not None:
            residual = residual * np.tile(factors, len(self.local.mixing))
        return self.local.per_row(self.directions * residual[:, None])

    def squared_lengths(self) -> Floats:
        """Of the scores."""
        if len(self.local.mixing) == 1:
            return self.leverage * self.pearson_squares
        scores = self.scores()
        return np.asarray(np.einsum("ij,ij->i", scores, scores))


def row_scores(block: Block, solution: Solution) -> RowScores:
    local = block.linearize(solution.coefficients)
    # Transposed, so that the product is stored by columns as the design is, which is faster.
    basis = (solution.root.T @ local.expand(block.x).T).T
    leverage = local.per_row(np.einsum("ij,ij->i", basis, basis))
    return RowScores(local, basis, leverage, local.per_row(local.residual**2))


def newey_west_lags(rows: int) -> int:
    """⌊4 (n/100)^(2/9)⌋."""
    return min(int(4 * (rows / 100) ** (2 / 9)), rows - 1)


def covariance(
    kind: str, blocks: Rows[Block], solution: Solution, rows: int, sigma: float, degrees: float
) -> Covariance:
    """With u = x·w·e each row's score and B = (XᵀWX)⁻¹, a sandwich is B·M·B, where M is

    HC0 Σuuᵀ; HC1 that times n/(n − p); HC2 Σuuᵀ/(1 − h); HC3 Σuuᵀ/(1 − h)²;
    cluster: the same over clusters' summed scores, times G/(G − 1) · (n − 1)/(n − p);
    HAC: Σuuᵀ and its autocovariances up to the lag L, with Bartlett's weights 1 − j/(L + 1).
    """
    residual_df = rows - solution.parameters
    if kind == "classical":
        return Covariance(kind, sigma * solution.root, degrees)
    if kind == "cluster":
        sums = _cluster_sums(blocks, solution)
        groups = len(sums)
        if groups < 2:
            raise DataError("Clustered errors need at least two clusters, and --cluster has one value.")
        filling = sums.T @ sums * groups / (groups - 1) * (rows - 1) / residual_df
        return Covariance(
            kind, _factor(solution, filling), degrees if np.isinf(degrees) else groups - 1, clusters=groups
        )
    if kind == "HAC":
        lags = newey_west_lags(rows)
        return Covariance(kind, _factor(solution, _bartlett(blocks, solution, lags)), degrees, lags)
    power = {"HC2": 0.5, "HC3": 1.0}.get(kind, 0.0)

    def summarize(block: Block) -> Floats:
        part = row_scores(block, solution)
        freedom = 1 - part.leverage / solution.coefficients.shape[1]
        exact = freedom < LEVERAGE_SLACK
        scores = part.scores(np.where(exact, np.inf, freedom) ** -power)
        pinned = part.directions[: len(block)][exact]
        return np.array([np.dot(scores.T, scores), pinned.T @ pinned])  # dot lets other threads run

    filling, pinned = blocks.reduce(summarize, add)
    factor = _factor(solution, filling * (rows / residual_df if kind == "HC1" else 1))
    if power:
        # A coefficient that leans on a row of leverage one has the variance 0/0.
        leaning = np.einsum("ij,ij->i", solution.root @ pinned, solution.root)
        factor[leaning > 1e-10 * np.sum(solution.root**2, axis=1)] = np.nan
    return Covariance(kind, factor, degrees)


def _factor(solution: Solution, filling: Floats) -> Floats:
    values, vectors = np.linalg.eigh(filling)
    return np.asarray(solution.root @ (vectors * np.sqrt(np.maximum(values, 0))))


def _cluster_sums(blocks: Rows[Block], solution: Solution) -> Floats:
    sums = blocks.reduce(
        lambda block: pd.DataFrame(row_scores(block, solution).scores()).groupby(block.cluster).sum(),
        lambda a, b: pd.concat([a, b]).groupby(level=0).sum(),
    )
    return np.asarray(sums.to_numpy())


def _bartlett(blocks: Rows[Block], solution: Solution, lags: int) -> Floats:
    before = preceding(blocks, max(lags, 1))

    def summarize(block: Block) -> Floats:
        scores = row_scores(block, solution).scores()
        lead = row_scores(before(block), solution).scores()
        history = np.vstack([np.zeros((lags, scores.shape[1])), lead, scores])
        smoothed, end = scores / 2, len(history)
        for lag in range(1, lags + 1):
            smoothed += (1 - lag / (lags + 1)) * history[end - len(scores) - lag : end - lag]
        half = scores.T @ smoothed
        return np.asarray(half + half.T)

    return blocks.reduce(summarize, add)
