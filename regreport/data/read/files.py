"""From a path, a folder, a pattern or standard input to the right reader."""

import atexit
import difflib
import glob
import re
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO
from urllib.parse import unquote

import pyarrow as pa

from regreport.core import words
from regreport.core.errors import DataError, OptionError
from regreport.data.read.contents import Contents, Part, loose, stack_tables
from regreport.data.read.delimited import is_compressed, read_delimited
from regreport.data.read.labelled import FORMATS, read_labelled
from regreport.data.read.options import ReadOptions
from regreport.data.read.parquet import count_cells, read_feather, read_parquet
from regreport.data.read.workbook import read_workbook

STREAM_BYTES = 32_000_000
STREAM_CELLS = 8_000_000
_SIGNATURES = {b"PAR1": ".parquet", b"ARROW1": ".arrow", b"\xd0\xcf\x11\xe0": ".xlsx"}
_SIGNATURES |= {b"<stata_dta>": ".dta", b"$FL2": ".sav", b"$FL3": ".sav"}
_BINARY = {".parquet": ".parquet", ".pq": ".parquet", ".feather": ".arrow", ".xlsx": ".xlsx"}
_IN_FOLDERS = {".csv", ".tsv", ".gz", ".bz2", ".xz", ".xls", ".arrow", *_BINARY, *FORMATS}
_UNREAD = {".json", ".jsonl", ".html", ".xml", ".pdf", ".docx", ".rds", ".rda", ".rdata", ".pkl", ".numbers"}


def find_files(location: str) -> list[Path]:
    path = Path(location).expanduser()
    if path.is_dir():
        found = [
            file
            for file in path.rglob("*")
            if file.suffix.lower() in _IN_FOLDERS
            and not any(part.startswith((".", "_", "~$")) for part in file.relative_to(path).parts)
        ]
    elif path.exists():
        return [path]
    elif "://" in location:
        raise DataError(f"{location} is an address. Download the file and give its path.")
    elif not glob.has_magic(location):
        nearest = difflib.get_close_matches(path.name, [file.name for file in path.parent.glob("*")], 1, 0.8)
        hint = f"Did you mean {path.with_name(nearest[0])}?" if nearest else "Check the path."
        raise DataError(f"There is no file {location}. {hint}")
    else:
        found = [Path(match) for match in glob.glob(str(path), recursive=True)]
    if not (files := [file for file in found if file.is_file()]):
        raise DataError(f"No data files were found in {location}. Check the path.")
    # part-2 comes before part-10.
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file)))


def spool(stream: IO[bytes]) -> Path:
    """A copy of input that can be read only once. It lasts until the program ends."""
    with tempfile.NamedTemporaryFile(prefix="regreport-", delete=False) as copy:
        atexit.register(Path(copy.name).unlink, missing_ok=True)
        shutil.copyfileobj(stream, copy)
    return Path(copy.name)


def spool_standard_input() -> Path:
    if sys.stdin is None or sys.stdin.isatty():
        raise DataError('The data "-" means standard input, but nothing is piped in.')
    return spool(sys.stdin.buffer)


def read_files(files: Mapping[Path, str], options: ReadOptions, wanted: Sequence[str]) -> Contents:
    """One table from files that have the same columns. `files` gives each one's name for messages."""
    formats = {path: _format(path, name) for path, name in files.items()}
    if len(kinds := set(formats.values())) > 1:
        examples = {kind: files[path] for path, kind in formats.items()}
        raise DataError(
            f"The files are of different formats, such as {words.listing(examples.values())}. Choose one "
            "with a pattern such as '*.csv'."
        )
    kind = kinds.pop()
    _check_options(kind, options)
    if kind == ".parquet":
        stream = sum(count_cells(path, name) for path, name in files.items()) > STREAM_CELLS
    else:
        stream = sum(path.stat().st_size * (4 if is_compressed(path) else 1) for path in files) > STREAM_BYTES
    found = {}
    for path, name in files.items():
        path = path.absolute()
        if kind == ".parquet":
            found[name] = read_parquet(path, name, stream)
        elif kind == ".arrow":
            found[name] = read_feather(path, name)
        elif kind == ".xlsx":
            found[name] = read_workbook(path, name, options, wanted)
        elif kind in FORMATS:
            found[name] = read_labelled(path, name, kind, options.encoding)
        else:
            found[name] = read_delimited(path, name, options, wanted, stream)
    return _stack(found) if len(found) > 1 else found[name]


