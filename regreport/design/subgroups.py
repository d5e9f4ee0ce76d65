"""The rows at one level of a column, as a table of their own."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import islice
from operator import add
from typing import Any

import numpy as np
import pandas as pd

from regreport.core.arrays import Mask
from regreport.core.errors import DataError, OptionError
from regreport.core.limits import MAX_BATCH
from regreport.core.words import listing
from regreport.data.dataset import MISSING, Dataset, Dropped
from regreport.data.parse.levels import order_levels
from regreport.data.read.contents import loose, quoted
from regreport.data.scan import SHOWN_ROWS
from regreport.data.screen.lost_rows import with_lost_rows
from regreport.data.source import Source
from regreport.data.subsets import subset
from regreport.design.evaluation import Evaluator
from regreport.design.expressions import Variable
from regreport.design.learning import name_levels


def split_where(source: Source, text: str) -> tuple[str, str]:
    """The column and the level in `region=North`. Either may hold an = of its own."""
    cuts = [(text[:place], text[place + 1 :].strip()) for place, sign in enumerate(text) if sign == "="]
    if not cuts:
        raise OptionError(f"--where takes a column and a level, as in region=North, not {quoted(text)}.")
    names = set(map(loose, source.contents.names))
    column, level = next((cut for cut in cuts if loose(cut[0]) in names), cuts[0])
    if column.endswith(("!", "<", ">")) and loose(column) not in names:
        raise OptionError(
            f"--where picks one level, as in region=North, and takes no {column[-1]}=. Filter the table."
        )
    return source.resolve(column), level


def levels_in(dataset: Dataset, name: str) -> dict[str, Any]:
    """Each level's name and value, in order. A level may have none but incomplete rows."""
    column, parts = dataset.columns[name], [dataset.rows, *filter(None, [dataset.incomplete])]

    def merged(*sets: set[Any]) -> set[Any]:
        return set(islice(set().union(*sets), MAX_BATCH + 1))

    values = merged(
        *(rows.reduce(lambda frame: set(frame[name].dropna().unique()), merged) for rows in parts)
    )
    if len(values) > MAX_BATCH:
        raise DataError(f"{name} has more than {MAX_BATCH:,} values. Group them in a column of their own.")
    if column.kind == "text":
        return {level: level for level in order_levels(values, column.levels)}
    found = name_levels(Evaluator(dataset.columns, {}, {}), Variable(name), np.array(sorted(values)))
    return dict(zip(found.names, found.values, strict=True))


def at_level(dataset: Dataset, name: str, level: str) -> Dataset:
    """The other rows are no part of it, so they count as neither read nor dropped."""
    known = dataset.columns[name].levels
    levels = {own: own for own in known} or levels_in(dataset, name)
    found = [level] if level in levels else _meant(level, levels)
    if len(found) != 1:
        raise DataError(
            f"No complete row has {quoted(level)} for {name}. Those rows have {listing(levels, 12, 'or')}."
        )

    def is_own(frame: pd.DataFrame) -> Mask:
        return np.asarray(frame[name].isin([levels[found[0]]]))

    part = subset(dataset, is_own, with_gaps=True)
    dropped = tuple(filter(None, (_lacking(part, column) for column in part.roles.required)))
    part = replace(
        part,
        name=f"{dataset.name} where {name} is {found[0]}",
        rows_read=part.rows_used + sum(each.count for each in dropped),
        dropped=dropped,
        incomplete=part.incomplete if dropped else None,
    )
    return part if part.lost is None else with_lost_rows(part, part.lost[is_own(part.lost)])


def _meant(typed: str, levels: Collection[str]) -> list[str]:
    """Whatever its case; else as code would spell it, in `g == "A"` or `dose=1.0`."""
    bare = re.sub(r"^(-?\d+)\.0+$", r"\1", typed.removeprefix("=").strip().strip("\"'"))
    matches = ([own for own in levels if loose(own) == loose(text)] for text in (typed, bare))
    return next(filter(None, matches), [])


def _lacking(dataset: Dataset, name: str) -> Dropped | None:
    """The rows whose first gap is in this column."""
    if dataset.incomplete is None:
        return None
    required = list(dataset.roles.required)
    earlier = required[: required.index(name)]
    rows = dataset.incomplete.reduce(
        lambda frame: frame.index[frame[name].isna() & frame[earlier].notna().all(axis=1)].tolist(), add
    )
    return Dropped(MISSING.format(name), len(rows), tuple(sorted(rows)[:SHOWN_ROWS])) if rows else None
