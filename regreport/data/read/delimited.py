"""CSV and its relatives, read in chunks whatever their size."""

import bz2
import csv
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from regreport.core import words
from regreport.core.errors import DataError
from regreport.data.parse.numbers import read_number
from regreport.data.read.contents import Contents, quoted
from regreport.data.read.layout import (
    HEAD_ROWS,
    Record,
    ends_in_remark,
    find_layout,
    is_footnote,
    refuse_second_table,
    table_of,
    with_footnotes,
)
from regreport.data.read.options import ReadOptions

CHUNK_CHARACTERS = 8_000_000
_RESERVED_BYTES = 1 << 26
_ENCODING_BYTES = 4_000_000
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open}
_DECOMPRESSORS |= {b"BZh%d" % level: bz2.open for level in range(1, 10)}
_COMMENT = re.compile(r"#(#|\s|$)")
# The csv module refuses a cell of over 128 kB unless told otherwise.
csv.field_size_limit(max(csv.field_size_limit(), 2 * CHUNK_CHARACTERS))
_ZIP = b"PK\x03\x04"
_ALIGNED_CELL = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')


def is_compressed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(6).startswith((*_DECOMPRESSORS, _ZIP))


@contextmanager
def _bytes(path: Path, name: str) -> Iterator[IO[bytes]]:
    try:
        with ExitStack() as stack:
            stream: Any = stack.enter_context(path.open("rb"))
            start = stream.peek(6)
            for magic, decompress in _DECOMPRESSORS.items():
                if start.startswith(magic):
                    stream = stack.enter_context(decompress(stream))
            if start.startswith(_ZIP):
                archive = stack.enter_context(zipfile.ZipFile(stream))
                members = [m for m in archive.namelist() if not m.endswith("/") and "__MACOSX" not in m]
                if len(members) != 1:
                    raise DataError(f"{name} holds {len(members)} files. Unpack it and name the one to read.")
                stream = stack.enter_context(archive.open(members[0]))
            yield stream
    except UnicodeError:
        raise DataError(
            f"{name} is not text in the encoding expected. Pass --encoding, such as windows-1252 or utf-8."
        ) from None
    except (
        OSError,
        EOFError,
        zlib.error,
        lzma.LZMAError,
        zipfile.BadZipFile,
        RuntimeError,
        csv.Error,
    ) as error:
        raise DataError(
            f"{name} cannot be read: {error}. Check that it is whole, or save it again."
        ) from None


