"""From a source to the rows that a model uses."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from regreport.arrays import Mask
from regreport.data.dataset import Column, Dataset, Dropped, Roles
from regreport.data.folds import make_folds
from regreport.data.hashing import mix
from regreport.data.rows import MemoryRows, Rows
from regreport.data.source import Source


def _typed(source: Source, names: Sequence[str]) -> tuple[pd.DataFrame, dict[str, Column]]:
    frame = source.frame[list(names)].set_axis(pd.RangeIndex(1, len(source.frame) + 1))
    columns = {}
    for name in names:
        if pd.api.types.is_numeric_dtype(frame[name]):
            columns[name] = Column(name, "boolean" if frame[name].dtype == bool else "number")
            frame[name] = frame[name].astype(float)
        else:
            columns[name] = Column(name, "text")
            frame[name] = frame[name].astype("category")
    return frame, columns


def load_dataset(
    source: Source,
    roles: Roles,
    seed: int = 0,
    sample_size: int = 20_000,
    block_rows: int | None = None,
    spare: bool = False,
) -> Dataset:
    named = (*roles.response, *roles.predictors, roles.weights, roles.time, roles.cluster)
    needed = [name for name in dict.fromkeys(named) if name]
    used = list(dict.fromkeys([*needed, *filter(None, [roles.id])]))
    others = tuple(name for name in source.columns if name not in used)
    frame, columns = _typed(source, [*used, *others])
    keep = frame[needed].notna().all(axis=1)
    if roles.weights:
        keep &= frame[roles.weights] > 0
    lost = tuple(frame.index[~keep])
    dropped = (Dropped("a value is missing", len(lost), lost[:5]),) if lost else ()
    read, frame = len(frame), frame[keep]
    for name, column in columns.items():
        if column.kind == "text":
            columns[name] = replace(
                column, levels=tuple(frame[name].cat.remove_unused_categories().cat.categories)
            )
    frame = frame.sort_values([roles.time] if roles.time else needed, kind="stable")
    sample = frame.iloc[np.sort(np.argsort(mix(frame.index.to_numpy(), seed))[:sample_size])]
    folds = make_folds(
        sample,
        sampled=len(sample) < len(frame),
        seed=seed,
        response=roles.response,
        time=roles.time,
        cluster=roles.cluster,
    )
    step = block_rows or len(frame)
    rows = MemoryRows([frame.iloc[i : i + step] for i in range(0, len(frame), step)])
    return Dataset(source.name, roles, rows, sample, columns, others, read, len(frame), folds, dropped)


def subset(dataset: Dataset, keep: Callable[[pd.DataFrame], Mask]) -> Dataset:
    rows = dataset.rows.map(lambda block: block[keep(block)])
    return replace(
        dataset, rows=rows, sample=dataset.sample[keep(dataset.sample)], rows_used=sum(map(len, rows))
    )


def sample_only(dataset: Dataset) -> Dataset:
    return replace(dataset, rows=MemoryRows([dataset.sample]), rows_used=len(dataset.sample))


def row_labels(dataset: Dataset, frame: pd.DataFrame) -> list[str]:
    return [str(label) for label in (frame[dataset.roles.id] if dataset.roles.id else frame.index)]


def read_new_rows(source: Source, columns: Sequence[Column], id: str | None = None) -> Rows[pd.DataFrame]:
    return MemoryRows([_typed(source, [*(column.name for column in columns), *filter(None, [id])])[0]])
