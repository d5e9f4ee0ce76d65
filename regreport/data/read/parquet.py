"""Parquet and Arrow files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from regreport.core.errors import DataError
from regreport.data.read.contents import Contents, rows_per_block
from regreport.data.read.frames import describe_schema, plain_columns, read_object

# In nanoseconds, the 9999-12-31 of Spark's timestamps would wrap round.
_FAR_DATES = {"coerce_int96_timestamp_unit": "us"}


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError) as error:
        if isinstance(error, MemoryError) or "Failed to launch worker thread" in str(error):
            raise MemoryError from error  # no fault of the file
        raise DataError(
            f"{name} cannot be read: {error}. Check that it is whole, or save it again."
        ) from None


@dataclass(frozen=True)
class ParquetPart:
    path: Path
    name: str
    groups: tuple[int, ...]  # row groups

    def read(self, names: Sequence[str]) -> Iterator[pa.Table]:
        import pyarrow.parquet

        rows = max(1_000, rows_per_block(len(names)))
        with (
            _reading(self.name),
            pyarrow.parquet.ParquetFile(
                self.path, buffer_size=1 << 18, pre_buffer=False, **_FAR_DATES
            ) as file,
        ):
            if not self.groups:
                yield file.schema_arrow.empty_table().select(names)
                return
            for batch in file.iter_batches(rows, self.groups, names):
                table = pa.Table.from_batches([batch]).select(names)
                yield pa.table(plain_columns(table), table.column_names)

    def split(self) -> Sequence["ParquetPart"]:
        step = len(self.groups) // 256 + 1
        starts = range(0, len(self.groups), step)
        return [replace(self, groups=self.groups[start : start + step]) for start in starts] or [self]


def count_cells(path: Path, name: str) -> int:
    import pyarrow.parquet

    with _reading(name):
        meta = pyarrow.parquet.read_metadata(path)
    return int(meta.num_rows * meta.num_columns)


def read_parquet(path: Path, name: str, stream: bool) -> Contents:
    import pyarrow.parquet

    with _reading(name), pyarrow.parquet.ParquetFile(path, **_FAR_DATES) as file:
        if stream:
            part = ParquetPart(path, name, tuple(range(file.num_row_groups)))
            contents = replace(describe_schema(file.schema_arrow), parts=(part,), rows=file.metadata.num_rows)
        else:
            contents = read_object(file.read())
    return replace(contents, notes=("The file was read as Parquet.",))


def read_feather(path: Path, name: str) -> Contents:
    with _reading(name), pa.ipc.open_file(str(path)) as file:
        return replace(read_object(file.read_all()), notes=("The file was read as Arrow data.",))