@dataclass(frozen=True)
class DelimitedPart:
    path: Path
    name: str
    encoding: str
    sep: str
    names: tuple[str, ...]
    required: int
    line: int  # the number of lines before this part
    position: int | None = None  # where a single chunk starts; None for the whole file

    def read(self, names: Sequence[str], footnotes: list[Record] | None = None) -> Iterator[pa.Table]:
        footnotes = [] if footnotes is None else footnotes
        for text, line, _, last in self._chunks():
            body = self._cut_footnotes(text, footnotes) if last else text
            body = self._without_comments(body.replace("\0", ""))
            if re.search(rf"\n[{re.escape(self.sep)} \t]*\n(?!$)", body):
                self._refuse_second_table(body, line)
            table = self._regular(body, names)
            yield self._irregular(body, line, names, footnotes) if table is None else table

    def split(self) -> Sequence["DelimitedPart"]:
        if is_compressed(self.path):
            return [self]
        return [replace(self, line=line, position=position) for _, line, position, _ in self._chunks()]

    def _chunks(self) -> Iterator[tuple[str, int, int, bool]]:
        """Whole lines, each chunk with its line number, its position and whether it is the last."""
        with _bytes(self.path, self.name) as raw, io.TextIOWrapper(raw, self.encoding) as stream:
            if self.position is None:
                for _ in range(self.line):
                    stream.readline()
            else:
                stream.seek(self.position)
            line, position, text = self.line, stream.tell(), _whole_lines(stream)
            while True:
                next_position, following = stream.tell(), _whole_lines(stream)
                # A short remainder joins this chunk, so that footnotes are never split.
                last = len(following) < min(4096, CHUNK_CHARACTERS)
                yield text + following if last else text, line, position, last
                if last or self.position is not None:
                    return
                line, position, text = line + text.count("\n"), next_position, following

    def _cut_footnotes(self, text: str, footnotes: list[Record]) -> str:
        end = len(text)
        while end > 0:
            start = text.rfind("\n", 0, end) + 1
            line = text[start:end].strip("\x1a\0")
            record = next(_records([line], self.sep), []) if len(line) < 100_000 else None
            if record is None or line.count('"') % 2 or not is_footnote(record, len(self.names)):
                break
            if any(record):
                footnotes.insert(0, record)
            end = start - 1
        return text[: max(end, 0)]

    def _without_comments(self, text: str) -> str:
        """A full row that begins with #, as an id or #N/A may, is data."""

        def blanked(found: re.Match[str]) -> str:
            line = found[0]
            is_row = not _COMMENT.match(line) and line.count(self.sep) >= len(self.names) - 1
            return line if is_row or (line.count('"') % 2 and not _COMMENT.match(line)) else ""

        return re.sub(r"(?m)^#.*", blanked, text) if "#" in text else text

    def _refuse_second_table(self, text: str, line: int) -> None:
        with suppress(csv.Error):  # a stray quotation mark, which has its own message
            refuse_second_table(self.name, list(_records(text.splitlines(), self.sep)), line)

    def _regular(self, text: str, names: Sequence[str]) -> pa.Table | None:
        """Arrow's parser, which is fast. None unless each line is one full record."""
        if self.sep == " " or ('"' in text and f'{self.sep} "' in text):
            return None
        # Arrow reserves a whole block's bytes for each column, so blocks are small and each is copied.
        block = min(max(_RESERVED_BYTES // len(names), 1 << 16, 8 * text.find("\n")), 1 << 21)
        try:
            batches = pyarrow.csv.open_csv(
                # Arrow's own copy, since its threads may free the buffer while Python shuts down.
                pa.array([text], pa.large_string()).buffers()[2],
                pyarrow.csv.ReadOptions(column_names=self.names, block_size=block, use_threads=False),
                pyarrow.csv.ParseOptions(delimiter=self.sep, newlines_in_values='"' in text),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    include_columns=names,
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
            copies = (batch.copy_to(pa.default_cpu_memory_manager()) for batch in batches)
            table = pa.Table.from_batches(copies, batches.schema).combine_chunks()
        except pa.ArrowInvalid:
            return None
        if '"' in text and table.num_rows != text.count("\n") + (not text.endswith("\n")):
            return None
        blank = table
        for name in names:
            blank = blank.filter(pc.equal(pc.utf8_trim_whitespace(blank[name]), "").fill_null(True))
            if blank.num_rows == 0:
                return table
        # These rows have none of the named cells. Only an empty line is not counted as a row.
        empty_line = re.compile(rf'^[{re.escape(self.sep)}" \t]+$', re.MULTILINE)
        return None if empty_line.search(text) else table

    def _irregular(self, text: str, line: int, names: Sequence[str], remarks: list[Record]) -> pa.Table:
        records: list[Record] = []
        width = len(self.names)
        try:
            for record in _records(io.StringIO(text), self.sep):
                line += 1
                if not any(map(str.strip, record)):
                    continue
                breaks = sum(cell.count("\n") for cell in record)
                if breaks and any(self._holds_rows(cell) for cell in record):
                    raise csv.Error
                if self.sep == " " and records and ends_in_remark(record, records[-1]):
                    remarks.append(record[len(records[-1]) :])
                    del record[len(records[-1]) :]
                if len(record) < self.required or any(map(str.strip, record[width:])):
                    raise self._misfit(record, line)
                records.append(record)
                line += breaks
        except csv.Error:
            raise DataError(
                f"A quotation mark near line {line} of {self.name} is never closed, so the lines after it "
                "would become one cell. Close it or remove it."
            ) from None
        return table_of(records, self.names, names)

    def _holds_rows(self, cell: str) -> bool:
        later = cell.split("\n")[1:]
        return (
            bool(later)
            and cell.count(self.sep) >= max(1, self.required - 1) * len(later)
            and (later[0].count(self.sep) >= self.required - 1 or len(later) > 1)
        )

    def _misfit(self, record: Record, line: int) -> DataError:
        if self.sep == " ":
            fix = "Write NA for a missing value, and put quotes around text that holds a space"
        elif len(record) > len(self.names):
            fix = f"Put quotes around any cell that holds {quoted(self.sep)}"
        else:
            fix = "Add the separators of its blank cells"
        return DataError(
            f"Line {line} of {self.name} has {words.count(len(record), 'cell')}, but the header has "
            f"{len(self.names)}: {quoted(self.sep.join(record))}. {fix}, or check --sep and --header-row."
        )


def _whole_lines(stream: IO[str]) -> str:
    pieces = [stream.read(CHUNK_CHARACTERS), stream.readline()]
    quotes = sum(piece.count('"') for piece in pieces if '"' in piece)
    # A quoted cell may hold line breaks. The bound is for stray quotes, as in 5".
    while quotes % 2 and pieces[-1] and len(pieces) < 1000:
        pieces.append(stream.readline())
        quotes += pieces[-1].count('"')
    return "".join(pieces)


def _records(lines: Iterator[str] | Sequence[str], sep: str) -> Iterator[list[str]]:
    if sep == " ":
        return (
            [bare or text.replace('""', '"') for text, bare in _ALIGNED_CELL.findall(line)] for line in lines
        )
    return csv.reader(lines, delimiter=sep, skipinitialspace=True)


def _find_encoding(path: Path, name: str, stream: bool) -> str:
    with _bytes(path, name) as raw:
        start = raw.read(_ENCODING_BYTES if stream else -1)
    if start.isascii() and b"\0" not in start:
        return "utf-8"
    import chardet  # slow to start, and needed only when there is a choice

    found = chardet.detect(start, max_bytes=len(start) + 1, include_encodings=_ENCODINGS)
    return found["encoding"] or "utf-8"


def _find_separator(lines: Sequence[str]) -> str:
    sample = "".join([line for line in lines if line.strip()][:40])
    sample = sample[: sample.find("\n", 50_000) + 1 or 200_000]
    rows = sample.splitlines()
    present = [sep for sep in _SEPARATORS if sep in sample]
    if present == [",", " "] and all("," in row for row in rows):
        present.pop()  # the spaces are inside cells
    if len(present) < 2:
        return present[0] if present else ","
    import clevercsv  # slow to import, and needed only when there is a choice

    dialect = clevercsv.Detector().detect(sample, delimiters=present)
    sep = str(dialect.delimiter or ",") if dialect else present[0]
    # Text that is aligned by eye mixes tabs with spaces.
    aligned = sep == "\t" and len({row.rstrip().count("\t") for row in rows}) > 1
    return " " if aligned and len(set(map(len, _records(rows, " ")))) == 1 else sep


def _head(text: IO[str], header_row: int | None) -> list[str]:
    """The first lines, with comments left blank. The last comment is the header if values follow it."""
    lines, comments = [], list[int]()
    for place, line in enumerate(text):
        lines.append(line.strip("\ufeff"))
        comments += [place] if _COMMENT.match(lines[-1]) and place + 1 != header_row else []
        if len(lines) - len(comments) >= HEAD_ROWS + (header_row or 0):
            break
    first = next((place for place, line in enumerate(lines) if line.strip() and place not in comments), 0)
    heads = first - 1 in comments and any(map(read_number, re.split(r"[,;|\s]+", lines[first])))
    blank = set(comments) - ({first - 1} if heads else set())
    return ["\n" if place in blank else line for place, line in enumerate(lines)]


def read_delimited(
    path: Path, name: str, options: ReadOptions, wanted: Sequence[str], stream: bool
) -> Contents:
    encoding = options.encoding or _find_encoding(path, name, stream)
    with _bytes(path, name) as raw, io.TextIOWrapper(raw, encoding) as text:
        lines = _head(text, options.header_row)
        if lines and len(re.findall("[\x01-\x08\x0e-\x19]", lines[0][:200])) > 1:
            raise DataError(f"{name} is not a text file, nor of another known format. Save it as CSV.")
        lines = [line.replace("\0", "") for line in lines]
        declared = re.fullmatch(r'"?sep=([!#-~\t ])"?[,;\t]*\n', lines[0], re.IGNORECASE) if lines else None
        if declared:
            lines[0] = "\n"
        sep = options.sep or (
            declared[1] if declared else _find_separator(lines[(options.header_row or 1) - 1 :])
        )
        records = list(_records(lines, sep))
    layout = find_layout(name, records, options.header_row, wanted, sep)
    skipped = layout.start + sum(cell.count("\n") for record in records[: layout.start] for cell in record)
    part = DelimitedPart(path, name, encoding, sep, layout.contents.names, layout.required, skipped)
    shown = encoding.upper().removesuffix("-SIG").replace("WINDOWS", "Windows")
    note = f"The file was read as {shown} text separated by {_SEPARATORS.get(sep, quoted(sep))}."
    contents = replace(layout.contents, notes=(note, *layout.contents.notes))
    if stream:
        size = path.stat().st_size * (3 if is_compressed(path) else 1)
        return replace(contents, parts=(part,), rows=size * len(lines) // sum(map(len, lines)))
    footnotes: list[Record] = []
    table = pa.concat_tables(part.read(part.names, footnotes))
    return with_footnotes(replace(contents, table=table), footnotes)
