"""What every result can do with itself: be saved, displayed and quoted."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import pandas as pd

from regreport.api.inputs import Input, Style
from regreport.core.document import Audience, Chart, Document, Facts, Paragraph, Section, Table, walk
from regreport.core.errors import OptionError
from regreport.core.names import known
from regreport.core.threads import one_thread
from regreport.render.outputs import TABLE_FORMATS, FilePath, Outputs, write_whole
from regreport.render.result_json import Json, json_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TableFormat = Literal["markdown", "latex", "csv"]


class Result(ABC):
    def __init__(self, data: Input | None = None, style: Style | None = None) -> None:
        self._data = data
        self._style = style or Style()
        self._documents: dict[tuple[Audience, str | None], Document] = {}

    @abstractmethod
    def to_dict(self) -> Json:
        """The JSON result."""

    @abstractmethod
    def _tell(self, style: Style) -> Document: ...

    @abstractmethod
    def _tell_summary(self) -> Document: ...

    def print_summary(self) -> None:
        """Print the first section of the report, as the command does."""
        from rich.console import Console

        from regreport.render.terminal import print_summary

        print_summary(self._tell_summary(), Console())

    def save(
        self,
        path: FilePath,
        *,
        title: str | None = None,
        audience: Audience | None = None,
        template: FilePath | None = None,
    ) -> None:
        """Write the report (.html, .docx) or the result (.json), whole or not at all."""
        suffix = Path(path).suffix.lower()
        if suffix not in (".html", ".htm", ".docx", ".json"):
            raise OptionError(f"Cannot tell what to save as {path}. End the name with .html, .docx or .json.")
        changes: dict[str, Any] = {"title": title, "audience": audience, "template": template}
        style = replace(self._style, **{name: value for name, value in changes.items() if value is not None})
        with Outputs([*(self._data.files if self._data else ()), *style.files]) as outputs:
            output = outputs.claim(path)
            output.write(
                json_text(self.to_dict()) if suffix == ".json" else written(self, suffix, style=style)
            )

    def to_html(self) -> str:
        """The report as one self-contained page."""
        return self._page(self._style)

    @cached_property
    def figures(self) -> Mapping[str, "Figure"]:
        """Each figure by its key. One is drawn when it is first looked up."""
        return Figures({part.key: part for part in self._parts() if isinstance(part, Chart)})

    @property
    def tables(self) -> tuple[str, ...]:
        """The keys that `table` takes."""
        return tuple(dict.fromkeys(part.key for part in self._parts() if isinstance(part, Table)))

    def table(self, key: str, format: TableFormat = "markdown") -> str:
        """One of the report's tables as Markdown, LaTeX or CSV; or the paragraph `results` or `methods`."""
        from regreport.render.tables import export_table

        return export_table(self._keyed(key), format)

    def save_table(self, key: str, path: FilePath) -> None:
        """Write it as .md, .tex, .csv or .docx."""
        suffix = known(Path(path).suffix.lower(), TABLE_FORMATS, "ending")
        write_whole(path, written(self, suffix, key), self._data.files if self._data else ())

    def _keyed(self, key: str) -> Table | Paragraph:
        parts = [part for part in self._parts() if isinstance(part, Table | Paragraph)]
        found = {name: part for part in parts if (name := part.key if isinstance(part, Table) else part.name)}
        return found[known(key, found, "table")]

    def close(self) -> None:
        """Release temporary files, and a cluster started for this result, without waiting for exit."""
        if self._data:
            self._data.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _repr_html_(self) -> str:
        from regreport.render.html import render_fragment

        document = self._document(self._style)
        summary, *rest = document.sections
        shown = [
            part
            for part in summary.parts
            if isinstance(part, Section | Facts)
            or getattr(part, "kind", "") == "warning"
            or getattr(part, "compact", False)
        ]
        more = Section(
            "more",
            "More of the summary",
            [part for part in summary.parts if not any(part is own for own in shown)],
        )
        folded = [replace(section, folded=True) for section in (more, *rest) if section.parts]
        return render_fragment(replace(document, sections=[replace(summary, parts=shown), *folded]))

    def _page(self, style: Style) -> str:
        from regreport.render.html import render_page

        return render_page(self._document(style), style.template)

    @one_thread()
    def _document(self, style: Style) -> Document:
        key = (style.audience, style.title)
        if key not in self._documents:
            self._documents[key] = self._tell(style)
        return self._documents[key]

    def _parts(self) -> Iterator[object]:
        # A client's two pages leave most tables and figures out, and they should still be within reach.
        if self._style.audience == "client":
            yield from walk(self._exported(replace(self._style, audience="analyst")))
        yield from walk(self._exported(self._style))

    def _exported(self, style: Style) -> Document:
        """The document whose tables and figures are looked up by key."""
        return self._document(style)


class Figures(Mapping[str, "Figure"]):
    def __init__(self, charts: Mapping[str, Chart]) -> None:
        self._charts = charts
        self._drawn: dict[str, Figure] = {}

    def __getitem__(self, key: str) -> "Figure":
        from regreport.render.figures import draw

        if key not in self._drawn:
            if key not in self._charts:
                raise KeyError(f"There is no figure {key!r}. Choose from {', '.join(self)}.")
            self._drawn[key] = draw(self._charts[key])
        return self._drawn[key]

    def __contains__(self, key: object) -> bool:
        return key in self._charts

    def __iter__(self) -> Iterator[str]:
        return iter(self._charts)

    def __len__(self) -> int:
        return len(self._charts)

    def __repr__(self) -> str:
        return f"<Figures: {', '.join(self)}>"


def written(result: Result, suffix: str, key: str | None = None, style: Style | None = None) -> str | bytes:
    """The contents of a file with this ending: the whole report, or the table of that key."""
    style = style or result._style
    if suffix.lower() != ".docx":
        return result._page(style) if key is None else result.table(key, TABLE_FORMATS[suffix.lower()])
    from regreport.render.word import word_bytes

    return word_bytes(result._document(style) if key is None else result._keyed(key))


def summary_warnings(result: Result) -> list[str]:
    parts = walk(result._tell_summary())
    return [part.text for part in parts if isinstance(part, Paragraph) and part.kind == "warning"]


def coefficient_frame(coefficients: list[Json]) -> pd.DataFrame:
    """Indexed by term or, for a multinomial model, by class and term."""
    numbers = ["estimate", "std_error", "statistic", "p_value", "conf_low", "conf_high"]
    frame = pd.DataFrame(coefficients, columns=None if coefficients else ["term", "label", *numbers])
    frame = frame.drop(columns="label")
    return frame.set_index(["class", "term"] if "class" in frame else "term").astype(float)
