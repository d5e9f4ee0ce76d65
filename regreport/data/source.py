"""Opening data of any kind, and finding its columns by name."""

import difflib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from regreport.core import words
from regreport.core.errors import DataError
from regreport.data.dask_rows import Scheduler
from regreport.data.dataset import Precedent
from regreport.data.read.contents import Contents, is_text, loose, quoted
from regreport.data.read.files import find_files, read_files, spool, spool_standard_input
from regreport.data.read.frames import read_object
from regreport.data.read.options import ReadOptions

__all__ = ["ReadOptions", "Source", "open_source"]

_DEFAULTS = ReadOptions()


@dataclass(frozen=True)
class Source:
    """Opened data. Leaving its `with` block closes its cluster; later passes then run in this process."""

    name: str
    paths: tuple[Path, ...]
    options: ReadOptions
    contents: Contents
    scheduler: Scheduler | None = None
    set_aside: frozenset[str] = frozenset()  # columns that serve only a model that names them
    precedent: Precedent = field(default_factory=Precedent)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """What `.` stands for: every column but the row names and the empty ones."""
        table = self.contents.table
        return tuple(
            name
            for name in self.contents.names
            if name not in self.contents.hidden
            and name not in self.set_aside
            and (table is None or not _is_empty(table[name]))
        )

    @cached_property
    def _exact(self) -> frozenset[str]:
        return frozenset(self.contents.names)

    def resolve(self, name: str) -> str:
        """The column that `name` means, despite its case, padding or Unicode form."""
        name = str(name)
        matches = (
            [name] if name in self._exact else [c for c in self.contents.names if loose(c) == loose(name)]
        )
        if not matches:
            raise DataError(f"{self.name} has no column {quoted(name)}. {self._hint(name)}")
        if len(matches) > 1:
            choices = words.listing(map(quoted, matches), conjunction="or")
            raise DataError(f"{quoted(name)} could mean {choices}. Spell it exactly as in the data.")
        if matches[0] in self.contents.repeated:
            raise DataError(f"{self.name} has more than one column named {quoted(matches[0])}. Rename them.")
        return matches[0]

    def _hint(self, name: str) -> str:
        known = {loose(column): column for column in (*self.columns, *self.set_aside)}
        nearest = difflib.get_close_matches(loose(name)[:200], known, 1)
        nearest = nearest or [key for key in known if loose(name) and key.startswith(loose(name))]
        listed = f"Its columns are {words.listing(map(quoted, self.columns), 12)}."
        if len(self.columns) == 1 and self.contents.habits.textual:
            return f"It has one column, {quoted(self.columns[0])}. Check --sep and --header-row."
        return f"Did you mean {quoted(known[nearest[0]])}?" if nearest else listed

    def close(self) -> None:
        if self.scheduler is not None:
            self.scheduler.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_source(data: object, options: ReadOptions = _DEFAULTS, wanted: Sequence[str] = ()) -> Source:
    """`data` is a path, "-", a folder, a pattern or a table. `wanted` names help to find the header."""
    name, paths = "data", list[Path]()
    if isinstance(data, str | os.PathLike):
        location = os.fsdecode(data)
        try:
            name, paths, contents = _read_location(location, options, wanted)
        except OSError as error:
            raise DataError(f"{location[:200]} cannot be read: {error.strerror or error}.") from None
    else:
        contents = read_object(data)
    if not contents.names:
        raise DataError(f"{name} has no columns.")
    if contents.table is not None and contents.table.num_rows == 0:
        raise DataError(f"{name} has column names but no rows of data.")
    on_dask = options.scheduler is not None or contents.partitions is not None
    return Source(name, tuple(paths), options, contents, Scheduler(options.scheduler) if on_dask else None)


def _read_location(
    location: str, options: ReadOptions, wanted: Sequence[str]
) -> tuple[str, list[Path], Contents]:
    if not location.strip() or "\0" in location:
        raise DataError(f"{quoted(location)} is not a path. Give the path of a data file.")
    if location == "-":
        return "data", [], read_files({spool_standard_input(): "standard input"}, options, wanted)
    paths = find_files(location)
    if len(paths) > 1:
        folder = Path(os.path.commonpath([path.absolute() for path in paths]))
        files = {path: str(path.absolute().relative_to(folder)) for path in paths}
        return folder.resolve().name or "data", paths, read_files(files, options, wanted)
    if not paths[0].is_file():  # a named pipe
        with paths[0].open("rb") as pipe:
            return "data", [], read_files({spool(pipe): location}, options, wanted)
    return paths[0].name, paths, read_files({paths[0]: paths[0].name}, options, wanted)


def _is_empty(cells: pa.ChunkedArray) -> bool:
    def blank(part: pa.ChunkedArray) -> bool:
        if is_text(part.type):
            part = pc.utf8_trim_whitespace(part.cast(pa.large_string()))
            return not pc.any(pc.not_equal(part, "")).as_py()
        if pa.types.is_float64(part.type):
            return not pc.any(pc.invert(pc.is_nan(part))).as_py()
        return bool(part.null_count == len(part))

    return blank(cells[:10]) and blank(cells)
