"""Which columns are missing together, and how imputed values lie beside observed ones."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats
from regreport.data.dataset import Dataset
from regreport.design.evaluation import Evaluator
from regreport.design.expressions import Variable
from regreport.design.learning import name_levels

FEW_VALUES, BINS = 6, 12


def patterns(dataset: Dataset) -> list[tuple[tuple[str, ...], float]]:
    """The sets of columns that some row lacks, each with its share of the rows with gaps, commonest first."""
    if (lost := dataset.lost) is None:
        return []
    found = Counter(tuple(lost.columns[row]) for row in lost.isna().to_numpy())
    return sorted(((names, size / len(lost)) for names, size in found.items()), key=lambda p: (-p[1], p[0]))


@dataclass(frozen=True)
class Shares:
    """Of a column's observed values and of all its imputed ones, at each level or in each bin."""

    name: str
    levels: tuple[str, ...]  # none for a number with many values
    middles: Floats
    observed: Floats
    imputed: Floats
    means: tuple[float, float] = (np.nan, np.nan)


def imputed_shares(dataset: Dataset) -> list[Shares]:
    """The columns with most gaps first."""
    draws = dataset.imputation.draws if dataset.imputation else ({},)
    return [
        _shares(
            dataset,
            dataset.sample[name].drop(cells.index, errors="ignore"),
            pd.concat(d[name] for d in draws),
        )
        for name, cells in sorted(draws[0].items(), key=lambda item: -len(item[1]))
    ]


def _shares(dataset: Dataset, observed: pd.Series, imputed: pd.Series) -> Shares:
    name, both = str(observed.name), (observed, imputed)
    levels = dataset.columns[name].levels
    if levels or observed.nunique() <= FEW_VALUES:
        values = np.array(levels) if levels else np.unique(observed)
        levels = levels or tuple(
            name_levels(Evaluator(dataset.columns, {}, {}), Variable(name), values).names
        )
        seen, drawn = (np.array([np.mean(cells == value) for value in values.tolist()]) for cells in both)
        return Shares(name, levels, np.arange(float(len(levels))), seen, drawn)
    edges = np.histogram_bin_edges(observed, min(BINS, observed.nunique()))
    seen, drawn = (np.histogram(cells, edges)[0] / len(cells) for cells in both)
    return Shares(name, (), (edges[1:] + edges[:-1]) / 2, seen, drawn, (observed.mean(), imputed.mean()))