def _format(path: Path, name: str) -> str:
    """The first bytes decide, since exports are often misnamed; then the extension."""
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        start = file.read(16)
    if not start:
        raise DataError(f"{name} is empty.")
    for signature, kind in _SIGNATURES.items():
        if start.startswith(signature):
            return kind
    if suffix in _UNREAD:
        raise DataError(f"{name} is a {suffix} file, which cannot be read. Save the table as CSV or Parquet.")
    if start.startswith(b"PK\x03\x04") and suffix != ".zip":
        return ".xlsx" if zipfile.is_zipfile(path) or suffix != ".csv" else ".csv"
    return suffix if suffix in FORMATS else _BINARY.get(suffix, ".csv")


def _check_options(kind: str, options: ReadOptions) -> None:
    for option, value, applies, where in (
        ("--sheet", options.sheet, kind == ".xlsx", "workbooks"),
        ("--sep", options.sep, kind == ".csv", "text files"),
        ("--header-row", options.header_row, kind in (".csv", ".xlsx"), "text files and workbooks"),
    ):
        if value is not None and not applies:
            raise OptionError(f"{option} applies only to {where}. Leave it out.")


@dataclass(frozen=True)
class _Member:
    """One file of several, under the first file's column names."""

    file: str
    part: Part | None
    spellings: Mapping[str, str]
    constants: Mapping[str, str | None]  # from folders named key=value

    def conform(self, table: pa.Table, names: Sequence[str]) -> pa.Table:
        columns = {
            name: table[self.spellings[name]]
            if name in self.spellings
            else pa.repeat(pa.scalar(self.constants.get(name), pa.string()), len(table))
            for name in names
        }
        return pa.table(columns, metadata={"file": self.file})

    def read(self, names: Sequence[str]) -> Iterator[pa.Table]:
        assert self.part is not None
        own = [self.spellings[name] for name in names if name in self.spellings]
        for table in self.part.read(own or list(self.spellings.values())[:1]):
            yield self.conform(table, names)

    def split(self) -> Sequence[Part]:
        assert self.part is not None
        return [replace(self, part=part) for part in self.part.split()]


def _folder_keys(file: str) -> dict[str, str | None]:
    pairs = (part.split("=", 1) for part in Path(file).parent.parts if "=" in part)
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, value in pairs}


def _stack(found: Mapping[str, Contents]) -> Contents:
    first_file, first = next(iter(found.items()))
    names = tuple(dict.fromkeys([*first.names, *_folder_keys(first_file)]))
    parts, tables = [], []
    for file, contents in found.items():
        own = {loose(name): name for name in contents.names}
        spellings = {
            name: name if name in contents.names else own.get(loose(name), "") for name in first.names
        }
        odd = [name for name, own_name in spellings.items() if not own_name and name not in first.hidden]
        odd += sorted(set(contents.names) - set(spellings.values()) - contents.hidden)
        if odd:
            raise DataError(
                f"{first_file} and {file} have different columns: only one has {words.listing(odd)}. Give "
                "files with the same columns, using a pattern if need be."
            )
        member = _Member(file, None, {k: v for k, v in spellings.items() if v}, _folder_keys(file))
        parts += [replace(member, part=part) for part in contents.parts]
        tables += [] if contents.table is None else [member.conform(contents.table, names)]
    marks = {contents.habits.decimal for contents in found.values()} - {None}
    doubt = any(contents.habits.doubt_points for contents in found.values())
    return replace(
        first,
        names=names,
        table=stack_tables(tables) if tables else None,
        parts=tuple(parts),
        rows=sum(contents.rows for contents in found.values()),
        habits=replace(first.habits, decimal=marks.pop() if len(marks) == 1 else None, doubt_points=doubt),
        repeated=frozenset().union(*(contents.repeated for contents in found.values())),
        codes={
            name: {k: v for each in [*found.values()][::-1] for k, v in each.codes.get(name, {}).items()}
            for name in first.codes
        },
        warnings=tuple(dict.fromkeys(warning for each in found.values() for warning in each.warnings)),
        notes=(
            f"{len(found):,} files were read as one table, with rows numbered straight through: "
            f"{words.listing(found, 4)}.",
            *(note.replace("The file ", "The first file ", 1) for note in first.notes),
        ),
    )
