"""A loaded dataset with fewer rows, another sample or further roles."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from regreport.core.arrays import Mask
from regreport.core.errors import DataError
from regreport.data.assembly import Draft, assemble, memory_rows, redrawn
from regreport.data.blocks import Block
from regreport.data.dataset import Dataset
from regreport.data.folds import make_folds
from regreport.data.frequencies import expanded_subset, row_numbers
from regreport.data.hashing import mix, value_bits
from regreport.data.parse.dates import date_text
from regreport.data.parse.numbers import plain_text
from regreport.data.rows import MemoryRows, Rows
from regreport.data.sampling import Sampler, is_factor, pick
from regreport.data.scan import Scanner

ROWS_PER_GROUP = 20  # that a sample should hold, where each group has an effect of its own


def subset(dataset: Dataset, keep: Callable[[pd.DataFrame], Mask], with_gaps: bool = False) -> Dataset:
    """The rows for which `keep` is true. It must judge each row alone, as it sees them block by block.
    `with_gaps` has it judge the incomplete rows too, which can then still be imputed."""
    if dataset.roles.freq and dataset.is_expanded:
        return expanded_subset(dataset, keep)

    def kept(frame: pd.DataFrame) -> pd.DataFrame:
        return pick(frame, np.asarray(keep(frame), bool))

    part = rescanned(dataset, (dataset.rows if dataset.sampled else MemoryRows([dataset.sample])).map(kept))
    return replace(
        part, incomplete=dataset.incomplete.map(kept) if dataset.incomplete and with_gaps else None
    )


def rescanned(dataset: Dataset, rows: Rows[pd.DataFrame]) -> Dataset:
    """Of other complete rows from the same table."""
    sampler = Sampler(dataset.sample_size, dataset.seed, dataset.roles.time is not None, dataset.positions)
    scanner = Scanner(dataset.roles, sampler, (*dataset.spare, *dataset.keys))
    scan = rows.carrying(scanner.spare).reduce(lambda frame: scanner.scan(Block(frame)), scanner.merge)
    draft = Draft(dataset.name, scanner, dataset.columns, dataset.label, dataset.block_rows)
    return replace(
        assemble(draft, scan, rows, {}, first_time=False),
        rows_read=dataset.rows_read,
        dropped=dataset.dropped,
        reading=dataset.reading,
        warnings=dataset.warnings,
        lost=dataset.lost,
        imputation=dataset.imputation,
        units=dataset.units,
        precedent=dataset.precedent,
        headings=dataset.headings,
    )


def sample_only(dataset: Dataset) -> Dataset:
    """The sample as the whole dataset, with the same levels, ranges and folds."""
    if not dataset.sampled:
        return dataset
    count = len(dataset.sample)
    return replace(dataset, rows=memory_rows(dataset.sample, None), rows_used=count, sample_size=count)


def row_labels(dataset: Dataset, frame: pd.DataFrame) -> list[str]:
    """The id, else the table's own row names, else the row number. So too where an id is missing."""
    rows = [str(row) for row in row_numbers(frame).tolist()]
    if dataset.label is None:
        return rows
    cells = frame[dataset.label.name]
    spell = str if is_factor(cells) else date_text if dataset.label.kind == "date" else plain_text
    return [row if cell != cell else spell(cell) for row, cell in zip(rows, cells.tolist(), strict=True)]


def with_roles(dataset: Dataset, **roles: Any) -> Dataset:
    """The same rows, with complete columns of the sample given roles, and the order and folds that follow."""
    named, sample = replace(dataset.roles, **roles), dataset.sample
    if named == dataset.roles:
        return dataset
    if named.time != dataset.roles.time:
        if dataset.sampled:
            raise DataError("Rows that are read in blocks cannot be put in another order.")
        sample = sample.sort_index().sort_values(str(named.time), kind="stable")
    return replace(
        dataset,
        roles=named,
        sample=sample,
        rows=dataset.rows.carrying(named.required)
        if dataset.sampled
        else memory_rows(sample, dataset.block_rows),
        spare=tuple(name for name in dataset.spare if name not in named.required),
        keys=tuple(name for name in dataset.keys if name not in named.required),
        folds=make_folds(
            sample,
            sampled=dataset.sampled,
            seed=dataset.seed,
            response=named.response,
            time=named.time,
            cluster=named.cluster,
            wanted=named.folds,
        ),
    )


def sampled_by_group(dataset: Dataset, name: str) -> Dataset:
    """With a sample of fewer groups and more rows of each, where the usual one would hold too few of each."""
    if not dataset.sampled:
        return dataset
    groups = len(
        dataset.rows.reduce(
            lambda frame: pa.array(value_bits(frame[name])).unique(),
            lambda *both: pa.concat_arrays(both).unique(),
        )
    )
    share = max(dataset.sample_size / ROWS_PER_GROUP / groups, dataset.sample_size / dataset.rows_used)
    if share >= 1:
        return dataset
    within = dataset.sample_size / dataset.rows_used / share

    def drawn(frame: pd.DataFrame) -> pd.DataFrame:
        chosen = mix(value_bits(frame[name]), dataset.seed) / 2.0**64 < share
        chosen[chosen] = mix(frame.index.to_numpy()[chosen], dataset.seed) / 2.0**64 < within
        return pick(frame, chosen)

    return redrawn(dataset, drawn)
