"""Everything about a panel that does not depend on what draws it.

A panel stretches to the width it is given while its text keeps its size, so it is laid out for
the narrowest width: what has room there has room anywhere.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, repeat
from typing import Literal

import numpy as np

from regreport.core.document import Axis, Band, Bars, Chart, Intervals, Line, Mark, Panel, Points, Rule
from regreport.core.words import number, trimmed
from regreport.render.plot.labels import Label, Name, place_labels, point_names
from regreport.render.plot.lettering import LINE_HEIGHT, shorten, text_width, wrap
from regreport.render.plot.palette import colour_name
from regreport.render.plot.scale import Scale, panel_scales
from regreport.render.plot.shapes import Dots, Fill, Shape, mark_shapes
from regreport.render.plot.ticks import tick_choices

MOST_DOTS = 3000
TICK_GAP = 7.0
# The narrowest that the style sheet makes a panel: alone or with named rows, and among others.
_WIDE, _NARROW = 330.0, 270.0
_ROOMY = 430.0  # from this width the style sheet shows a finer set of ticks
_RIGHT_MARGIN = 12.0
_TALLY_NAME = 70.0
_TALLEST = 2400.0
_LAYERS: dict[type, int] = {Band: 0, Bars: 1, Points: 2, Rule: 3, Line: 4, Intervals: 5}


@dataclass(frozen=True)
class Tick:
    value: float
    lines: tuple[str, ...]
    whole: str = ""  # a category's name before it was wrapped or cut

    @property
    def width(self) -> float:
        return max(map(text_width, self.lines))


@dataclass(frozen=True)
class LegendEntry:
    text: str
    colour: str
    symbol: Literal["dot", "line", "dash", "band", "bar", "interval", "density"]


@dataclass(frozen=True)
class Footer:
    """Text under the ticks: centred on its position or, if moved left of that, ending there."""

    text: str
    colour: str
    position: float
    right: float
    down: float  # from the axis to its middle


@dataclass(frozen=True)
class Layout:
    """Sizes are in CSS pixels: `width` and `height` of the plotting area, the rest around it."""

    panel: Panel
    x: Scale
    y: Scale
    x_ticks: Sequence[Tick]
    roomy_x_ticks: Sequence[Tick]
    y_ticks: Sequence[Tick]
    x_ticks_upright: bool
    width: float
    height: float
    left: float
    right: float
    bottom: float
    shapes: Sequence[Shape]
    labels: Sequence[Label]
    names: Sequence[Name]
    legend: Sequence[LegendEntry]
    footers: Sequence[Footer] = ()


def lay_out(chart: Chart, most_dots: int = MOST_DOTS) -> list[Layout]:
    return [_lay_out_panel(panel, len(chart.panels) == 1, most_dots) for panel in chart.panels]


def shared_legend(layouts: Sequence[Layout]) -> Sequence[LegendEntry]:
    """The one legend that serves every panel, or nothing where they need their own."""
    legends = [layout.legend for layout in layouts if layout.legend]
    fullest = max(legends, key=len, default=())
    return fullest if len(legends) > 1 and all(set(legend) <= set(fullest) for legend in legends) else ()


def _lay_out_panel(panel: Panel, alone: bool, most_dots: int) -> Layout:
    x, y = panel_scales(panel)
    height = 240.0 if alone else 190.0
    if panel.y.categories:
        y_ticks, height = _row_names(panel.y.categories)
    else:
        y_ticks = _number_ticks(panel.y, y, height)
    left = math.ceil(max(tick.width for tick in y_ticks) + TICK_GAP + 2)
    tallies = [replace(tally, name=shorten(tally.name, _TALLY_NAME)) for tally in panel.tallies]
    tally_gap = max((text_width(tally.figures[0]) / 2 + TICK_GAP for tally in tallies), default=0.0)
    left = math.ceil(max([left, *(text_width(tally.name) + tally_gap for tally in tallies)]))
    width = (_WIDE if alone or panel.y.categories else _NARROW) - left - _RIGHT_MARGIN
    if panel.equal_scales and not panel.y.categories:
        height = width = min(width, height)
    if panel.x.categories:
        x_ticks, upright = _column_names(panel.x.categories, width)
    elif tallies:
        x_ticks, upright = [Tick(at, (trimmed(number(at, 6)),)) for at in tallies[0].at.tolist()], False
    else:
        x_ticks, upright = _number_ticks(panel.x, x, width, overhang=left), False
    roomy_width = _ROOMY - left - _RIGHT_MARGIN
    keeps_ticks = tallies or panel.x.categories or panel.equal_scales
    roomy_ticks = x_ticks if keeps_ticks else _number_ticks(panel.x, x, roomy_width, overhang=left)
    overhang = 0.0 if upright else max(_overhang(x_ticks, x, width), _overhang(roomy_ticks, x, roomy_width))
    widest = [
        Tick(at, (text,)) for tally in tallies for at, text in zip(tally.at, tally.figures, strict=True)
    ]
    overhang = max(overhang, _overhang(widest, x, width)) if widest else overhang
    depth = max(tick.width if upright else LINE_HEIGHT * len(tick.lines) for tick in x_ticks)

    scatters = [mark for mark in panel.marks if isinstance(mark, Points)]
    crowded = sum(len(mark.x) > most_dots // 5 for mark in scatters)
    allowance = max(100, most_dots // max(1, crowded))
    drawn = [
        (_layer(mark, shape), shape) for mark in panel.marks for shape in mark_shapes(mark, x, y, allowance)
    ]
    shapes = [shape for _, shape in sorted(drawn, key=lambda pair: pair[0])]
    printed, pointed = point_names([mark for mark in scatters if len(mark.names)], x, y, most_dots // 15)
    dots = np.vstack([np.empty((0, 2)), *(shape.xy for shape in shapes if isinstance(shape, Dots))])
    legend = [_legend_entry(mark) for mark in panel.marks if mark.legend]
    shaded = [shape.colour for shape in shapes if isinstance(shape, Fill) and shape.is_density]
    legend += [LegendEntry("Stronger shading, more points", colour, "density") for colour in shaded[:1]]
    return Layout(
        panel=panel,
        x=x,
        y=y,
        x_ticks=x_ticks,
        roomy_x_ticks=roomy_ticks,
        y_ticks=y_ticks,
        x_ticks_upright=upright,
        width=width,
        height=height,
        left=left,
        right=math.ceil(max(_RIGHT_MARGIN, overhang)),
        bottom=math.ceil(depth + TICK_GAP + 1 + LINE_HEIGHT * len(tallies) + TICK_GAP * bool(tallies)),
        shapes=shapes,
        labels=place_labels(printed, dots, width, height),
        names=pointed,
        legend=list(dict.fromkeys(legend)),
        footers=[
            Footer(text, colour_name(tally.tone), at, right, (row + 1.5) * LINE_HEIGHT + 1.5 * TICK_GAP)
            for row, tally in enumerate(tallies)
            for text, at, right in [
                (tally.name, 0.0, -tally_gap),
                *zip(tally.figures, x.position(tally.at).tolist(), repeat(0.0)),
            ]
        ],
    )


def _overhang(ticks: Sequence[Tick], scale: Scale, width: float) -> float:
    return max(tick.width / 2 - width * (1 - float(scale.position(tick.value))) for tick in ticks)


def _layer(mark: Mark, shape: Shape) -> int:
    if isinstance(mark, Band) and not isinstance(shape, Fill):
        return _LAYERS[Rule]
    return len(_LAYERS) if isinstance(mark, Points) and mark.tone == "alert" else _LAYERS[type(mark)]


def _number_ticks(axis: Axis, scale: Scale, length: float, overhang: float | None = None) -> list[Tick]:
    """The finest ticks with room. `overhang` is the room left of a horizontal axis."""
    low, high = sorted([scale.start, scale.end])
    ticks = [Tick(low, (f"{low:.3g}",))]
    for choice in tick_choices(low, high, axis.style, scale.log):
        finer, ticks = ticks, [Tick(value, (label,)) for value, label in choice]
        places = (length * scale.position([tick.value for tick in ticks])).tolist()
        if overhang is None:
            fits = all(abs(second - first) >= 29 for first, second in pairwise(places))
        else:
            shown = [
                pair for pair in zip(places, ticks, strict=True) if pair[1].width / 2 <= pair[0] + overhang
            ]
            ticks = [tick for _, tick in shown] or finer
            fits = bool(shown) and all(
                abs(second - first) >= max(30, (one.width + other.width) / 2 + 9)
                for (first, one), (second, other) in pairwise(shown)
            )
        if len(ticks) == 1 and len(finer) > 2:
            # One tick gives no sense of scale; the ends of the finer set do.
            span = length * abs(float(np.ptp(scale.position([finer[0].value, finer[-1].value]))))
            if span >= (finer[0].width + finer[-1].width) / 2 + 6:
                return [finer[0], finer[-1]]
        if fits:
            return ticks
    return ticks[:1]


def _row_names(names: Sequence[str]) -> tuple[list[Tick], float]:
    most_lines = 3 if len(names) <= 20 else 2 if len(names) <= 60 else 1
    stride = math.ceil(len(names) * 16 / _TALLEST)
    ticks = [Tick(row, wrap(names[row], 150, most_lines), names[row]) for row in range(0, len(names), stride)]
    row_height = LINE_HEIGHT * max(len(tick.lines) for tick in ticks) + (12 if len(names) <= 20 else 4)
    return ticks, max(56.0, row_height * len(names) / stride)


def _column_names(names: Sequence[str], width: float) -> tuple[list[Tick], bool]:
    """Level names where no word has to be broken, upright ones otherwise."""
    slot = width / len(names) - 4
    if slot > 0 and all(text_width(word) <= slot for name in names for word in name.split()):
        return [Tick(column, wrap(name, slot, 3), name) for column, name in enumerate(names)], False
    columns = range(0, len(names), math.ceil(len(names) * LINE_HEIGHT / width))
    return [Tick(column, (shorten(names[column], 110),), names[column]) for column in columns], True


def _legend_entry(mark: Mark) -> LegendEntry:
    text, colour = mark.legend or "", colour_name(mark.tone)
    match mark:
        case Points():
            return LegendEntry(text, colour, "dot")
        case Line(dashed=False):
            return LegendEntry(text, colour, "line")
        case Line() | Rule():
            return LegendEntry(text, colour, "dash")
        case Band():
            return LegendEntry(text, colour, "band")
        case Bars():
            return LegendEntry(text, colour, "bar")
        case Intervals():
            return LegendEntry(text, colour, "interval")
