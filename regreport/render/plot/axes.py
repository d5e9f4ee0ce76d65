"""Laid-out panels on ordinary matplotlib Axes, in data coordinates."""

import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path
from matplotlib.ticker import NullLocator

from regreport.core.arrays import Floats
from regreport.render.plot.layout import Layout, LegendEntry, shared_legend
from regreport.render.plot.lettering import LINE_HEIGHT, wrap
from regreport.render.plot.palette import COLOURS
from regreport.render.plot.shapes import BAND_OPACITY, Dots, Fill, Shape, Strokes

_PIXELS_PER_INCH = 96
_POINTS_PER_PIXEL = 0.75
_PANEL_WIDTH = 440
_PAGE_SAVING = 90  # pixels less in height for a panel on a page
_MOST_LEGEND_ENTRIES = 24
_ALIGNMENTS = {0.0: "left", 0.5: "center", 1.0: "right"}
_SWATCH_OPACITIES = {"band": BAND_OPACITY, "bar": 0.85, "density": 0.45}
_STYLE: dict[str, Any] = {
    "text.parse_math": False,
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.axisbelow": True,
    "axes.edgecolor": "#9aa1aa",
    "axes.grid": True,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "grid.color": "#e9ebee",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
}


@contextmanager
def _own_style() -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


