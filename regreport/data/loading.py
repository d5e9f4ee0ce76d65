"""From a source to the rows that a model uses."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter, itemgetter

import numpy as np
import pandas as pd
import pyarrow as pa

from regreport.core.errors import DataError, OptionError
from regreport.data.assembly import Draft, assemble
from regreport.data.blocks import (
    Block,
    Blocks,
    Learner,
    Typing,
    learn_from,
    learn_from_every_cell,
    learn_parsers,
    memory_blocks,
    streamed_blocks,
)
from regreport.data.dask_rows import UnreadableError
from regreport.data.dataset import Column, Dataset, Roles
from regreport.data.parse.cells import Parser, distinct_texts
from regreport.data.parse.levels import describe_spellings, find_spellings, respell, spelled_as, text_counts
from regreport.data.parse.type_inference import TypeInference
from regreport.data.read.contents import is_text, quoted
from regreport.data.reader import Read, Reader
from regreport.data.rows import LazyRows, NarrowRows, Rows
from regreport.data.sampling import Sampler, pick
from regreport.data.scan import Scan, Scanner
from regreport.data.screen import cautions
from regreport.data.screen.assumptions import assumptions
from regreport.data.screen.lost_rows import with_lost_rows
from regreport.data.screen.sums import Sum
from regreport.data.screen.totals import Totals, find_totals, label_columns
from regreport.data.source import Source
from regreport.data.spare import MAX_SPARE_COLUMNS, chosen_spare
from regreport.data.survey import units_drawn

SCANNED_BLOCKS = 5  # at once, of a table in memory: they share its cells, and each scan has a fixed cost
_YEAR_DOT_MONTH = re.compile(r"\s*\d{4}[.,]([1-9]|1[0-2])\s*")


@dataclass(frozen=True)
class _Reading:
    parsers: Mapping[str, Parser]
    reader: Reader
    scanner: Scanner
    scan: Scan
    total: Sum | None  # a closing row that no label marks


def load_dataset(
    source: Source,
    roles: Roles,
    seed: int = 0,
    sample_size: int = 20_000,
    block_rows: int | None = None,
    spare: bool = False,
) -> Dataset:
    """Types the columns, drops the rows that cannot be used and draws the sample, in one pass.

    Columns with no role reach the sample. Only with `spare` does every later pass read them too.
    """
    if sample_size < 1 or (block_rows is not None and block_rows < 1):
        raise OptionError("sample_size and block_rows must be at least 1.")
    if not roles.required:
        raise DataError("No column of the data is used. Name a response.")
    contents = source.contents
    for name in (*roles.required, *filter(None, [roles.id])):
        if source.resolve(name) != name:
            raise DataError(f"{source.name} spells {quoted(name)} as {quoted(source.resolve(name))}.")
    label = roles.id or contents.row_names
    others = [name for name in source.columns if name not in {*roles.required, label, *contents.repeated}]
    others.sort(key=lambda name: name not in roles.carried)
    left_out = len(others)
    try:
        others = chosen_spare(source, others)
    except UnreadableError:
        others = others[:MAX_SPARE_COLUMNS]
    usual = (*roles.required, *filter(None, [label]), *(others if spare else roles.carried))
    read = partial(_read, source, roles, label, usual, Sampler(sample_size, seed, roles.time is not None))
    try:
        reading = read(others)
    except UnreadableError:
        if not others:
            raise
        # Dask may be unable to read a column that the model does not need.
        reading = read([])
    parsers, scanner, scan, total = reading.parsers, reading.scanner, reading.scan, reading.total

    described = {name: _describe(source, parser) for name, parser in parsers.items()}
    columns = {
        name: column
        for name, column in described.items()
        if name != label or name in roles.required or name == roles.id
    }
    draft = Draft(
        source.name, scanner, columns, described[label] if label else None, block_rows, source.columns[0]
    )
    texts = [name for name, column in columns.items() if column.kind == "text"]
    spellings = {name: find_spellings(text_counts(scan.values, name)) for name in texts}
    for name in source.precedent.columns.keys() & texts:
        spellings[name] = spelled_as(text_counts(scan.values, name), source.precedent.columns[name].levels)
    merged = {name: found.merged for name, found in spellings.items() if found.merged}
    rows = NarrowRows(partial(_usable_rows, reading))
    dataset = assemble(draft, scan, rows, merged, first_time=True)
    if roles.survey:
        drawn = _blocks_read(reading, roles.required).map(attrgetter("frame"))
        dataset = replace(dataset, units=units_drawn(drawn, roles.survey, merged))
    assumed = list(assumptions(parsers, scan.ranges, source.options.na or ()))
    warnings = [
        *cautions.missing_codes(dataset),
        *(sentence for name, sentence in contents.warnings if name in (None, *roles.required)),
        *(assumption.sentence for assumption in assumed if assumption.doubtful),
        *(s for name in texts if name in roles.required for s in describe_spellings(name, spellings[name])),
        *cautions.text_markers(scan.markers, parsers, roles.required),
        *cautions.numbers_as_categories(dataset, parsers),
        *cautions.doubtful_sum(total),
        *_cautions(source, dataset, scan),
    ]
    notes = [*contents.notes, *cautions.conventions(columns[name] for name in roles.required)]
    notes += [assumption.sentence for assumption in assumed if not assumption.doubtful]
    notes += cautions.readings(dataset, parsers, contents.habits)
    if left_out > MAX_SPARE_COLUMNS:
        notes.append(
            f"Of the {left_out:,} columns with no role, {MAX_SPARE_COLUMNS} were read for the checks."
        )
    if scanner.sampler.positions is not None:
        notes.append(f"The rows were sorted by {roles.time}.")
    dataset = replace(
        dataset,
        reading=tuple(notes),
        warnings=tuple(warnings),
        precedent=source.precedent,
        headings=source.columns,
    )
    if not dataset.rows_with_gaps:
        return dataset
    dataset = replace(dataset, incomplete=NarrowRows(partial(_incomplete_rows, reading, merged)))
    return with_lost_rows(dataset, respell(scan.dropped_sample.frame(), merged))


def _blocks_read(reading: _Reading, names: Collection[str]) -> Rows[Block]:
    blocks: Rows[Block] = reading.reader.later(reading.scan.totals, names)
    if reading.total and reading.total.certain:
        blocks = blocks.map(partial(_without_total, reading.total.row))
    return blocks


def _usable_rows(reading: _Reading, names: Collection[str]) -> Rows[pd.DataFrame]:
    blocks, usable = _blocks_read(reading, names), reading.scanner.usable
    return blocks.map((lambda block: usable(block.frame)) if reading.scan.dropped else attrgetter("frame"))


def _incomplete_rows(
    reading: _Reading, merged: Mapping[str, Mapping[str, str]], names: Collection[str]
) -> Rows[pd.DataFrame]:
    required = list(reading.scanner.roles.required)
    frames = _blocks_read(reading, names).map(attrgetter("frame"))
    return frames.map(lambda f: respell(pick(f, f[required].isna().any(axis=1).to_numpy()), merged))


def _without_total(row: int, block: Block) -> Block:
    if row not in block.frame.index:
        return block
    doubtful = tuple(other for other in block.doubtful_totals if other != row)
    frame = pick(block.frame, block.frame.index != row)
    return replace(block, frame=frame, totals=(*block.totals, row), doubtful_totals=doubtful)


def _describe(source: Source, parser: Parser) -> Column:
    column, contents = parser.column, source.contents
    if column.name in source.precedent.columns:
        return column
    unit = column.unit or contents.units.get(column.name)
    # Each file of a folder lists only the labels that it uses.
    codes = dict(sorted(contents.codes.get(column.name, {}).items(), key=itemgetter(1)))
    return replace(
        column,
        levels=tuple(codes) or parser.order,
        ordered=bool(parser.order),
        unit=unit,
        label=contents.labels.get(column.name),
        codes=tuple(codes.items()),
    )


def _cautions(source: Source, dataset: Dataset, scan: Scan) -> Iterator[str]:
    yield from cautions.doubtful_totals(scan.doubtful_totals)
    yield from cautions.serial_dates(dataset, scan)
    yield from cautions.packed_dates(dataset, scan)
    if dataset.roles.freq:
        return
    if (table := source.contents.table) is None:
        yield from cautions.duplicates_in_stream(dataset, scan)
    else:
        compared = [name for name in table.column_names if name not in source.contents.hidden]
        yield from cautions.duplicates_in_memory(dataset, table.select(compared), scan)


def _read(
    source: Source,
    roles: Roles,
    label: str | None,
    usual: Collection[str],
    sampler: Sampler,
    others: Sequence[str],
) -> _Reading:
    inference = TypeInference(source.options, source.contents.habits)
    measured = {
        *roles.response,
        *roles.predictors,
        roles.weights,
        roles.time,
        roles.freq,
        *roles.amounts,
        *others,
    }
    learners: dict[str, Learner] = {
        name: partial(inference.infer, name, categories=name in roles.factors, spare=name in others)
        if name in measured
        else partial(inference.identifier, name)
        for name in (*roles.required, *([label] if label else []), *others)
    }
    learners |= {
        name: partial(inference.replay, column)
        for name, column in source.precedent.columns.items()
        if name in learners
    }
    optional = frozenset(others)
    if roles.local_dates:
        # Local time runs backwards when the clocks change, and a stream cannot be sorted.
        ordering = roles.time if source.contents.table is None else None
        learners |= {name: partial(_local, learn) for name, learn in learners.items() if name != ordering}

    def scanned(parsers: Mapping[str, Parser], read: Read, sampler: Sampler) -> _Reading:
        reader = Reader(source, read, usual)
        scanner = Scanner(roles, sampler, tuple(name for name in others if name in parsers))
        blocks: Rows[Block] = reader.first(parsers)
        scan = blocks.reduce(scanner.scan, scanner.merge)
        total = scan.ledger.find_sum(scan.missing, scan.doubtful_totals)
        if total and total.certain:
            scan = blocks.map(partial(_without_total, total.row)).reduce(scanner.scan, scanner.merge)
        return _Reading(parsers, reader, scanner, scan, total)

    def streamed(parsers: Mapping[str, Parser]) -> _Reading:
        return scanned(parsers, partial(_from_stream, source, Typing(parsers, optional), inference), sampler)

    if (table := source.contents.table) is None:
        parsers = learn_parsers(source, learners, roles.required, optional, roles.factors)
        _check_kinds(roles, parsers, None)
        reading = streamed(parsers)
        # Later rows may have shown that a spare column is not of the kind that its first rows are.
        spoiled = {n: learners[n] for n in reading.scanner.spare if n not in reading.scan.ledger.last}
        again = learn_from_every_cell(source, spoiled, optional) if spoiled else {}
        changed = {name: own for name, own in again.items() if own.column != parsers[name].column}
        return streamed(parsers | changed) if changed else reading

    totals = find_totals(table, label_columns(table), inference, whole=True)
    order = np.delete(np.arange(len(table)), totals.certain) if totals.certain else None
    parsers = learn_from(table, learners, optional, order)
    _check_kinds(roles, parsers, table)
    positions = None
    if roles.time is not None:
        places = np.arange(len(table)) if order is None else order
        times = np.asarray(parsers[roles.time].parse(table[roles.time].take(places), pd.Index(places + 1)))
        if np.any(np.diff(times[~np.isnan(times)]) < 0):
            order = places[np.argsort(times, kind="stable")]
            positions = np.zeros(len(table) + 1, np.int64)
            positions[order + 1] = np.arange(1, len(order) + 1)

    def read(names: Collection[str], _: object) -> Blocks:
        blocks = memory_blocks(table, Typing(parsers, optional).only(names), order, SCANNED_BLOCKS)
        return LazyRows(partial(_with_totals, blocks, totals))

    return scanned(parsers, read, replace(sampler, positions=positions))


def _local(learn: Learner, cells: pa.ChunkedArray) -> Parser:
    return replace(learn(cells), local=True)


def _from_stream(
    source: Source,
    typing: Typing,
    inference: TypeInference,
    names: Collection[str],
    totals: Collection[int] | None,
) -> Blocks:
    return streamed_blocks(source, typing.only(names), inference if totals is None else None, totals or ())


def _with_totals(blocks: LazyRows[Block], totals: Totals) -> Iterator[Block]:
    remaining = iter(blocks)
    certain, doubtful = (tuple(place + 1 for place in found) for found in (totals.certain, totals.doubtful))
    yield replace(next(remaining), totals=certain, doubtful_totals=doubtful)
    yield from remaining


def _check_kinds(roles: Roles, parsers: Mapping[str, Parser], table: pa.Table | None) -> None:
    for name, role, kinds, fix in (
        (roles.weights, "weights", ("number", "boolean"), "Weights must be numbers."),
        (roles.freq, "frequency", ("number",), "Frequencies must be numbers."),
        *(
            (name, "amount", ("number",), "An offset, exposure or number of trials must be a number.")
            for name in roles.amounts
        ),
        (roles.time, "time", ("number", "date"), "Give it numbers, or dates such as 2024-01-31."),
    ):
        if name is not None and (kind := parsers[name].column.kind) not in kinds:
            cells = [] if table is None or kind != "text" else distinct_texts(table[name][:100], name)[0]
            example = f" such as {quoted(cells[0])}" if cells else ""
            holds = {"text": "text", "date": "dates", "boolean": "true and false"}[kind]
            raise DataError(f"The {role} column {name} holds {holds}{example}. {fix}")
    if roles.time and table is not None and is_text(table[roles.time].type):
        cells = distinct_texts(table[roles.time], roles.time)[0]
        if all(map(_YEAR_DOT_MONTH.fullmatch, cells)) and len({len(cell.strip()) for cell in cells}) > 1:
            raise DataError(
                f"The time column {roles.time} seems to hold years and months, but as numbers 2019.10 "
                "comes before 2019.2. Write them as 2019-10."
            )
