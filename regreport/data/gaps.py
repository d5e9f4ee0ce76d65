"""The rows that were dropped for a gap, and the table that they make once their gaps are filled."""

from collections import Counter
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
import pandas as pd

from regreport.core.arrays import Mask
from regreport.core.limits import MAX_CLASSES
from regreport.data.assembly import memory_rows
from regreport.data.dataset import MISSING, Dataset, Draw, Dropped
from regreport.data.parse.cells import typed_frame
from regreport.data.parse.levels import order_levels
from regreport.data.rows import MemoryRows
from regreport.data.sampling import content_order, gaps, is_factor, join, pick, with_levels
from regreport.data.screen.lost_rows import with_lost_rows
from regreport.data.subsets import rescanned


def fillable(dataset: Dataset) -> list[str]:
    """The predictors with gaps. A response, a weight, a time or a group's name is never invented."""
    others, columns = replace(dataset.roles, predictors=()).required, dataset.columns
    return [
        name
        for name in dataset.roles.predictors
        if columns[name].missing and name not in others and len(columns[name].levels) <= MAX_CLASSES
    ]


def recoverable(dataset: Dataset, frame: pd.DataFrame) -> Mask:
    """Which of these rows could be used, were those predictors filled in."""
    roles, filled = dataset.roles, fillable(dataset)
    faults = [gaps(frame[name]) for name in roles.required if name not in filled]
    faults += [frame[roles.weights].to_numpy() == 0] if roles.weights else []
    return np.asarray(~np.any(faults, axis=0))


def every_usable_row(dataset: Dataset) -> pd.DataFrame:
    """With their gaps, in an order that their contents fix."""
    assert dataset.incomplete is not None
    names = list(dataset.sample.columns)
    complete = dataset.rows.carrying(names) if dataset.sampled else MemoryRows([dataset.sample])
    lost = dataset.incomplete.carrying(names).reduce(lambda f: [pick(f, recoverable(dataset, f))], add)
    table = join([*complete.reduce(lambda frame: [frame], add), *lost])
    names = [name for name in names if name in table]
    levels = {
        name: order_levels(table[name].dropna().unique(), dataset.columns[name].levels)
        for name in names
        if is_factor(table[name]) and name in dataset.columns
    }
    table = with_levels(table[names], levels)
    return table.iloc[content_order(table, [*dataset.roles.required, *sorted({*dataset.spare} & {*names})])]


def with_values(frame: pd.DataFrame, values: Draw) -> pd.DataFrame:
    """In those of their rows that the frame has."""
    columns = {name: cells.array for name, cells in frame.items()}
    for name, cells in values.items():
        places = frame.index.get_indexer(cells.index)
        columns[name] = columns[name].copy()
        columns[name][places[places >= 0]] = cells.to_numpy()[places >= 0]
    return typed_frame(columns, frame.index)


def with_draw(dataset: Dataset, values: Draw) -> Dataset:
    """A completed table, or a part of one, with other values in its gaps."""
    sample = with_values(dataset.sample, values)
    return replace(dataset, sample=sample, rows=memory_rows(sample, None))


def with_rows(dataset: Dataset, table: pd.DataFrame, *draws: Draw) -> Dataset:
    """Of `table`, which is every usable row, with each of these draws put in. No row is left to a sample."""
    lacking = table[list(dataset.roles.required)].isna()
    lacking = lacking[lacking.any(axis=1)]
    regained = Counter(lacking.idxmax(axis=1).map(MISSING.format))  # a row is listed under its first gap
    dropped = (
        Dropped(
            old.reason, old.count - regained[old.reason], tuple(r for r in old.rows if r not in lacking.index)
        )
        for old in dataset.dropped
    )
    dataset = replace(
        dataset,
        dropped=tuple(each for each in dropped if each.count),
        sample_size=max(dataset.sample_size, len(table)),
    )
    if dataset.roles.time:
        table = table.sort_index().sort_values(dataset.roles.time, kind="stable")
        positions = np.zeros(table.index.max() + 1, np.int64)
        positions[table.index] = np.arange(1, len(table) + 1)
        dataset = replace(dataset, positions=positions)
    whole, lost = rescanned(dataset, MemoryRows([reduce(with_values, draws, table)])), dataset.lost
    return whole if lost is None else with_lost_rows(whole, pick(lost, ~lost.index.isin(lacking.index)))
