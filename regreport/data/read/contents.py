"""What every reader returns: named columns of cells that have not been typed yet."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import pyarrow as pa

ROW_NAMES = "(row names)"
BLOCK_CELLS = 1_000_000
_MAX_BLOCK_ROWS = 250_000
_WIDE_BLOCK_ROWS, _WIDE_BLOCK_CELLS = 30_000, 3_000_000


def rows_per_block(columns: int, width: int | None = None) -> int:
    """`width` counts the dummies too. Each column of a block costs a fixed time, so many get more cells."""
    cells = min(max(BLOCK_CELLS, _WIDE_BLOCK_ROWS * columns), _WIDE_BLOCK_CELLS)
    return min(_MAX_BLOCK_ROWS, max(100, cells // max(width or columns, 1)))


class Part(Protocol):
    """A stretch of a file that any process can read, any number of times."""

    def read(self, names: Sequence[str]) -> Iterator[pa.Table]: ...

    def split(self) -> "Sequence[Part]":
        """Smaller parts, for a cluster to share."""


@dataclass(frozen=True)
class Habits:
    """What the file as a whole says about how its cells are spelled."""

    textual: bool = False  # the format has no missing value of its own, so markers stand for one
    decimal: str | None = None  # the likely decimal mark
    doubt_points: bool = False  # 1.234 might be a thousand
    has_points: bool = False  # other columns have decimal points, so "1,3" is no number
    hides_percent: bool = False  # a cell shown as 50% holds 0.5


@dataclass(frozen=True)
class Contents:
    """The cells are in `table` when they fit in memory, else in `parts` or `partitions`."""

    names: tuple[str, ...]
    table: pa.Table | None = None
    parts: tuple[Part, ...] = ()
    partitions: Callable[[Sequence[str]], list[Any]] | None = None  # Dask's delayed tables of these columns
    rows: int = 0  # of parts: an estimate
    habits: Habits = field(default_factory=Habits)
    row_names: str | None = None  # the column that labels the rows
    hidden: frozenset[str] = frozenset()  # left out of `.`
    repeated: frozenset[str] = frozenset()  # names that several columns had
    units: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    codes: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # of each labelled value
    notes: tuple[str, ...] = ()
    warnings: tuple[tuple[str | None, str], ...] = ()  # each with the column that it concerns, if only one


def tidy(text: str) -> str:
    """Text without padding, doubled spaces or invisible marks, its accents composed."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\ufeff", "").replace("\u200b", "")
    return " ".join(text.replace("\0", "").split())


def loose(text: str) -> str:
    """A key that is equal for texts that differ only in case, padding or Unicode form."""
    return tidy(unicodedata.normalize("NFKC", text)).casefold()


def quoted(value: object) -> str:
    """A cell as a message shows it: short, and with no control characters."""
    text = "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(value)[:61])
    return f'"{text[:60]}…"' if len(text) > 60 else f'"{text}"'


@dataclass(frozen=True)
class Names:
    """Column names made distinct. A later namesake is hidden, and its name is marked as repeated."""

    names: tuple[str, ...]
    hidden: frozenset[str]
    repeated: frozenset[str]


def distinct_names(headings: Sequence[str]) -> Names:
    counts = Counter(headings)
    names: dict[str, None] = {}
    hidden = set()
    for position, heading in enumerate(headings, 1):
        name = heading or (ROW_NAMES if position == 1 else f"column {position}")
        while name in names or (name != heading and name in counts):
            name += "'"
        if heading and name != heading:
            hidden.add(name)
        names[name] = None
    repeated = frozenset(heading for heading, times in counts.items() if heading and times > 1)
    return Names(tuple(names), frozenset(hidden), repeated)


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind))


def stack_tables(tables: Sequence[pa.Table]) -> pa.Table:
    """Tables with the same names, end to end. A column whose types disagree becomes text."""
    return pa.table({name: _join([table[name] for table in tables]) for name in tables[0].column_names})


def _join(columns: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    try:
        return pa.concat_tables([pa.table([c], ["cells"]) for c in columns], promote_options="permissive")[0]
    except pa.ArrowException:
        return pa.chunked_array([part for c in columns for part in c.cast(pa.string()).chunks], pa.string())
