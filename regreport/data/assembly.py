"""From the scan of some rows to a Dataset."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import add

import numpy as np
import pandas as pd

from regreport.core import words
from regreport.core.errors import DataError
from regreport.data.dataset import Column, Dataset
from regreport.data.folds import make_folds
from regreport.data.parse.levels import check_levels, looks_like_id, order_levels, respell, text_counts
from regreport.data.read.contents import rows_per_block
from regreport.data.rows import MemoryRows, Rows
from regreport.data.sampling import add_rare_values, content_order, join, with_levels
from regreport.data.scan import Scan, Scanner

_MAX_SPARE_LEVELS = 50
_LEAST_MATES = 0.2  # other rows with the same value, on average, for a column to name groups
_YEARS = (1500, 2200)
_MOST_CUT = 1.25  # the rows that an index once counted, for each that is left


@dataclass(frozen=True)
class Draft:
    """What is known of a dataset before its rows are scanned. A column's levels give only their order."""

    name: str
    scanner: Scanner
    columns: Mapping[str, Column]
    label: Column | None
    block_rows: int | None
    first: str = ""  # the table's first column


def assemble(
    draft: Draft,
    scan: Scan,
    rows: Rows[pd.DataFrame],
    merged: Mapping[str, Mapping[str, str]],
    first_time: bool,
) -> Dataset:
    """`rows` are the usable ones, and `merged` their spellings to replace. A subset is not judged again."""
    roles, sampler = draft.scanner.roles, draft.scanner.sampler
    _check_rows_left(draft, scan)
    sample = scan.sample.frame()
    columns, keys = {}, list[str]()
    for name, column in draft.columns.items():
        if column.kind == "text":
            forms = merged.get(name, {})
            found = text_counts(scan.values, name)
            if name in draft.scanner.spare and name in sample and name not in scan.values:
                found = sample[name].value_counts().loc[lambda counts: counts > 0].to_dict()
            levels = order_levels((forms.get(v, v) for v in found), column.levels)
            column = replace(column, levels=levels)
            if first_time and name in roles.required:
                check_levels(name, levels if name in scan.values else None, scan.used, roles)
        is_read = name in draft.scanner.spare and name in sample
        is_useful = is_read and _is_useful(column, sample[name], scan)
        is_idle = is_read and not is_useful
        names_groups = is_idle and column.levels and _mates(sample[name], scan.used) >= _LEAST_MATES
        # In the first column such numbers are an index. Elsewhere they may be the days of a series.
        if names_groups or (is_idle and name != draft.first and _counts_rows(column, sample[name], scan)):
            keys.append(name)
        if name not in draft.scanner.spare or is_useful or name in (*keys, *roles.carried):
            columns[name] = replace(column, missing=scan.missing[name]) if first_time else column
    spare = tuple(name for name in draft.scanner.spare if name in columns and name not in keys)
    if len(sample) < scan.used:
        sample = add_rare_values(sample, scan.reserves, draft.scanner.few_valued(scan.values), sampler)
    names = list(dict.fromkeys([*columns, *([draft.label.name] if draft.label else [])]))
    ordered = {name: column.levels for name, column in columns.items() if column.levels}
    sample = with_levels(respell(sample[names], merged), ordered)
    if roles.time is None:
        labels = [draft.label.name] if draft.label and draft.label.kind != "text" else []
        sample = sample.iloc[content_order(sample, [*roles.required, *sorted(spare), *labels])]
    else:
        sample = sample.iloc[np.argsort(sampler.places(sample))]
    sampled = len(sample) < scan.used
    if not sampled:
        rows = memory_rows(sample, draft.block_rows)
    else:
        width = sum(max(len(columns[name].levels), 1) for name in (*roles.response, *roles.predictors))
        height = draft.block_rows or rows_per_block(len(roles.required), width)
        rows = rows.flat_map(partial(_finish, names, merged, height))
    reasons = [f"{name} is missing" for name in roles.required]
    dropped = sorted(
        scan.dropped.values(),
        key=lambda d: (reasons.index(d.reason) if d.reason in reasons else len(reasons), d.reason),
    )
    return Dataset(
        name=draft.name,
        roles=roles,
        rows=rows,
        sample=sample,
        columns=columns,
        spare=spare,
        keys=tuple(keys),
        rows_read=scan.read,
        rows_used=scan.used,
        folds=make_folds(
            sample,
            sampled=sampled,
            seed=sampler.seed,
            response=roles.response,
            time=roles.time,
            cluster=roles.cluster,
            wanted=roles.folds,
        ),
        ranges={name: (float(low), float(high)) for name, (low, high) in scan.ranges.items()},
        dropped=tuple(dropped),
        fingerprint=f"{scan.fingerprint:016x}",
        label=draft.label,
        seed=sampler.seed,
        sample_size=sampler.size,
        block_rows=draft.block_rows,
        positions=sampler.positions,
    )


