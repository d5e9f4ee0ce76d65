"""The rows that a model uses, with what is known about them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from regreport.core.arrays import Ints, Mask
from regreport.data.folds import FOLDS, Folds
from regreport.data.rows import Rows

Kind = Literal["number", "boolean", "text", "date"]
Draw = Mapping[str, pd.Series]  # for each column with gaps, a value for each gap, by row number
MISSING = "{} is missing"


@dataclass(frozen=True)
class Column:
    """How a column was typed.

    In a frame, a number is float64, a boolean is float64 0 or 1, a date is float64 days since
    1970-01-01, and text is a pandas category of str. Missing is NaN. A block's categories may be any
    superset of its values, so `levels` is what gives their order.
    """

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()  # of text, in the rows used: sorted, unless the type orders them
    label: str | None = None  # a Stata, SPSS or SAS variable label
    unit: str | None = None  # from a units row, or a currency or percent sign
    missing: int = 0
    decimal: str | None = None  # the decimal mark of numbers that were read from text
    dates: str | None = None  # "dmy", "mdy" or "ymd", for dates such as 01/02/2024
    codes: tuple[tuple[str, float], ...] = ()  # the number behind each Stata or SPSS value label
    ordered: bool = False  # whether the type gives the levels their order
    notation: str | None = None  # in which its numbers are written, if it is one of `NOTATIONS`


@dataclass(frozen=True)
class Dropped:
    reason: str  # completes "3 rows were dropped: ...", as in "horsepower is missing"
    count: int
    rows: tuple[int, ...]  # the first few


class Survey(NamedTuple):
    """The columns of its design. Without `unit`, each row was drawn by itself."""

    stratum: str | None
    unit: str | None


@dataclass(frozen=True)
class Roles:
    """The columns that a job needs, by their names in the source."""

    response: tuple[str, ...]
    predictors: tuple[str, ...]
    weights: str | None = None
    time: str | None = None
    cluster: str | None = None
    id: str | None = None
    # Columns that the formula calls categories. They may mix numbers with words, and may look like ids.
    factors: tuple[str, ...] = ()
    amounts: tuple[str, ...] = ()  # numbers with no coefficient: offsets, exposures and trials
    groups: tuple[str, ...] = ()  # names of groups other than the cluster
    freq: str | None = None
    second_cluster: str | None = None
    survey: Survey | None = None
    local_dates: bool = False  # whether a date with a zone stays in that zone's calendar
    folds: int = FOLDS
    carried: tuple[str, ...] = ()  # spare columns that must be loaded, gaps and all
    part: str | None = None  # the column of which one level is used

    @property
    def required(self) -> tuple[str, ...]:
        """The columns in which a missing value drops the row."""
        names = (
            *self.response,
            *self.predictors,
            self.weights,
            self.time,
            self.cluster,
            self.second_cluster,
            self.freq,
            *self.amounts,
            *self.groups,
            self.part,
        )
        return tuple(name for name in dict.fromkeys(names) if name is not None)


@dataclass(frozen=True)
class Precedent:
    """What a saved model learned from its rows, which new rows follow so that the coefficients compare."""

    columns: Mapping[str, Column] = field(default_factory=dict)
    # Both by the text that asked for them, as a design's evaluator holds them.
    bases: Mapping[str, Any] = field(default_factory=dict)
    levels: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Imputation:
    complete: "Dataset"  # the rows that had no gap
    draws: tuple[Draw, ...]
    auxiliary: tuple[str, ...]  # the columns outside the model that informed them
    bent: tuple[str, ...]  # the imputed numbers that enter a curve
    # A further draw, whose models learn from these rows alone. The number picks its random stream.
    redraw: Callable[[tuple[int, ...], int], Draw]
    is_blind: bool  # whether that fills the other rows without their response, so that they can be tested

    @cached_property
    def rows(self) -> Ints:
        """Those that had a gap."""
        return np.unique(np.concatenate([cells.index for cells in self.draws[0].values()]))


@dataclass(frozen=True)
class Dataset:
    """Complete rows of positive weight. A frame's index is the 1-based row number as read."""

    name: str
    roles: Roles
    rows: Rows[pd.DataFrame]  # in time order, if any; a column with no role needs `rows.carrying`
    # All rows used, or a seeded sample of them. It also holds the spare columns, which may have gaps.
    # Its order is that of time, else one fixed by the rows' contents, so that a search over it
    # does not depend on the order of the file.
    sample: pd.DataFrame
    columns: Mapping[str, Column]  # those with a role, then the spare ones
    spare: tuple[str, ...]  # readable columns with no role, other than ids and free text
    rows_read: int
    rows_used: int
    folds: Folds
    ranges: Mapping[str, tuple[float, float]]  # of each column with a role, other than text, in all rows used
    dropped: tuple[Dropped, ...] = ()
    reading: tuple[str, ...] = ()  # sentences on how the file was read
    warnings: tuple[str, ...] = ()  # sentences on what in the data may mislead
    fingerprint: str = ""  # a hash of the values used; the same for any partitioning
    # Text with no role and too many levels to be spare, whose repeats may name groups. Where it has thousands
    # of levels, only the sample's are listed. Also numbers that count the rows, and so may order them.
    keys: tuple[str, ...] = ()
    # The rows that were dropped for a gap, if any were: the columns with a role of up to 2,000, and all.
    lost: pd.DataFrame | None = None
    incomplete: Rows[pd.DataFrame] | None = None
    imputation: Imputation | None = None  # where the rows are the first of several completed tables
    label: Column | None = None  # the column of every frame that names its rows
    is_expanded: bool = False  # whether rows have been repeated as their frequencies say
    units: pd.Series | None = None  # drawn in each stratum of a survey, with those that have no row left
    precedent: Precedent = field(default_factory=Precedent)
    headings: tuple[str, ...] = ()  # of every column of the table, used or not
    seed: int = 0
    sample_size: int = 20_000
    block_rows: int | None = None
    positions: Ints | None = None  # each row number's place in time order, if the file was not sorted

    @property
    def sampled(self) -> bool:
        return len(self.sample) < self.rows_used

    @property
    def rows_dropped(self) -> int:
        """For any reason."""
        return self.rows_read - self.rows_used

    @property
    def drop_reasons(self) -> list[str]:
        return [each.reason for each in self.dropped if each.count]

    @property
    def rows_with_gaps(self) -> int:
        """Among those dropped."""
        return sum(each.count for each in self.dropped if each.reason.endswith(MISSING.format("")))

    @property
    def imputed_rows(self) -> Ints:
        return self.imputation.rows if self.imputation else np.zeros(0, int)

    @property
    def untested_rows(self) -> Ints:
        """Those whose values were drawn to suit their response."""
        return self.imputed_rows[: 0 if self.imputation and self.imputation.is_blind else None]

    def is_imputed(self, name: str) -> Mask:
        """Which of the sample's values of this column were drawn."""
        cells = self.imputation.draws[0].get(name) if self.imputation else None
        return np.asarray(self.sample.index.isin([] if cells is None else cells.index))

    @property
    def complete(self) -> "Dataset":
        """Before any imputation."""
        return self.imputation.complete if self.imputation else self
