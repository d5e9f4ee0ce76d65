"""Typed blocks of rows from a source, wherever its cells are kept."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from regreport.core.arrays import Ints
from regreport.core.errors import DataError
from regreport.core.limits import MAX_FACTOR_LEVELS
from regreport.data.dask_rows import DaskRows, explaining_reads, task
from regreport.data.parse.cells import Parser, distinct_texts, typed_frame
from regreport.data.parse.type_inference import TypeInference
from regreport.data.progress import tracked
from regreport.data.read.contents import Part, is_text, rows_per_block, stack_tables
from regreport.data.rows import LazyRows
from regreport.data.screen.totals import find_totals, label_columns
from regreport.data.source import Source

_PREVIEW_ROWS = 20_000
_PREVIEW_PARTITIONS = 16
_MAX_CODES = 2 * MAX_FACTOR_LEVELS
_LONGEST_ID = 40  # characters


@dataclass(frozen=True)
class Block:
    """Typed rows, incomplete ones included, with what was noticed in reading them."""

    frame: pd.DataFrame
    totals: tuple[int, ...] = ()  # rows that were left out
    doubtful_totals: tuple[int, ...] = ()
    markers: Counter[tuple[str, str]] = field(default_factory=Counter)  # by column and cell


Learner = Callable[[pa.ChunkedArray], Parser]
Distinct = dict[str, dict[str, None]]  # each column's cells, in the order of the rows
Blocks = LazyRows[Block] | DaskRows[Block]


def learn_from(
    table: pa.Table, learners: Mapping[str, Learner], optional: Collection[str], places: Ints | None = None
) -> dict[str, Parser]:
    """From these rows of a table. An optional column is left out if it is unreadable or free text."""
    parsers = {}
    for name, learn in learners.items():
        try:
            if name not in optional or not _is_free_text(name, table[name][:_PREVIEW_ROWS]):
                parsers[name] = learn(table[name] if places is None else table[name].take(places))
        except DataError:
            if name not in optional:
                raise
    return parsers


def _is_free_text(name: str, head: pa.ChunkedArray) -> bool:
    """Spares the work of typing a million remarks that would then be left out."""
    is_long = is_text(head.type) and (pc.mean(pc.utf8_length(head)).as_py() or 0) > _LONGEST_ID
    return is_long and len(distinct_texts(head, name)[0]) > _MAX_CODES


def learn_parsers(
    source: Source,
    learners: Mapping[str, Learner],
    patient: Sequence[str],
    optional: Collection[str] = (),
    factors: Sequence[str] = (),
) -> dict[str, Parser]:
    """From the first rows of a stream. The `patient` columns are read on until their type is settled."""
    first = first_rows(source, list(learners))
    parsers = learn_from(first, learners, optional)
    # Any one cell, such as X among numbers, can make a factor's codes text.
    if coded := [
        name for name in factors if is_text(first[name].type) and parsers[name].column.kind != "text"
    ]:
        parsers |= learn_from_every_cell(source, {name: learners[name] for name in coded})
    if unsettled := [name for name in patient if not parsers[name].settled]:
        for table in _previews(source, unsettled, whole=True):
            for name in unsettled:
                if not parsers[name].settled:
                    parser = learners[name](table[name])
                    parsers[name] = (
                        parser if parser.settled or parser.column.kind == "date" else parsers[name]
                    )
            if all(parsers[name].settled for name in unsettled):
                break
    return parsers


def learn_from_every_cell(
    source: Source, learners: Mapping[str, Learner], optional: Collection[str] = ()
) -> dict[str, Parser]:
    """Of a stream, whose first rows may not show that a column holds codes."""
    parsers: dict[str, Parser] = {}
    for name, cells in _distinct_cells(source, list(learners)).items():
        table = pa.table({name: pa.array(list(cells), pa.string())})
        parsers |= learn_from(table, {name: learners[name]}, optional)
    return parsers


def _distinct_cells(source: Source, names: Sequence[str]) -> Distinct:
    """In one pass, and up to far more than a factor may have."""

    def summarize(table: pa.Table) -> Distinct:
        return {name: dict.fromkeys(distinct_texts(table[name], name)[0][:_MAX_CODES]) for name in names}

    def merge(earlier: Distinct, later: Distinct) -> Distinct:
        return {
            name: cells | later[name] if len(cells) < _MAX_CODES else cells for name, cells in earlier.items()
        }

    if source.scheduler is None:
        return reduce(
            merge, map(summarize, tracked(_previews(source, names, whole=True), source.contents.rows))
        )
    tables = DaskRows(source.scheduler, _partitions(source, names), lambda value, _: _tables(names, value))
    with explaining_reads():
        return tables.reduce(summarize, merge)


def first_rows(source: Source, names: Sequence[str]) -> pa.Table:
    return next(_previews(source, names))


def _previews(source: Source, names: Sequence[str], whole: bool = False) -> Iterator[pa.Table]:
    """At least one table. Of a Dask table, only some rows of each partition reach this process."""
    contents = source.contents
    if contents.table is not None:
        yield contents.table.select(names)
    elif contents.partitions is not None and source.scheduler is not None:
        partitions = contents.partitions(names)
        for start in range(0, len(partitions), _PREVIEW_PARTITIONS):
            group = partitions[start : start + _PREVIEW_PARTITIONS]
            spread = partial(_spread, _PREVIEW_ROWS // len(group))
            with explaining_reads():
                tables = source.scheduler.compute([task(spread, partition) for partition in group])
            yield stack_tables([table for table in tables if len(table)] or tables[:1])
    else:
        for part in contents.parts:
            for table in part.read(names):
                yield table if whole else table[:_PREVIEW_ROWS]


def _spread(count: int, table: pa.Table) -> pa.Table:
    return table.take(np.sort(np.random.default_rng(0).permutation(len(table))[:count]))


@dataclass(frozen=True)
class Typing:
    """How to make a block from a table of cells."""

    parsers: Mapping[str, Parser]  # by the column's name in the source
    optional: frozenset[str] = frozenset()  # left out of a block that they spoil

    def only(self, names: Collection[str]) -> "Typing":
        return replace(self, parsers={name: own for name, own in self.parsers.items() if name in names})

    def block(self, table: pa.Table, rows: pd.Index) -> Block:
        columns = {}
        markers: Counter[tuple[str, str]] = Counter()
        for name, parser in self.parsers.items():
            try:
                columns[parser.column.name] = parser.parse(table[name], rows)
            except DataError as error:
                if name in self.optional:
                    continue
                if file := (table.schema.metadata or {}).get(b"file"):
                    raise DataError(f"{error} The row is in {file.decode()}.") from None
                raise
            if parser.column.kind == "text" and name not in self.optional:
                markers.update({(name, cell): n for cell, n in parser.markers_seen(table[name]).items()})
        return Block(typed_frame(columns, rows), markers=markers)


def memory_blocks(
    table: pa.Table, typing: Typing, order: Ints | None = None, joined: int = 1
) -> LazyRows[Block]:
    """`order` gives the positions to read, when they are not all the rows in turn. Each block is `joined`
    times the usual height."""
    table = table.select(list(typing.parsers))
    count = len(table) if order is None else len(order)
    step = joined * rows_per_block(table.num_columns)

    def generate() -> Iterator[Block]:
        for start in range(0, max(count, 1), step):
            if order is None:
                cells = table[start : start + step]
                yield typing.block(cells, pd.RangeIndex(start + 1, start + 1 + len(cells)))
            else:
                places = order[start : start + step]
                yield typing.block(table.take(places), pd.Index(places + 1))

    return LazyRows(generate)


def streamed_blocks(
    source: Source, typing: Typing, inference: TypeInference | None, totals: Collection[int] = ()
) -> Blocks:
    """With `inference`, rows of totals are looked for in text files. Known `totals` are left out."""
    contents = source.contents
    labels = []
    if inference is not None and contents.habits.textual:
        labels = label_columns(first_rows(source, contents.names[:5]))
    names = list(dict.fromkeys([*typing.parsers, *labels]))
    expand = partial(_blocks, names, typing, labels, inference, np.array(totals, int))
    if source.scheduler is None:
        parts, rows = contents.parts, contents.rows
        return LazyRows(lambda: expand(tracked((t for part in parts for t in part.read(names)), rows), 1))
    partitions = _partitions(source, names)
    # Row numbers run through all partitions, which takes one pass to count them.
    with explaining_reads():
        counts = source.scheduler.compute(
            [task(partial(_count, names), partition) for partition in partitions]
        )
    starts = list(accumulate(counts, initial=1))
    return DaskRows(source.scheduler, partitions, lambda value, at: expand(_tables(names, value), starts[at]))


def _partitions(source: Source, names: Sequence[str]) -> list[Any]:
    if source.contents.partitions is not None:
        return source.contents.partitions(names)
    return [task(partial(_same, piece)) for part in source.contents.parts for piece in part.split()]


def _same(part: Part) -> Part:
    return part


def _tables(names: Sequence[str], partition: pa.Table | Part) -> Iterator[pa.Table]:
    return iter([partition]) if isinstance(partition, pa.Table) else partition.read(names)


def _count(names: Sequence[str], partition: pa.Table | Part) -> int:
    return sum(map(len, _tables(names[:1], partition)))


def _blocks(
    names: Sequence[str],
    typing: Typing,
    labels: Sequence[str],
    inference: TypeInference | None,
    known: Ints,
    tables: Iterator[pa.Table],
    row: int,
) -> Iterator[Block]:
    step = rows_per_block(len(names))
    for table in tables:
        for start in range(0, max(len(table), 1), step):
            cells = table.slice(start, step)
            rows = pd.RangeIndex(row, row + len(cells))
            row += len(cells)
            certain = tuple(known[(known >= rows.start) & (known < row)].tolist())
            doubtful = tuple[int, ...]()
            if inference is not None and labels:
                totals = find_totals(cells, labels, inference, whole=False)
                certain, doubtful = (
                    tuple(rows[place] for place in found) for found in (totals.certain, totals.doubtful)
                )
            if certain:
                kept = ~rows.isin(certain)
                cells, rows = cells.filter(kept), rows[kept]
            yield replace(typing.block(cells, rows), totals=certain, doubtful_totals=doubtful)
