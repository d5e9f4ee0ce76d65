"""How a column's values are spread over bins that other rows can be counted into."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from operator import add

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats, Ints
from regreport.core.words import number
from regreport.data.dataset import Dataset
from regreport.data.frequencies import counts_of
from regreport.data.parse.numbers import plain_text
from regreport.data.rows import MemoryRows
from regreport.inference.fit import Fit

DECILES = 10
MOST_LEVELS, LEAST_ROWS = 20, 5  # that a saved result tells apart, and that each must have


@dataclass(frozen=True)
class Bins:
    """Each ends at its edge, and the last holds gaps. Or each is a level, and the last holds the others."""

    edges: tuple[float, ...] = ()
    levels: tuple[str, ...] = ()

    def counts(self, cells: pd.Series, cases: Floats | None = None) -> Floats:
        if self.edges:
            last = len(self.edges) + 1
            places = np.where(cells.isna(), last, np.searchsorted(self.edges, cells.to_numpy(float)))
        else:
            (codes, names), last = _named(cells), len(self.levels)
            places = pd.Index(self.levels, object).get_indexer(names)[codes] % (last + 1)
        return np.bincount(places, cases, last + 1).astype(float)

    def labels(self, spell: Callable[[float], str] = number) -> list[str]:
        if not self.edges:
            return [*self.levels, "another value"]
        labels, start = [], ""
        for before, end, after in zip(
            (math.nan, *self.edges), self.edges, (*self.edges[1:], math.nan), strict=False
        ):
            if math.nextafter(end, math.inf) == after:
                labels.append(f"between {start} and {spell(after)}" if start else f"under {spell(after)}")
            elif math.nextafter(before, math.inf) == end:
                labels.append(spell(end))
            else:
                labels.append(f"{start or 'up'} to {spell(end)}")
            start = spell(end)
        return [*labels, f"over {start}", "missing"]


def bins_of(cells: pd.Series, *others: pd.Series) -> Bins:
    """The deciles of `cells` or, if they have few values, every level of these and the `others`."""
    if not all(map(pd.api.types.is_numeric_dtype, (cells, *others))) or cells.nunique() <= DECILES:
        return Bins(levels=tuple(dict.fromkeys(name for own in (cells, *others) for name in _named(own)[1])))
    values = cells.dropna().to_numpy(float)
    ends, repeats = np.unique(np.quantile(values, np.arange(1, DECILES) / DECILES), return_counts=True)
    # A value that fills a whole decile gets a bin to itself, or it would hide every move between it and
    # the values below.
    piles = ends[(repeats > 1) & (ends > values.min())]
    return Bins(tuple(np.union1d(ends, np.nextafter(piles, -np.inf)).tolist()))


def _named(cells: pd.Series) -> tuple[Ints, list[str]]:
    codes, values = pd.factorize(cells, use_na_sentinel=False)
    names = [
        "missing" if pd.isna(value) else plain_text(value) if isinstance(value, float) else str(value)
        for value in values.tolist()
    ]
    return codes, names


@dataclass(frozen=True)
class Distribution:
    term: str
    bins: Bins
    counts: tuple[float, ...]


def distributions_of(fit: Fit) -> list[Distribution]:
    """Of each predictor's observed values."""
    dataset = fit.dataset.complete
    every = {
        name: _coarse_bins(dataset.sample[name])
        for name in fit.design.formula.predictors
        if name in dataset.sample
    }
    return [
        Distribution(name, every[name], tuple(own.tolist())) for name, own in counted(dataset, every).items()
    ]


def _coarse_bins(cells: pd.Series) -> Bins:
    """Rare levels differ by chance alone, so they count as one."""
    if (bins := bins_of(cells)).edges:
        return bins
    counts = bins.counts(cells)[:-1]
    commonest = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
    return Bins(levels=tuple(bins.levels[place] for place in commonest if counts[place] >= LEAST_ROWS))


def counted(dataset: Dataset, every: dict[str, Bins]) -> dict[str, Floats]:
    """On the sample, unless that is a few runs of time or a few whole groups."""
    roles = dataset.roles
    rows = dataset.rows if dataset.sampled and (roles.time or roles.groups) else MemoryRows([dataset.sample])
    counts = rows.reduce(
        lambda frame: [
            bins.counts(frame[name], counts_of(frame, roles.freq)) for name, bins in every.items()
        ],
        lambda *both: list(map(add, *both)),
    )
    return dict(zip(every, counts, strict=True))
