"""What a report says, with no decision left to make. Every string is plain text unless noted."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Literal, Self

if TYPE_CHECKING:  # so that --help need not wait for NumPy
    from regreport.core.arrays import Floats

Verdict = Literal["pass", "note", "explained", "fail", "skipped"]
Audience = Literal["analyst", "student", "client"]
# A mark's meaning, from which the renderer takes its colour; an int is one series among several.
Tone = Literal["data", "model", "repair", "alert", "guide"] | int


@dataclass(frozen=True)
class Points:
    """A scatter. Past a few thousand points it is drawn as density, with the stragglers kept."""

    x: Floats
    y: Floats
    tone: Tone = "data"
    legend: str | None = None
    names: Sequence[str] = ()  # one per point: shown on pointing
    labelled: int = 0  # how many of the first names are also printed, where there is room


@dataclass(frozen=True)
class Line:
    x: Floats
    y: Floats
    tone: Tone = "model"
    legend: str | None = None
    dashed: bool = False
    markers: bool = False


@dataclass(frozen=True)
class Band:
    x: Floats
    low: Floats
    high: Floats
    tone: Tone = "guide"
    legend: str | None = None


@dataclass(frozen=True)
class Rule:
    """A reference line across the panel."""

    axis: Literal["x", "y"]  # the axis on which `at` is read
    at: float
    tone: Tone = "guide"
    legend: str | None = None


@dataclass(frozen=True)
class Intervals:
    """Estimates with their ranges, at positions `at` on the other axis."""

    at: Floats
    estimate: Floats
    low: Floats
    high: Floats
    tone: Tone = "model"
    legend: str | None = None
    horizontal: bool = True


@dataclass(frozen=True)
class Bars:
    """Horizontal bars from zero."""

    at: Floats
    length: Floats
    tone: Tone = "model"
    legend: str | None = None


Mark = Points | Line | Band | Rule | Intervals | Bars


@dataclass(frozen=True)
class Axis:
    label: str = ""
    log: bool = False
    limits: tuple[float, float] | None = None
    categories: Sequence[str] = ()  # names at 0, 1, 2, ...; on a y axis the first is on top
    style: Literal["number", "percent", "date", "integer"] = "number"  # dates are days since 1970


@dataclass(frozen=True)
class Tally:
    """A row of figures under the x axis, such as the numbers at risk. Their places are the axis's ticks."""

    name: str
    tone: Tone
    at: Floats
    figures: Sequence[str]


@dataclass(frozen=True)
class Panel:
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    title: str = ""
    equal_scales: bool = False
    tallies: Sequence[Tally] = ()


@dataclass(frozen=True)
class Chart:
    key: str  # unique in a document; its name in `Report.figures`
    title: str
    panels: Sequence[Panel]
    look_for: str  # how to read such a figure
    shows: str  # what this one shows; also its text alternative
    departs: bool | None = None  # for a check's figure: whether it shows more than chance would


class Cell(str):
    """A number as a table prints it. It keeps the unrounded value, for CSV and DataFrames."""

    value: float

    def __new__(cls, text: str, value: float = math.nan) -> Self:
        made = super().__new__(cls, text)
        made.value = value
        return made


@dataclass(frozen=True)
class Table:
    key: str  # unique in a document; its name in `Report.table`
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: Sequence[int] = (0,)  # the others hold numbers
    note: str = ""
    highlight: int | None = None  # a row
    # Unrounded numbers, shaped like `rows`; by default those of its `Cell`s, and None for other text.
    values: Sequence[Sequence[float | None]] = ()

    def __post_init__(self) -> None:
        if not len(self.values):
            found = [[getattr(text, "value", None) for text in row] for row in self.rows]
            object.__setattr__(self, "values", found)

    @property
    def row_groups(self) -> list[range]:
        """The rows that no page may part. One with an empty first cell continues the row above, as a
        standard error does its estimate."""
        starts = [place for place, row in enumerate(self.rows) if row[0] or not place]
        return [range(*ends) for ends in pairwise([*starts, len(self.rows)])]


@dataclass(frozen=True)
class Paragraph:
    text: str
    kind: Literal["body", "lead", "aside", "warning"] = "body"
    name: str = ""  # of one that can be exported like a table


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]
    title: str = ""


@dataclass(frozen=True)
class Fact:
    label: str
    value: str
    detail: str = ""


@dataclass(frozen=True)
class Facts:
    """A few headline figures."""

    items: Sequence[Fact]


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    title: str
    text: str
    word: str | None = None  # shown in place of the verdict's own word
    link: str | None = None  # a section's key


@dataclass(frozen=True)
class Findings:
    items: Sequence[Finding]
    title: str = ""
    compact: bool = False  # side by side, as a scorecard


@dataclass(frozen=True)
class Code:
    text: str
    title: str = ""


@dataclass(frozen=True)
class Equation:
    latex: str  # built from numbers and fixed symbols only, never from users' text
    caption: str = ""


@dataclass(frozen=True)
class Columns:
    """Side by side on a wide screen, one after the other on a narrow one."""

    left: Sequence[Part]
    right: Sequence[Part]


@dataclass(frozen=True)
class Section:
    key: str  # unique in a document
    title: str
    parts: Sequence[Part]
    verdict: Verdict | None = None
    folded: bool = False  # closed on screen, open in print
    word: str = ""  # in place of the verdict's own


Part = Paragraph | Bullets | Facts | Findings | Table | Chart | Code | Equation | Columns | Section


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    sections: Sequence[Section]  # the first is the summary, which the terminal prints too
    audience: Audience = "analyst"

    @property
    def has_contents(self) -> bool:
        return self.audience != "client" and len(self.sections) > 1


def present(*parts: Part | None) -> list[Part]:
    return [part for part in parts if part]


def walk(document: Document) -> Iterator[Part]:
    """Every part in reading order, each container before what it holds."""
    return walk_parts(document.sections)


def walk_parts(parts: Sequence[Part]) -> Iterator[Part]:
    for part in parts:
        yield part
        if isinstance(part, Section):
            yield from walk_parts(part.parts)
        elif isinstance(part, Columns):
            yield from walk_parts([*part.left, *part.right])


def outline(parts: Sequence[Part], level: int = 1) -> Iterator[tuple[int, Section]]:
    """Every section in reading order, after its depth."""
    for part in parts:
        if isinstance(part, Section):
            yield level, part
            yield from outline(part.parts, level + 1)
        elif isinstance(part, Columns):
            yield from outline([*part.left, *part.right], level)
