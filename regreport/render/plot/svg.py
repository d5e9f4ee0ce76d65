"""A laid-out panel as inline SVG that stretches with the page and takes its colours from CSS.

The element is the plotting area, and tick labels hang outside it. It has no ids to clash.
"""

from collections.abc import Iterator, Sequence
from html import escape

import numpy as np

from regreport.core.arrays import Floats
from regreport.render.plot.layout import TICK_GAP, Footer, Layout, Tick
from regreport.render.plot.lettering import FONT_SIZE, LINE_HEIGHT, shorten
from regreport.render.plot.shapes import Dots, Fill, Shape, Strokes
from regreport.render.text import one_line

_UNITS = 1000
_STRETCHED = f'viewBox="0 0 {_UNITS} {_UNITS}" preserveAspectRatio="none"'
_MIDDLE = 0.35 * FONT_SIZE  # from the middle of a digit down to its baseline
_ANCHORS = {0.0: "start", 0.5: "middle", 1.0: "end"}
# One path is painted once however its dots overlap, so crowding only shows across several.
_DOT_LAYERS = 8


def panel_svg(layout: Layout, description: str) -> str:
    parts = [
        f'<svg class="rr-plot" role="img" aria-label="{_text(description)}" '
        f'width="100%" height="{layout.height:.0f}">',
        *_axes(layout),
        *map(_shape, layout.shapes),
        *_names(layout),
        *map(_footer, layout.footers),
        "</svg>",
    ]
    return "".join(parts)


def _text(text: str) -> str:
    return escape(one_line(text))


def _across(position: float | Floats) -> str:
    return f"{100 * position:.1f}%"


def _down(position: float | Floats) -> str:
    return f"{100 * (1 - position):.2f}%"


def _axes(layout: Layout) -> Iterator[str]:
    rows = [(_down(layout.y.position(tick.value)), tick) for tick in layout.y_ticks]
    yield '<g class="rr-grid">'
    yield from (f'<line x2="100%" y1="{y}" y2="{y}"/>' for y, _ in rows)
    yield '<line class="rr-axis" x2="100%" y1="100%" y2="100%"/></g><g text-anchor="end">'
    for y, tick in rows:
        yield _tick(tick, "0", y, -TICK_GAP, _MIDDLE - LINE_HEIGHT * (len(tick.lines) - 1) / 2)
    yield "</g>"
    if layout.roomy_x_ticks == layout.x_ticks:
        yield from _x_axis(layout, layout.x_ticks, "")
    else:
        yield from _x_axis(layout, layout.x_ticks, ' class="rr-tight"')
        yield from _x_axis(layout, layout.roomy_x_ticks, ' class="rr-roomy"')


def _x_axis(layout: Layout, ticks: Sequence[Tick], attributes: str) -> Iterator[str]:
    yield f'<g text-anchor="middle"{attributes}>'
    for tick in ticks:
        x = _across(layout.x.position(tick.value))
        if not layout.panel.x.categories:
            yield f'<line class="rr-grid" x1="{x}" x2="{x}" y2="100%"/>'
        if layout.x_ticks_upright:
            yield f'<svg class="rr-free" x="{x}" y="100%"><g transform="rotate(-90)" text-anchor="end">'
            yield _tick(tick, "0", "0", -TICK_GAP, _MIDDLE) + "</g></svg>"
        else:
            yield _tick(tick, x, "100%", 0, TICK_GAP + 0.85 * FONT_SIZE)
    yield "</g>"


def _tick(tick: Tick, x: str, y: str, dx: float, dy: float) -> str:
    lines = "".join(
        f'<text x="{x}" y="{y}" dx="{dx:g}" dy="{dy + row * LINE_HEIGHT:.0f}">{_text(line)}</text>'
        for row, line in enumerate(tick.lines)
    )
    return f"<g><title>{_text(tick.whole)}</title>{lines}</g>" if tick.whole and "…" in lines else lines


def _shape(shape: Shape) -> str:
    match shape:
        case Dots():
            # A stroke of no length with round caps stays a circle when the panel is stretched.
            style = f'class="rr-free rr-stroke rr-{shape.colour}" stroke-width="{shape.diameter:.1f}"'
            style += f' stroke-opacity="{shape.opacity:.2f}"'
            layers = min(len(shape.xy), _DOT_LAYERS if shape.opacity < 1 else 1)
            ordered = shape.xy[np.argsort(shape.xy[:, 0], kind="stable")]
            paths = [_dots(ordered[layer::layers]) for layer in range(layers)]
        case Strokes():
            style = f'class="rr-stroke rr-{shape.colour}" stroke-width="{shape.width:g}"'
            style += ' stroke-dasharray="4 5"' if shape.dashed else ""
            style += f' stroke-opacity="{shape.opacity:g}"' if shape.opacity < 1 else ""
            paths = ["".join(map(_polyline, shape.paths))]
        case Fill():
            style = f'class="rr-fill rr-{shape.colour}" fill-opacity="{shape.opacity:g}"'
            paths = ["".join(_polyline(ring) + "z" for ring in shape.rings)]
    return f"<svg {_STRETCHED} {style}>" + "".join(f'<path d="{path}"/>' for path in paths) + "</svg>"


def _steps(xy: Floats) -> list[int]:
    """Whole-unit moves from each point to the next, which are shorter to write than positions."""
    grid = np.rint(xy * [_UNITS, -_UNITS] + [0, _UNITS]).astype(np.int64)
    grid[1:] -= grid[:-1].copy()
    steps: list[int] = grid.ravel().tolist()
    return steps


def _dots(xy: Floats) -> str:
    return ("m{} {}h0" * len(xy)).format(*_steps(xy)).replace(" -", "-")


def _polyline(xy: Floats) -> str:
    pattern = "M{} {}l" + "{} {} " * (len(xy) - 1) if len(xy) > 1 else "M{} {}h0"
    return pattern.format(*_steps(xy)).replace(" -", "-")


def _footer(footer: Footer) -> str:
    return (
        f'<text class="rr-label rr-{footer.colour}" x="{_across(footer.position)}" y="100%" '
        f'dx="{footer.right:.0f}" dy="{footer.down + _MIDDLE:.0f}" '
        f'text-anchor="{"end" if footer.right else "middle"}">{_text(footer.text)}</text>'
    )


def _names(layout: Layout) -> Iterator[str]:
    for label in layout.labels:
        name = label.name
        yield (
            f'<text class="rr-label rr-{name.colour}" x="{_across(name.x)}" y="{_down(name.y)}" '
            f'dx="{label.right:g}" dy="{_MIDDLE - label.up:.0f}" text-anchor="{_ANCHORS[label.align]}">'
            f"{_text(name.text)}</text>"
        )
    yield '<g class="rr-names">'
    # The first names matter most, so they go on top.
    for name in reversed(layout.names):
        title = _text(shorten(name.text, 500))
        yield f'<circle cx="{_across(name.x)}" cy="{_down(name.y)}" r="5"><title>{title}</title></circle>'
    yield "</g>"
