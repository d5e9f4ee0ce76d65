"""Where the share of rows below a fitted quantile is not what it should be."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtri

from regreport.core.arrays import Floats, Ints
from regreport.diagnostics.search.features import Feature
from regreport.diagnostics.search.workspace import Workspace, orthonormal
from regreport.estimators.designs.quantile import QuantileRecord, signs
from regreport.inference.fit import Fit

MOST_PAIRED, MOST_PRODUCTS, PARTS = 8, 12, 5
NARROWEST = 0.25  # of the median distance between neighbouring quantiles, which is noisy in one row


@dataclass(frozen=True)
class Shares:
    """Of the rows below the line, in each part."""

    at: Floats  # the part's median, or its level's number
    below: Floats
    rows: Ints


@dataclass(frozen=True)
class Departure:
    names: tuple[str, ...]  # of a curve's variable, or an interaction's two
    p_value: float  # multiplied by the number tried
    size: float  # in standard deviations of normal errors


class Signs:
    """Which side of the line each row is on, in the rows of a workspace."""

    def __init__(self, fit: Fit, space: Workspace) -> None:
        record, rows = fit.solution.detail, fit.problem.sample.take(space.places)
        assert isinstance(record, QuantileRecord) and fit.options.quantile
        self.space, self.share, self.weight = space, fit.options.quantile, rows.weight / rows.counts
        self.signs = signs(rows.y - fit.means[space.places], self.share, record.slack)
        distances = np.maximum(rows.x @ record.spread, 0)
        self.densities = self.weight / np.maximum(distances / (np.median(distances) or np.inf), NARROWEST)

    def departures(self) -> list[Departure]:
        """By a score test of each curve and interaction. The largest first."""
        tried = list(self._candidates())
        found = (self._tested(names, columns, len(tried)) for names, columns in tried)
        return sorted(found, key=lambda one: -one.size * (one.p_value < 0.05) - 1e-9 / (one.p_value + 1e-3))

    def along(self, feature: Feature) -> Shares:
        parts = feature.bins if feature.is_grouping else feature.bins * PARTS // 10
        table = pd.DataFrame({"at": feature.values, "below": self.share - self.signs}).groupby(parts)
        return Shares(
            table["at"].median().to_numpy(), table["below"].mean().to_numpy(), table.size().to_numpy()
        )

    def _candidates(self) -> Iterator[tuple[tuple[str, ...], Floats]]:
        """In ranks, so that no few rows decide."""
        features = self.space.features
        ranks = {
            name: f.columns if f.is_factor else pd.Series(f.values).rank(pct=True).to_numpy()[:, None] - 0.5
            for name, f in features.items()
        }
        yield from (((name,), ranks[name] ** [1, 2, 3]) for name, f in features.items() if not f.is_grouping)
        for first, second in combinations(list(features)[:MOST_PAIRED], 2):
            if ranks[first].shape[1] * ranks[second].shape[1] <= MOST_PRODUCTS:
                products = ranks[first][:, :, None] * ranks[second][:, None, :]
                yield (first, second), products.reshape(len(products), -1)

    def _tested(self, names: tuple[str, ...], columns: Floats, tried: int) -> Departure:
        x, share, clusters = self.space.block.x, self.share, self.space.block.cluster
        added = orthonormal(columns, x)
        added = added - x @ np.linalg.solve((x.T * self.densities) @ x, (x.T * self.densities) @ added)
        added = orthonormal(added * self.weight[:, None])
        if not (df := added.shape[1]):
            return Departure(names, 1.0, 0.0)
        scores = added * self.signs[:, None] / np.sqrt(share * (1 - share))
        statistic, dependence = float(np.sum(scores.sum(axis=0) ** 2)), 1.0
        if clusters is not None:
            sums = pd.DataFrame(scores - scores.mean(axis=0)).groupby(clusters).sum().to_numpy()
            dependence = max(float(np.linalg.eigvalsh(sums.T @ sums)[-1]), 1.0)
        efficiency = np.exp(-(ndtri(share) ** 2)) / (2 * np.pi * share * (1 - share))
        size = np.sqrt(max(statistic - df * dependence, 0) / len(x) / efficiency)
        return Departure(names, min(float(chdtrc(df, statistic / dependence)) * tried, 1.0), float(size))


def held_out_share(fit: Fit) -> tuple[float, float]:
    """Of the sample's rows that lie below their held-out quantile, and the p-value of its distance from τ."""
    record, sample, share = fit.solution.detail, fit.problem.sample, float(fit.options.quantile or 0)
    assert isinstance(record, QuantileRecord)
    tested = ~np.isnan(fit.held_out[:, 0])
    if not tested.any():
        return np.nan, np.nan
    cases = (sample.weight / sample.counts)[tested]
    pulls = cases * signs((sample.y - fit.held_out[:, 0])[tested], share, record.slack)
    variance = share * (1 - share) * float(cases @ cases)
    if sample.cluster is not None:
        sums = np.bincount(pd.factorize(sample.cluster[tested])[0], pulls - cases * pulls.sum() / cases.sum())
        variance = max(variance, float(sums @ sums))
    return float(share - pulls.sum() / cases.sum()), float(chdtrc(1, pulls.sum() ** 2 / variance))