class ChartFigure(Figure):
    """Keeps its style when drawn later, which is when matplotlib makes ticks and finds fonts."""

    def draw(self, renderer: Any) -> None:
        with _own_style():
            super().draw(renderer)

    def get_tightbbox(self, *args: Any, **kwargs: Any) -> Any:
        with _own_style():
            return super().get_tightbbox(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        """Lets a notebook show the figure although pyplot was never imported."""
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def chart_figure(title: str, layouts: Sequence[Layout]) -> Figure:
    columns = 1 if len(layouts) <= 1 else 2 if len(layouts) in (2, 4) else 3
    rows = max(1, math.ceil(len(layouts) / columns))
    width = max(560, _PANEL_WIDTH * columns)
    height = 50 + rows * max((_panel_height(layout, 2) for layout in layouts), default=100)
    with _own_style():
        figure = _blank_figure(width, height)
        figure.suptitle(_wrapped(title, 0.65 * width), fontsize=10, fontweight="bold")
        for index, layout in enumerate(layouts, start=1):
            legend_columns = 1 if layout.panel.y.categories and len(layout.legend) <= 3 else 2
            _draw_panel(figure.add_subplot(rows, columns, index), layout, len(layouts) == 1, legend_columns)
    return figure


def row_figures(layouts: Sequence[Layout], inches: float) -> Iterator[Figure]:
    """The panels for a page of that width, untitled and a row at a time, so that no lettering is shrunk."""
    alone = len(layouts) == 1
    columns = 1 if alone or any(layout.panel.y.categories for layout in layouts) else 2
    common = (layouts[0].legend if alone else shared_legend(layouts))[:_MOST_LEGEND_ENTRIES]
    layouts = [replace(layout, legend=()) for layout in layouts] if common else layouts
    for start in range(0, len(layouts), columns):
        row = layouts[start : start + columns]
        entries = common if start + columns >= len(layouts) else ()
        height = max(_panel_height(layout, 1) for layout in row) - _PAGE_SAVING + _legend_height(entries, 3)
        with _own_style():
            figure = _blank_figure(inches * _PIXELS_PER_INCH, height)
            if len(row) < columns:  # one left over keeps its width, in the middle
                figure.set_layout_engine("constrained", rect=(0.25, 0, 0.5, 1))
            for index, layout in enumerate(row, start=1):
                _draw_panel(figure.add_subplot(1, len(row), index), layout, alone, 1)
            if entries:
                figure.legend(*_legend(entries), loc="outside lower center", ncols=3, columnspacing=1)
        yield figure


def _blank_figure(width: float, height: float) -> Figure:
    figure = ChartFigure((width / _PIXELS_PER_INCH, height / _PIXELS_PER_INCH), layout="constrained")
    FigureCanvasAgg(figure)
    return figure


def _panel_height(layout: Layout, legend_columns: int) -> float:
    return max(layout.height, 150) + layout.bottom + 90 + _legend_height(layout.legend, legend_columns)


def _legend_height(entries: Sequence[LegendEntry], columns: int) -> float:
    return 1.3 * LINE_HEIGHT * math.ceil(min(len(entries), _MOST_LEGEND_ENTRIES) / columns)


def _legend(entries: Sequence[LegendEntry]) -> tuple[list[Artist], list[str]]:
    return [_legend_handle(entry) for entry in entries], [_wrapped(entry.text, 170) for entry in entries]


def _wrapped(text: str, width: float) -> str:
    return "\n".join(wrap(text, width, 2))


def _draw_panel(axes: Axes, layout: Layout, alone: bool, legend_columns: int) -> None:
    panel = layout.panel
    axes.set_xscale("log" if layout.x.log else "linear")
    axes.set_yscale("log" if layout.y.log else "linear")
    axes.set_xlim(layout.x.start, layout.x.end)
    axes.set_ylim(layout.y.start, layout.y.end)
    x_ticks = layout.roomy_x_ticks if alone else layout.x_ticks
    for axis, ticks in ((axes.xaxis, x_ticks), (axes.yaxis, layout.y_ticks)):
        axis.set_ticks([tick.value for tick in ticks], ["\n".join(tick.lines) for tick in ticks])
        axis.set_minor_locator(NullLocator())
    axes.tick_params("x", labelrotation=90 if layout.x_ticks_upright else 0)
    axes.set_xlabel(_wrapped(panel.x.label, layout.width))
    axes.set_ylabel(_wrapped(panel.y.label, max(layout.height, 150)))
    axes.set_title(_wrapped(panel.title, layout.width), loc="left")
    if panel.equal_scales:
        axes.set_box_aspect(1)
    for order, shape in enumerate(layout.shapes):
        _draw_shape(axes, layout, shape, 1 + order / len(layout.shapes))
    for label in layout.labels:
        x, y = _data(layout, np.array([[label.name.x, label.name.y]]))[0]
        axes.annotate(
            label.name.text,
            (x, y),
            xytext=(label.right * _POINTS_PER_PIXEL, label.up * _POINTS_PER_PIXEL),
            textcoords="offset points",
            ha=_ALIGNMENTS[label.align],
            va="center",
            color=COLOURS[label.name.colour][0],
        )
    for footer in layout.footers:
        axes.annotate(
            footer.text,
            (footer.position, 0),
            xycoords="axes fraction",
            xytext=(footer.right * _POINTS_PER_PIXEL, -footer.down * _POINTS_PER_PIXEL),
            textcoords="offset points",
            ha="right" if footer.right else "center",
            va="center",
            color=COLOURS[footer.colour][0],
        )
        axes.xaxis.labelpad = (footer.down - LINE_HEIGHT / 2) * _POINTS_PER_PIXEL
    if entries := layout.legend[:_MOST_LEGEND_ENTRIES]:
        below_axis_label = (layout.bottom + 2 * LINE_HEIGHT) * _POINTS_PER_PIXEL / _STYLE["font.size"]
        axes.legend(
            *_legend(entries),
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            borderaxespad=below_axis_label,
            ncols=legend_columns,
        )


def _data(layout: Layout, xy: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.column_stack([layout.x.value(xy[:, 0]), layout.y.value(xy[:, 1])])


def _draw_shape(axes: Axes, layout: Layout, shape: Shape, order: float) -> None:
    style: dict[str, Any] = {"color": COLOURS[shape.colour][0], "zorder": order}
    match shape:
        case Dots():
            area = (shape.diameter * _POINTS_PER_PIXEL) ** 2
            x, y = _data(layout, shape.xy).T
            axes.scatter(x, y, s=area, alpha=shape.opacity, linewidths=0, **style)
        case Strokes() if shape.paths:
            gap = np.full((1, 2), np.nan)
            x, y = _data(layout, np.vstack([part for path in shape.paths for part in (gap, path)][1:])).T
            style["alpha"] = shape.opacity
            axes.plot(x, y, "--" if shape.dashed else "-", linewidth=shape.width * _POINTS_PER_PIXEL, **style)
        case Fill() if shape.rings:
            rings = [Path(_data(layout, np.vstack([ring, ring[:1]])), closed=True) for ring in shape.rings]
            axes.add_artist(
                PathPatch(Path.make_compound_path(*rings), alpha=shape.opacity, linewidth=0, **style)
            ).set_in_layout(False)


def _legend_handle(entry: LegendEntry) -> Artist:
    colour = COLOURS[entry.colour][0]
    if entry.symbol in _SWATCH_OPACITIES:
        return Patch(color=colour, linewidth=0, alpha=_SWATCH_OPACITIES[entry.symbol])
    line: Any = "--" if entry.symbol == "dash" else "none" if entry.symbol == "dot" else "-"
    marker = "o" if entry.symbol in ("dot", "interval") else "none"
    return Line2D([], [], color=colour, linestyle=line, marker=marker, markersize=4)
