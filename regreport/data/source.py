"""Where the data comes from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from regreport.errors import DataError


@dataclass(frozen=True)
class ReadOptions:
    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    na: Sequence[str] | None = None
    sheet: str | int | None = None
    dates: str | None = None
    scheduler: str | None = None


@dataclass
class Source:
    name: str
    paths: tuple[Path, ...]
    columns: tuple[str, ...]
    frame: pd.DataFrame

    def resolve(self, name: str) -> str:
        if name not in self.columns:
            raise DataError(f"There is no column named {name}.")
        return name

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass


def open_source(data: object, options: ReadOptions = ReadOptions(), wanted: Sequence[str] = ()) -> Source:
    if isinstance(data, str | Path):
        frame = pd.read_csv(data, keep_default_na=False, na_values=["", "NA", "?"])
        return Source(Path(data).name, (Path(data),), tuple(frame.columns), frame)
    frame = pd.DataFrame(data)
    return Source("data", (), tuple(frame.columns), frame)
