"""Rows that each stand for several, as the table that they stand for, in bounded memory.

A row is cut into pieces, so that folds and splits can share it out, and each piece keeps its count. The
sample is drawn from the expanded table, and its rows count once each.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import add

import numpy as np
import pandas as pd

from regreport.core.arrays import Floats, Ints, Mask
from regreport.data.assembly import redrawn
from regreport.data.dataset import Dataset
from regreport.data.folds import make_folds
from regreport.data.hashing import mix
from regreport.data.rows import MemoryRows, Rows
from regreport.data.sampling import pick
from regreport.data.scan import ZERO_WEIGHT

MOST_PIECES = 200_000
# A piece's index is its row's number plus a multiple of this.
COPY = 2**32


def counts_of(frame: pd.DataFrame, freq: str | None) -> Floats:
    return np.asarray(frame[freq].to_numpy()) if freq else np.ones(len(frame))


def row_numbers(frame: pd.DataFrame) -> Ints:
    return np.asarray(frame.index.to_numpy() & (COPY - 1))


def expand(dataset: Dataset) -> Dataset:
    freq = dataset.roles.freq
    if freq is None:
        return dataset
    total = _total(dataset.rows, freq)
    most = total if total <= MOST_PIECES else max(MOST_PIECES // dataset.rows_used, 1)
    # Where every row cannot be drawn, each still is once, if that adds few.
    rate, least = min(dataset.sample_size / total, 1), int(dataset.rows_used <= dataset.sample_size / 20)
    dataset = redrawn(dataset, partial(_drawn, freq, rate, least, dataset.seed))
    sample, roles = dataset.sample, dataset.roles
    folds = make_folds(
        sample,
        sampled=rate < 1,
        seed=dataset.seed,
        response=roles.response,
        time=roles.time,
        cluster=roles.cluster,
        wanted=roles.folds,
    )
    dropped = tuple(lost for lost in dataset.dropped if lost.reason != ZERO_WEIGHT.format(freq))
    note = (
        f"The {dataset.rows_used:,} rows used stand for {total:,}, as {freq} says, and every figure is "
        "of those."
    )
    return replace(
        dataset,
        rows=dataset.rows.map(partial(_pieces, freq, most)) if rate < 1 else MemoryRows([sample]),
        sample=sample,
        rows_used=total,
        rows_read=total + sum(lost.count for lost in dropped),
        dropped=dropped,
        folds=folds,
        reading=(*dataset.reading, note),
        is_expanded=True,
    )


def expanded_subset(dataset: Dataset, keep: Callable[[pd.DataFrame], Mask]) -> Dataset:
    def kept(frame: pd.DataFrame) -> pd.DataFrame:
        return frame[np.asarray(keep(frame), bool)]

    rows = dataset.rows.map(kept)
    return replace(
        dataset, rows=rows, sample=kept(dataset.sample), rows_used=_total(rows, str(dataset.roles.freq))
    )


def _total(rows: Rows[pd.DataFrame], freq: str) -> int:
    return int(rows.reduce(lambda frame: frame[freq].sum(), add))


def _repeated(frame: pd.DataFrame, times: Ints) -> tuple[pd.DataFrame, Ints]:
    """With each copy's place among those of its row."""
    places = np.repeat(np.arange(len(frame)), times)
    copy = np.arange(len(places)) - (np.cumsum(times) - times)[places]
    return frame.iloc[places].set_axis(frame.index.to_numpy()[places] + COPY * copy), copy


def _pieces(freq: str, most: int, frame: pd.DataFrame) -> pd.DataFrame:
    pieces, copy = _repeated(frame, np.minimum(frame[freq].to_numpy(), most).astype(int))
    size, extra = np.divmod(pieces[freq].to_numpy(), most)
    return pieces.assign(**{freq: size + (copy < extra)})


def _drawn(freq: str, rate: float, least: int, seed: int, frame: pd.DataFrame) -> pd.DataFrame:
    uniform = (mix(frame.index.to_numpy(), seed) >> np.uint64(12)) / 2.0**52 * (rate < 1)
    times = np.maximum(frame[freq].to_numpy() * rate + uniform, least).astype(int)
    return _repeated(pick(frame, times > 0), times[times > 0])[0].assign(**{freq: 1.0})
