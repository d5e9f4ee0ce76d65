"""Marks reduced to a bounded number of dots, strokes and fills, as (x, y) positions from 0 to 1."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from regreport.core.arrays import Floats, Mask
from regreport.core.document import Band, Bars, Intervals, Line, Mark, Points, Rule
from regreport.render.plot.density import density_regions
from regreport.render.plot.palette import colour_name
from regreport.render.plot.scale import Scale

BAND_OPACITY = 0.13
_COLUMNS = 250  # the horizontal resolution kept of a very long line
_FAR = 50.0  # positions are held within this many panel widths


@dataclass(frozen=True)
class Dots:
    colour: str
    xy: Floats
    diameter: float
    opacity: float = 1.0


@dataclass(frozen=True)
class Strokes:
    colour: str
    paths: Sequence[Floats]
    width: float
    dashed: bool = False
    opacity: float = 1.0


@dataclass(frozen=True)
class Fill:
    colour: str
    rings: Sequence[Floats]  # a ring inside another, wound the other way, is a hole
    opacity: float
    is_density: bool = False


Shape = Dots | Strokes | Fill


def positions(x: Scale, y: Scale, xs: Floats, ys: Floats) -> Floats:
    return np.column_stack([x.position(xs), y.position(ys)])


def in_view(xy: Floats) -> Mask:
    inside = (xy >= -1e-9) & (xy <= 1 + 1e-9)
    return inside[:, 0] & inside[:, 1]


def mark_shapes(mark: Mark, x: Scale, y: Scale, most_dots: int) -> Iterator[Shape]:
    colour = colour_name(mark.tone)
    match mark:
        case Points():
            xy = positions(x, y, mark.x, mark.y)
            yield from _scatter(colour, xy[in_view(xy)], most_dots)
        case Line():
            xy = positions(x, y, mark.x, mark.y)
            line = _thin_line(xy)
            paths = [np.clip(line[run], -_FAR, _FAR) for run in _runs(_finite(line))]
            slim = mark.tone == "guide" or len(xy) > _COLUMNS
            yield Strokes(colour, paths, 1.2 if slim else 2.0, mark.dashed)
            if mark.markers or len(xy) == 1:
                yield Dots(colour, _spaced(xy[in_view(xy)], most_dots), 6.0 if len(xy) <= 40 else 3.5)
        case Band():
            edges = np.column_stack([x.position(mark.x), y.position(mark.low), y.position(mark.high)])
            edges = np.clip(edges[np.argsort(edges[:, 0], kind="stable")], -_FAR, _FAR)
            runs = _runs(~np.isnan(edges).any(axis=1))
            sides = [(_thin_line(edges[run, :2]), _thin_line(edges[run, ::2])) for run in runs]
            yield Fill(colour, [np.vstack([lower, upper[::-1]]) for lower, upper in sides], BAND_OPACITY)
            # The edges stay visible where points hide the fill.
            yield Strokes(colour, [side for pair in sides for side in pair], 0.9, opacity=0.75)
        case Rule():
            at = float((x if mark.axis == "x" else y).position(mark.at))
            if 0 <= at <= 1:
                ends = np.array([[at, 0.0], [at, 1.0]])
                yield Strokes(colour, [ends if mark.axis == "x" else ends[:, ::-1]], 1.2, dashed=True)
        case Intervals():
            low, high, centre = (
                positions(x, y, values, mark.at) if mark.horizontal else positions(x, y, mark.at, values)
                for values in (mark.low, mark.high, mark.estimate)
            )
            spans = np.clip(np.stack([low, high], axis=1), -_FAR, _FAR)
            few = len(centre) <= 30
            yield Strokes(colour, list(spans[~np.isnan(spans).any(axis=(1, 2))]), 2.0 if few else 1.2)
            yield Dots(colour, centre[in_view(centre)], 7.0 if few else 4.5)
        case Bars():
            at_rows = np.asarray(mark.at, dtype=float)
            base, tip = x.position(np.zeros(len(at_rows))), x.position(mark.length)
            below, above = y.position(at_rows - 0.3), y.position(at_rows + 0.3)
            bars = np.array([[base, below], [tip, below], [tip, above], [base, above]]).transpose(2, 0, 1)
            yield Fill(colour, list(np.clip(bars[~np.isnan(bars).any(axis=(1, 2))], 0, 1)), 0.85)


def _scatter(colour: str, xy: Floats, most_dots: int) -> Iterator[Shape]:
    total = len(xy)
    if total <= most_dots:
        diameter, opacity = (
            float(np.interp(np.log(total + 1), np.log([20, 400, 3000]), sizes))
            for sizes in ([6.5, 4.6, 3.0], [0.85, 0.5, 0.3])
        )
        yield Dots(colour, xy, diameter, max(opacity, 0.85) if colour == "alert" else opacity)
    elif _is_curve(xy):
        yield Dots(colour, _spaced(xy, most_dots), 3.2, 0.55)
    else:
        levels, outside = density_regions(xy[:, 0], xy[:, 1], most_dots // 5)
        for index, rings in enumerate(levels):
            yield Fill(colour, rings, 0.24 if index == 0 else 0.1, is_density=True)
        yield Dots(colour, _spaced(xy[outside], most_dots // 2), 2.6, 0.38)


def _is_curve(xy: Floats) -> bool:
    """Whether the points are many distinct steps along one rising curve, as in a Q-Q plot."""
    sample = xy[:: max(1, len(xy) // 500)]
    steps = np.diff(sample[np.lexsort((sample[:, 1], sample[:, 0]))], axis=0)
    return bool((steps[:, 1] >= 0).all() and (steps[:, 0] > 0).mean() > 0.5)


def _spaced(xy: Floats, most: int) -> Floats:
    """One point from each cell of a grid just coarse enough to leave at most `most`."""
    cells = 400
    while len(xy) > most:
        grid = np.rint(xy * cells).astype(np.intp)
        xy = xy[np.sort(np.unique(grid[:, 0] * (cells + 1) + grid[:, 1], return_index=True)[1])]
        cells = cells * 2 // 3
    return xy


def _finite(xy: Floats) -> Mask:
    return np.asarray(np.isfinite(xy).all(axis=1))


def _runs(good: Mask) -> list[slice]:
    edges = np.flatnonzero(np.diff(good, prepend=False, append=False))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2)]


def _thin_line(xy: Floats) -> Floats:
    """Keep the lowest and highest vertex of each short stretch, so that no spike is lost."""
    if len(xy) <= 4 * _COLUMNS:
        return xy
    finite = _finite(xy)
    index = np.flatnonzero(finite)
    if not len(index):
        return xy[:0]
    travelled = np.cumsum(np.abs(np.diff(np.clip(xy[index, 0], 0, 1), prepend=xy[index[0], 0].clip(0, 1))))
    stretch = (travelled * _COLUMNS / max(travelled[-1], 1)).astype(np.intp)
    by_height = index[np.lexsort((xy[index, 1], stretch))]
    firsts = np.flatnonzero(np.diff(stretch, prepend=-1))
    # A gap survives where it separates two stretches.
    gaps = index[firsts[1:]] - 1
    kept = [by_height[firsts], by_height[firsts - 1], index[[0, -1]], gaps[~finite[gaps]]]
    return np.asarray(xy[np.unique(np.concatenate(kept))])
