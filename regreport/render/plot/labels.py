"""Names of points: which are printed and where, and which are shown on pointing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regreport.core.arrays import Floats
from regreport.core.document import Points
from regreport.render.plot.density import isolation_order
from regreport.render.plot.lettering import LINE_HEIGHT, shorten, text_width
from regreport.render.plot.palette import colour_name
from regreport.render.plot.scale import Scale
from regreport.render.plot.shapes import in_view, positions

_MOST_PRINTED = 20
# Pixels from the point to the text's anchor (y upwards), and the share of the text left of the anchor.
_PLACES = [(7, 0, 0), (-7, 0, 1), (0, 12, 0.5), (0, -12, 0.5)]
_PLACES += [(4, 11, 0), (-4, 11, 1), (4, -11, 0), (-4, -11, 1)]


@dataclass(frozen=True)
class Name:
    text: str
    x: float
    y: float
    colour: str


@dataclass(frozen=True)
class Label:
    name: Name
    right: float
    up: float
    align: float


def point_names(marks: Sequence[Points], x: Scale, y: Scale, most: int) -> tuple[list[Name], list[Name]]:
    """The names to print, and those for pointing: each mark's first, then its most isolated."""
    printed: list[Name] = []
    pointed: list[Name] = []
    for mark in marks:
        xy = positions(x, y, mark.x, mark.y)[: len(mark.names)]
        index = np.flatnonzero(in_view(xy))
        share = max(most // len(marks), 1)
        if len(index) > share:
            first, rest = np.split(index, [max(share // 4, min(mark.labelled, _MOST_PRINTED))])
            loneliest = rest[isolation_order(xy[rest, 0], xy[rest, 1])]
            index = np.concatenate([first, loneliest[: max(0, share - len(first))]])
        for row in index.tolist():
            if text := str(mark.names[row]):
                name = Name(text, float(xy[row, 0]), float(xy[row, 1]), colour_name(mark.tone))
                pointed.append(name)
                if row < mark.labelled:
                    printed.append(name)
    return printed[:_MOST_PRINTED], pointed


def place_labels(names: Sequence[Name], dots: Floats, width: float, height: float) -> list[Label]:
    """Put each name where it hides the fewest dots, or leave it out if it would touch another."""
    labels: list[Label] = []
    taken = [(name.x * width, name.y * height, -2.0, 2.0, 2.0) for name in names]
    dots_x, dots_y = dots[:, 0] * width, dots[:, 1] * height
    half = LINE_HEIGHT / 2
    for name in names:
        # A row's number in brackets gives way before its name does.
        brief = name.text if text_width(name.text) <= width / 2 else name.text.partition(" (row ")[0]
        text = shorten(brief, width / 2)
        size, anchor = text_width(text), name.x * width
        choices = []
        for right, up, align in _PLACES:
            start, middle = right - align * size, name.y * height + up
            box = (anchor, middle, start, start + size, half)
            inside = 0 <= anchor + start <= width - size and half - 4 <= middle <= height - half + 4
            if inside and not any(_touch(box, other) for other in taken):
                across = np.abs(dots_x - (anchor + start + size / 2)) < size / 2 + 2
                hidden = np.count_nonzero(across & (np.abs(dots_y - middle) < half))
                choices.append(
                    (hidden, box, Label(Name(text, name.x, name.y, name.colour), right, up, align))
                )
        if choices:
            _, box, label = min(choices, key=lambda choice: choice[0])
            taken.append(box)
            labels.append(label)
    return labels


def _touch(first: tuple[float, ...], second: tuple[float, ...]) -> bool:
    """Whether two boxes (x, y, left offset, right offset, half height) meet as the panel widens."""
    if abs(first[1] - second[1]) >= first[4] + second[4]:
        return False
    nearest, farthest = sorted([first[0] - second[0], 4 * (first[0] - second[0])])
    return nearest + first[2] < second[3] + 2 and farthest + first[3] > second[2] - 2