def redrawn(dataset: Dataset, draw: Callable[[pd.DataFrame], pd.DataFrame]) -> Dataset:
    """With a new sample, of the rows that `draw` takes from each block."""
    sample = join(dataset.rows.carrying(dataset.columns).reduce(lambda frame: [draw(frame)], add))
    columns = dict(dataset.columns)
    for name in (key for key in dataset.keys if columns[key].levels):
        known = columns[name].levels
        columns[name] = replace(columns[name], levels=order_levels([*known, *sample[name].dropna()], known))
    levels = {name: column.levels for name, column in columns.items() if column.levels}
    return replace(dataset, columns=columns, sample=with_levels(sample, levels))


def memory_rows(frame: pd.DataFrame, block_rows: int | None) -> MemoryRows[pd.DataFrame]:
    return MemoryRows(list(_pieces(frame, block_rows or len(frame))))


def _pieces(frame: pd.DataFrame, step: int) -> Iterator[pd.DataFrame]:
    if len(frame) <= step:
        return iter([frame])
    return (frame.iloc[start : start + step] for start in range(0, len(frame), step))


def _finish(
    names: Sequence[str], merged: Mapping[str, Mapping[str, str]], step: int, frame: pd.DataFrame
) -> Iterator[pd.DataFrame]:
    names = [name for name in names if name in frame.columns]
    return _pieces(respell(frame if list(frame.columns) == names else frame[names], merged), step)


def _check_rows_left(draft: Draft, scan: Scan) -> None:
    if scan.used:
        return
    if not scan.read:
        raise DataError(f"{draft.name} has no rows to use.")
    if empty := [name for name in draft.scanner.roles.required if scan.missing[name] == scan.read]:
        raise DataError(f"No rows are left: every value of {words.listing(empty)} is missing. Leave it out.")
    reasons = [f"{d.reason} in {words.count(d.count, 'row')}" for d in scan.dropped.values()]
    raise DataError(f"No rows are left: {words.listing(reasons)}. Leave out the columns with most gaps.")


def _is_useful(column: Column, cells: pd.Series, scan: Scan) -> bool:
    """Whether a column with no role could explain anything: it is not empty, an id or free text."""
    if column.kind == "text":
        is_few = column.name in scan.values and 0 < len(column.levels) <= _MAX_SPARE_LEVELS
        return is_few and not looks_like_id(len(column.levels), scan.used)
    return bool(cells.notna().any()) and not _counts_rows(column, cells, scan)


def _counts_rows(column: Column, cells: pd.Series, scan: Scan) -> bool:
    """Whole numbers that take each value in turn, but for rows that were cut, explain nothing. Years do."""
    if column.kind != "number" or not len(values := cells.dropna().to_numpy()):
        return False
    in_turn = np.all(values % 1 == 0) and np.ptp(values) < _MOST_CUT * scan.read and cells.is_unique
    return bool(in_turn and not _YEARS[0] < values.min() <= values.max() < _YEARS[1])


def _mates(cells: pd.Series, rows: int) -> float:
    """How many of all `rows` share a row's value, on average, as estimated from a sample of them."""
    counts = cells.value_counts().to_numpy(float)
    return float(counts @ (counts - 1) / counts.sum() * (rows - 1) / max(len(cells) - 1, 1))
