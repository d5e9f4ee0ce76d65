"""A user's keywords, sorted by what they govern, and their data, held open for as long as it is needed."""

import os
import weakref
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from regreport.core.arrays import Ints
from regreport.core.document import Audience
from regreport.core.errors import OptionError
from regreport.core.names import known
from regreport.core.options import Options, flag
from regreport.data.read.options import ReadOptions
from regreport.data.source import Source, open_source


@dataclass(frozen=True)
class Style:
    """How a report is presented. None of it changes a number."""

    title: str | None = None
    audience: Audience = "analyst"
    template: Path | None = None

    def __post_init__(self) -> None:
        known(self.audience, get_args(Audience), "audience")
        if self.title is not None:
            object.__setattr__(self, "title", str(self.title))
        if self.template is not None:
            folder = Path(str(self.template)).expanduser().absolute()
            if not folder.is_dir():
                raise OptionError(f"The template folder {self.template} does not exist. Check the path.")
            object.__setattr__(self, "template", folder)

    @property
    def files(self) -> tuple[Path, ...]:
        """The templates that this style may read."""
        from importlib.resources import files

        names = [item.name for item in files("regreport.templates").iterdir()] if self.template else []
        return tuple(Path(str(self.template), name) for name in names)


def sort_keywords(keywords: Mapping[str, Any], *kinds: type) -> list[Any]:
    """One of each dataclass, from the keywords that are its fields. None stands for the default."""
    homes = {field.name: kind for kind in kinds for field in fields(kind)}
    for name in keywords:
        known(name, homes, "option")
    given = {name: value for name, value in keywords.items() if value is not None}
    return [kind(**{name: value for name, value in given.items() if homes[name] is kind}) for kind in kinds]


def settings_from(keywords: Mapping[str, Any]) -> tuple[Options, ReadOptions, Style]:
    options, reading, style = sort_keywords(keywords, Options, ReadOptions, Style)
    return options, reading, style


class Input:
    """An open source. Results read it lazily, so it closes only on request or with the last of them."""

    def __init__(self, data: object, reading: ReadOptions, wanted: Sequence[str] = ()) -> None:
        self._resources = resources = ExitStack()
        self.close = weakref.finalize(self, resources.close)
        self.source = resources.enter_context(open_source(data, reading, wanted))
        self.files = tuple(path.absolute() for path in self.source.paths)
        self.path = os.fspath(data) if isinstance(data, str | os.PathLike) else None
        self.fetch = ""  # a command that saves the data at `path`, for data that the user did not supply
        self.reading = reading
        self.arguments = _reading_arguments(reading)
        self._index = data.index if isinstance(data, pd.DataFrame) else None

    def also(self, data: object) -> Source:
        """A second table, read alike and held open as long."""
        source = self._resources.enter_context(open_source(data, self.reading))
        self.files += tuple(path.absolute() for path in source.paths)
        return source

    def index_of(self, rows: Ints) -> pd.Index:
        """The user's own labels for these 1-based rows; for a file, those that pandas would give."""
        return pd.Index(rows - 1) if self._index is None else self._index[rows - 1]


def _reading_arguments(reading: ReadOptions) -> tuple[str, ...]:
    """As words of a command line. Where the work ran changes no result, so the scheduler is left out."""
    words: list[str] = []
    for field in fields(reading):
        value = getattr(reading, field.name)
        if value != field.default and field.name != "scheduler":
            for item in (value or [""]) if field.name == "na" else [value]:
                words += [flag(field.name), str(item)]
    return tuple(words)
